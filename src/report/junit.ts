import type { CaseVerdict, RunVerdict } from "../core/run.js";
import { totalTokens } from "../core/trace.js";
import { truncate } from "../platform/text.js";
import type { Tone } from "./document.js";
import { explainCase, findingLines } from "./explain.js";
import { junitXml, runSuite, type TestCase } from "./junit-xml.js";
import { describeRepeats, isQuiet, runNotices } from "./notices.js";
import { groupBySuite, headline } from "./wording.js";

const DETAIL_LENGTH = 50_000;
/** The characters that all cases share. GitLab reads no file of 30 MB, and an escaped character takes up to 5 bytes. */
const TEXTS_LENGTH = 5_000_000;

const RESULTS: Partial<Record<Tone, TestCase["result"]>> = { bad: "failure", fault: "error" };

/** JUnit XML that has a failure or an error exactly where `check` has a reason to exit 1 or 2. */
export function renderJunit(verdict: RunVerdict): string {
  const room = Math.floor(TEXTS_LENGTH / verdict.cases.filter((one) => !isQuiet(one)).length);
  const suites = Array.from(groupBySuite(verdict.cases), ([name, cases]) => ({
    name,
    tests: cases.map((one) => caseTest(one, room)),
  }));
  const messages = runNotices(verdict).map(({ tone, title, text }) => ({ name: title, text, result: RESULTS[tone] }));
  const ranNothing = verdict.exit_code === 2 && verdict.cases.every(({ outcome }) => outcome === "skipped");
  if (ranNothing && !messages.some(({ result }) => result === "error")) {
    messages.push({ name: "No case ran", text: headline(verdict), result: "error" });
  }
  return junitXml([...suites, runSuite(messages)], verdict.run);
}

function resultOf({ outcome, regressed }: CaseVerdict): TestCase["result"] {
  if (outcome === "error") return "error";
  if (regressed) return "failure";
  // A known failure is neither a pass nor a reason to fail the job.
  return outcome === "skipped" || outcome === "fail" ? "skipped" : undefined;
}

function caseTest(verdict: CaseVerdict, room: number): TestCase {
  const { run, outcome, shown, summary } = verdict;
  const explanation = isQuiet(verdict) ? undefined : explainCase(verdict);
  const lines = explanation ? findingLines(explanation) : [];
  const details = (explanation?.details ?? []).map(({ title, text }) => `${title}:\n${truncate(text, DETAIL_LENGTH)}`);
  return {
    name: run.case_name,
    file: run.file,
    seconds: run.trials.reduce((sum, { trace }) => sum + trace.total_latency_ms, 0) / 1000,
    result: resultOf(verdict),
    type: outcome,
    message: summary || lines[0] || outcome,
    text: truncate([truncate(lines.join("\n"), DETAIL_LENGTH), ...details].filter(Boolean).join("\n\n"), room),
    properties: {
      outcome,
      trials: describeRepeats(verdict) || undefined,
      cost_usd: shown?.trace.total_cost_usd,
      tokens: shown && totalTokens(shown.trace),
    },
  };
}
