import type { CheckView } from "../check-view.js";
import { xmlText } from "../escape/xml.js";
import { describeCount, OUTCOME_STYLES } from "../wording.js";
import { pageCase } from "./case.js";
import { overviewFigures } from "./figures.js";
import { renderPage } from "./page.js";
import { Texts } from "./steps.js";
import type { Page } from "./view-types.js";

/** The whole run as one page that works offline. */
export function renderHtml(view: CheckView): string {
  const data = pageData(view);
  const fallback = `<h1>${xmlText(data.headline)}</h1><p>${xmlText(data.counts)}. The cases need JavaScript.</p>`;
  return renderPage({
    title: `${data.headline} · agentprdiff`,
    body: `<noscript class="document">${fallback}</noscript>`,
    styles: ["report.css"],
    script: "app.js",
    data,
  });
}

function pageData(view: CheckView): Page {
  const { headline, tone, notices, worstFirst } = view;
  const texts = new Texts();
  const cases = worstFirst.map((one) => pageCase(one, texts, view.root));
  const hasRunTrouble = notices.some((one) => one.tone === "bad" || one.tone === "fault");
  const outcomes = view.counts.map(([name, count]) => {
    const { tone, mark } = OUTCOME_STYLES[name];
    return [name, { tone, mark, count, label: describeCount(name, count) }];
  });
  return {
    headline,
    tone,
    counts: view.countsText,
    facts: [...view.facts, `${view.run.started_at.slice(0, 16).replace("T", " ")} UTC`],
    opens_on_case: worstFirst[0]?.isQuiet === false && !hasRunTrouble,
    outcomes: Object.fromEntries(outcomes),
    notices,
    ...overviewFigures(worstFirst),
    commands: view.nextSteps,
    cases,
    texts: texts.all(),
  };
}
