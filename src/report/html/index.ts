import type { Outcome, RunVerdict } from "../../core/run.js";
import { xmlText } from "../escape/xml.js";
import { nextSteps } from "../next-steps.js";
import { describeCounts, isQuiet, runFacts, runNotices, runTone, TONES, worstFirst } from "../notices.js";
import { describeCount, headline, outcomeCounts } from "../wording.js";
import { caseView } from "./case.js";
import { overviewFigures } from "./figures.js";
import { renderPage } from "./page.js";
import { Texts } from "./steps.js";
import type { Page } from "./view-types.js";

/** No outcome depends on colour alone. */
const MARKS: Record<Outcome, string> = {
  regression: "✕",
  fail: "✕",
  error: "!",
  flaky: "?",
  changed: "~",
  new: "+",
  fixed: "✓",
  skipped: "–",
  pass: "✓",
};

/** The whole run as one page that works offline. */
export function renderHtml(verdict: RunVerdict, { root }: { root?: string } = {}): string {
  const data = pageData(verdict, root);
  const fallback = `<h1>${xmlText(data.headline)}</h1><p>${xmlText(data.counts)}. The cases need JavaScript.</p>`;
  return renderPage({
    title: `${data.headline} · agentprdiff`,
    body: `<noscript class="document">${fallback}</noscript>`,
    styles: ["report.css"],
    script: "app.js",
    data,
  });
}

function pageData(verdict: RunVerdict, root: string | undefined): Page {
  const cases = worstFirst(verdict.cases);
  const notices = runNotices(verdict);
  const texts = new Texts();
  const views = cases.map((one) => caseView(one, texts, root));
  const counts = outcomeCounts(cases.map(({ outcome }) => outcome));
  const hasRunTrouble = notices.some(({ tone }) => tone === "bad" || tone === "fault");
  return {
    headline: headline(verdict),
    tone: runTone(verdict),
    counts: describeCounts(verdict),
    facts: [...runFacts(verdict), `${verdict.run.started_at.slice(0, 16).replace("T", " ")} UTC`],
    opens_on_case: cases[0] !== undefined && !isQuiet(cases[0]) && !hasRunTrouble,
    outcomes: Object.fromEntries(
      counts.map(([name, count]) => [
        name,
        { tone: TONES[name], mark: MARKS[name], count, label: describeCount(name, count) },
      ]),
    ),
    notices,
    ...overviewFigures(cases),
    commands: nextSteps(verdict, root),
    cases: views,
    texts: texts.all(),
  };
}
