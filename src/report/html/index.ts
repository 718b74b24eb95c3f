import type { CheckView } from "../check-view.js";
import { xmlText } from "../escape/xml.js";
import { describeCount, OUTCOME_STYLES } from "../wording.js";
import { pageCase } from "./case.js";
import { overviewFigures } from "./figures.js";
import { pageGroups } from "./groups.js";
import { renderPage } from "./page.js";
import { Texts } from "./steps.js";
import type { Page } from "./view-types.js";

export const REPORT_STYLES = ["report.css", "case.css", "views.css", "phone.css"];

/** The whole run as one page that works offline. */
export function renderHtml(view: CheckView): string {
  return renderReport(pageData(view));
}

export function renderReport(data: Page): string {
  const fallback = `<h1>${xmlText(data.headline)}</h1><p>${xmlText(data.counts)}. The cases need JavaScript.</p>`;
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
  const { headline, tone, notices, worstFirst } = view;
  const texts = new Texts();
  const cases = worstFirst.map((one) => pageCase(one, texts, view));
  const shares = view.counts.map(([state, count]) => ({
    state,
    count,
    tone: OUTCOME_STYLES[state].tone,
    label: describeCount(state, count),
  }));
  return {
    headline,
    tone,
    counts: view.countsText,
    facts: [...view.facts, `${view.run.started_at.slice(0, 16).replace("T", " ")} UTC`],
    summary: view.review.headline,
    has_suites: view.suites.size > 1,
    outcomes: OUTCOME_STYLES,
    shares,
    filters: shares,
    groups: pageGroups(view.review, cases),
    notices,
    ...overviewFigures(worstFirst),
    commands: view.nextSteps,
    cases,
    texts: texts.all(),
  };
}
