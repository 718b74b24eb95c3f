import { totalTokens } from "../core/trace.js";
import { truncate } from "../platform/text.js";
import { type CaseEffects, caseEffects } from "./case-effects.js";
import type { CaseView } from "./case-view.js";
import type { CheckView } from "./check-view.js";
import type { Tone } from "./document.js";
import { detailsOf } from "./explain.js";
import { junitXml, runSuite, type TestCase } from "./junit-xml.js";
import { reviewText } from "./review-text.js";

const DETAIL_LENGTH = 50_000;
const REVIEW_LENGTH = 500_000;
/** The characters that all cases share. GitLab reads no file of 30 MB, and an escaped character takes up to 5 bytes. */
const TEXTS_LENGTH = 5_000_000;

const RESULTS: Partial<Record<Tone, TestCase["result"]>> = { bad: "failure", fault: "error" };

/** JUnit XML that has a failure or an error exactly where `check` has a reason to exit 1 or 2. */
export function renderJunit(view: CheckView): string {
  const room = Math.floor(TEXTS_LENGTH / view.cases.filter((one) => !one.isQuiet).length);
  const { review } = view;
  const effectsOf = caseEffects(review);
  const suites = Array.from(view.suites, ([name, cases]) => ({
    name,
    tests: cases.map((one) => caseTest(one, effectsOf(one), room)),
  }));
  const messages = view.notices.map(({ tone, title, text }) => ({ name: title, text, result: RESULTS[tone] }));
  if (review.headline)
    messages.push({ name: "What changed", text: truncate(reviewText(review), REVIEW_LENGTH), result: undefined });
  const ranNothing = view.exit_code === 2 && view.cases.every(({ outcome }) => outcome === "skipped");
  if (ranNothing && !messages.some(({ result }) => result === "error")) {
    messages.push({ name: "No case ran", text: view.headline, result: "error" });
  }
  return junitXml([...suites, runSuite(messages)], view.run);
}

function resultOf({ outcome, regressed }: CaseView): TestCase["result"] {
  if (outcome === "error") return "error";
  if (regressed) return "failure";
  // A known failure is neither a pass nor a reason to fail the job.
  return outcome === "skipped" || outcome === "fail" ? "skipped" : undefined;
}

/** The edits stand once, under "What changed". So where they are all that happened, the case has only its wording. */
function withoutEdits(view: CaseView, { actsTheSame, isMissedByEdit }: CaseEffects): CaseView {
  if (isMissedByEdit) return { ...view, requestDiff: undefined };
  if (!actsTheSame || !view.diff) return view;
  const steps = view.diff.steps.map((row) =>
    row.kind === "llm" ? { ...row, values: [], texts: row.texts.filter(({ label }) => label === "reply") } : row,
  );
  return { ...view, diff: { ...view.diff, steps } };
}

function caseTest(view: CaseView, effects: CaseEffects, room: number): TestCase {
  const { run, outcome, shown, summary, isQuiet } = view;
  const lines = isQuiet ? [] : effects.lines;
  const details = (isQuiet ? [] : detailsOf(withoutEdits(view, effects))).map(
    ({ title, text }) => `${title}:\n${truncate(text, DETAIL_LENGTH)}`,
  );
  return {
    name: run.case_name,
    file: run.file,
    seconds: run.trials.reduce((sum, { trace }) => sum + trace.total_latency_ms, 0) / 1000,
    result: resultOf(view),
    type: outcome,
    message: summary || lines[0] || outcome,
    text: truncate([truncate(lines.join("\n"), DETAIL_LENGTH), ...details].filter(Boolean).join("\n\n"), room),
    properties: {
      outcome,
      trials: view.repeats || undefined,
      cost_usd: shown?.trace.total_cost_usd,
      tokens: shown && totalTokens(shown.trace),
    },
  };
}
