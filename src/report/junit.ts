import type { CaseVerdict, RunVerdict } from "../core/run.js";
import { totalTokens } from "../core/trace.js";
import { truncate } from "../platform/text.js";
import { xmlAttribute, xmlText } from "./escape/xml.js";
import { explainCase, findingLines } from "./explain.js";
import { describeRepeats, isQuiet, type Notice, runNotices } from "./notices.js";
import { groupBySuite, headline } from "./wording.js";

type Attributes = Record<string, string | number | null | undefined>;
type Result = "failure" | "error" | "skipped" | undefined;
type TestCase = { result: Result; seconds: number; xml: string };

const MESSAGE_LENGTH = 500;
const DETAIL_LENGTH = 50_000;
/** Characters of all cases' texts. GitLab reads no file of 30 MB, and an escaped character takes up to 5 bytes. */
const TEXTS_LENGTH = 5_000_000;

/** JUnit XML that has a failure or an error exactly where `check` has a reason to exit 1 or 2. */
export function renderJunit(verdict: RunVerdict): string {
  const room = Math.floor(TEXTS_LENGTH / verdict.cases.filter((one) => !isQuiet(one)).length);
  const suites = Array.from(groupBySuite(verdict.cases), ([name, cases]) => ({
    name,
    tests: cases.map((one) => caseTest(one, room)),
  }));
  const ofRun = runNotices(verdict).map(noticeTest);
  const ranNothing = verdict.exit_code === 2 && verdict.cases.every(({ outcome }) => outcome === "skipped");
  if (ranNothing && !ofRun.some(({ result }) => result === "error")) {
    ofRun.push(noticeTest({ tone: "fault", title: "No case ran", text: headline(verdict) }, ofRun.length, []));
  }
  if (ofRun.length > 0) suites.push({ name: "agentprdiff", tests: ofRun });

  const timestamp = verdict.run.started_at.slice(0, 19);
  const children = suites.map(({ name, tests }) =>
    element(
      "testsuite",
      { name, ...totals(tests), timestamp },
      tests.map(({ xml }) => xml),
    ),
  );
  const all = { ...totals(suites.flatMap(({ tests }) => tests)), time: (verdict.run.duration_ms / 1000).toFixed(3) };
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", { name: "agentprdiff", ...all }, children)}\n`;
}

function totals(tests: readonly TestCase[]): Attributes {
  const count = (wanted: Result): number => tests.filter(({ result }) => result === wanted).length;
  const time = tests.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3);
  return { tests: tests.length, failures: count("failure"), errors: count("error"), skipped: count("skipped"), time };
}

function resultOf({ outcome, regressed }: CaseVerdict): Result {
  if (outcome === "error") return "error";
  if (regressed) return "failure";
  // A known failure is neither a pass nor a reason to go red.
  return outcome === "skipped" || outcome === "fail" ? "skipped" : undefined;
}

function caseTest(verdict: CaseVerdict, room: number): TestCase {
  const { run, outcome, shown, summary } = verdict;
  const result = resultOf(verdict);
  const explanation = isQuiet(verdict) ? undefined : explainCase(verdict);
  const lines = explanation ? findingLines(explanation) : [];
  const details = (explanation?.details ?? []).map(({ title, text }) => `${title}:\n${truncate(text, DETAIL_LENGTH)}`);
  const text = truncate([truncate(lines.join("\n"), DETAIL_LENGTH), ...details].filter(Boolean).join("\n\n"), room);
  const properties = Object.entries({
    outcome,
    trials: describeRepeats(verdict) || undefined,
    cost_usd: shown?.trace.total_cost_usd,
    tokens: shown && totalTokens(shown.trace),
  }).flatMap(([name, value]) => (value === undefined || value === null ? [] : element("property", { name, value })));

  const message = truncate(summary || lines[0] || outcome, MESSAGE_LENGTH);
  const children = [element("properties", {}, properties), ...resultElements(result, { message, type: outcome }, text)];
  const seconds = run.trials.reduce((sum, { trace }) => sum + trace.total_latency_ms, 0) / 1000;
  const attributes = { name: run.case_name, classname: run.suite_name, file: run.file, time: seconds.toFixed(3) };
  return { result, seconds, xml: element("testcase", attributes, children) };
}

/** Tools read only test cases, so what belongs to no case becomes one. */
function noticeTest({ tone, title, text }: Notice, at: number, all: readonly Notice[]): TestCase {
  const result = tone === "bad" ? "failure" : tone === "fault" ? "error" : undefined;
  const earlier = all.slice(0, at).filter((other) => other.title === title).length;
  const name = earlier === 0 ? title : `${title} ${earlier + 1}`;
  const children = resultElements(result, { message: truncate(text, MESSAGE_LENGTH) }, text);
  return { result, seconds: 0, xml: element("testcase", { name, classname: "agentprdiff", time: "0.000" }, children) };
}

function resultElements(result: Result, attributes: Attributes, text: string): string[] {
  if (result === "failure" || result === "error") return [element(result, attributes, text)];
  const skipped = result ? [element(result, { message: attributes.message })] : [];
  // Jenkins would archive the file that such a mark names.
  const output = text.replaceAll("[[ATTACHMENT|", "[[ATTACHMENT\\|");
  return [...skipped, ...(output ? [element("system-out", {}, output)] : [])];
}

/** `content` is a text, or a list of elements. */
function element(name: string, attributes: Attributes, content: string | string[] = []): string {
  const pairs = Object.entries(attributes).map(([key, value]) =>
    value === undefined || value === null ? "" : ` ${key}="${xmlAttribute(String(value))}"`,
  );
  const opening = `<${name}${pairs.join("")}`;
  if (content.length === 0) return `${opening}/>`;
  return `${opening}>${typeof content === "string" ? xmlText(content) : `\n${content.join("\n")}\n`}</${name}>`;
}
