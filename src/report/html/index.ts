import type { Effect } from "../../compare/review/types.js";
import type { CaseView } from "../case-view.js";
import type { CheckView } from "../check-view.js";
import { xmlText } from "../escape/xml.js";
import { describeCount, OUTCOME_STYLES, outcomeCounts } from "../wording.js";
import { pageCase } from "./case.js";
import { overviewFigures } from "./figures.js";
import { pageGroups } from "./groups.js";
import { renderPage } from "./page.js";
import { Texts } from "./steps.js";
import type { Page, PageCase } from "./view-types.js";

export const REPORT_STYLES = ["report.css", "case.css", "views.css", "phone.css"];

const GRAVE: readonly (Effect | undefined)[] = ["failure", "problem", "action"];

/** The whole run as one page that works offline. */
export function renderHtml(view: CheckView): string {
  return renderReport(pageData(view));
}

export function renderReport(data: Page): string {
  const fallback = `<h1>${xmlText(data.headline)}</h1><p>${xmlText(data.counts)}</p><p>The cases need JavaScript.</p>`;
  return renderPage({
    title: `${data.headline} · agentprdiff`,
    body: `<noscript class="document">${fallback}</noscript><div id="app"></div>`,
    styles: REPORT_STYLES,
    script: "report.js",
    data,
  });
}

/** What the client's `App` draws. */
export function pageData(view: CheckView): Page {
  const { headline, tone, notices, review } = view;
  const acting = new Set(
    review.actions.flatMap((group) => (group.within_noise ? [] : group.cases.map(({ name }) => name))),
  );
  const reviewed = new Map(review.cases.map((one) => [one.name, { acts: acting.has(one.name), ...one }]));
  const rank = ({ name, regressed, outcome }: CaseView): number =>
    regressed || outcome === "error" ? 0 : GRAVE.includes(reviewed.get(name)?.effect) ? 1 : 2;
  const ordered = view.worstFirst.toSorted((a, b) => rank(a) - rank(b));
  const texts = new Texts();
  const cases = ordered.map((one) => pageCase(one, texts, view, reviewed.get(one.name)));
  return {
    headline,
    tone,
    counts: view.countsText,
    facts: [...view.facts, `${view.run.started_at.slice(0, 16).replace("T", " ")} UTC`],
    has_suites: view.suites.size > 1,
    outcomes: OUTCOME_STYLES,
    filters: filtersOf(cases),
    groups: pageGroups(view, cases),
    notices,
    ...overviewFigures(ordered, review),
    commands: view.nextSteps,
    cases,
    texts: texts.all(),
  };
}

export function filtersOf(cases: readonly PageCase[]): Page["filters"] {
  const filters = outcomeCounts(cases.map(({ outcome }) => outcome)).map(([state, count]) => ({
    state,
    tone: OUTCOME_STYLES[state].tone,
    label: describeCount(state, count),
  }));
  const acting = cases.filter(({ states }) => states.includes("action")).length;
  const label = `${acting} ${acting === 1 ? "acts" : "act"} differently`;
  return acting > 0 ? [...filters, { state: "action", tone: "warn", label }] : filters;
}
