import { diffCase } from "../compare/diff.js";
import type { AlignedStep, TextChange, TraceDiff, ValueChange } from "../compare/diff-types.js";
import { BOUNDED_NOTE, previewSides } from "../compare/diff-wording.js";
import { diffText, unifiedDiff } from "../compare/text-diff.js";
import { type AssertionChange, type CaseVerdict, type Trial, trialStatus } from "../core/run.js";
import { asText } from "../platform/json.js";
import { truncate } from "../platform/text.js";
import { caseNotices, describeRepeats, freshSummary, type Notice, trialNotices, trialReasons } from "./notices.js";
import { wantsDiff } from "./wording.js";

/** A case in plain text: short findings, the first divergence first, and then long texts. */
export interface Explanation {
  summary: string;
  findings: Omit<Notice, "tone">[];
  details: { title: string; language: "diff" | "text"; text: string }[];
}

const VALUE_LENGTH = 400;
const LOG_LENGTH = 20_000;

export function explainCase(verdict: CaseVerdict): Explanation {
  const { run, shown } = verdict;
  const isCutShort = !shown || Boolean(shown.fault || shown.replay?.miss);
  const diff = !isCutShort && wantsDiff(verdict) ? diffCase(verdict) : undefined;
  const hasFailed = shown !== undefined && trialStatus(shown) !== "pass";
  const hasOutput = !isCutShort && shown.trace.error === null;
  const miss = shown && missChange(shown);
  const findings = [
    { title: "First divergence", text: diff?.first_divergence ?? "" },
    ...caseNotices(verdict),
    ...(shown ? trialNotices(shown) : []),
    ...(hasOutput ? verdict.assertions.flatMap(describeAssertion) : []),
    { title: "Trials", text: describeRepeats(verdict) },
  ];
  const ofTrial = shown && run.trials.length > 1 ? ` (trial ${shown.index + 1})` : "";
  const details: Explanation["details"] = [
    { title: "Request against the recorded one", language: "diff", text: miss ? unifiedDiff(miss.diff) : "" },
    { title: `Diff against the baseline${ofTrial}`, language: "diff", text: diff ? traceDiffText(diff) : "" },
    { title: `Output${ofTrial}`, language: "text", text: hasOutput && !diff?.output ? asText(shown.trace.output) : "" },
    {
      title: "Trials that did not pass",
      language: "text",
      text: run.trials.length > 1 ? failedTrials(run.trials) : "",
    },
    { title: `Logs${ofTrial}`, language: "text", text: hasFailed ? endOf(shown.logs.trimEnd()) : "" },
  ];
  return {
    summary: freshSummary(verdict),
    findings: findings.filter(({ text }) => text !== ""),
    details: details.filter(({ text }) => text !== ""),
  };
}

/** How the request that missed differs from the recorded one, if there is one. */
export function missChange({ replay }: Trial): TextChange | undefined {
  if (!replay?.miss?.recorded) return undefined;
  return { label: "request: recorded, and now", diff: diffText(replay.miss.recorded, replay.miss.requested) };
}

/** The findings as lines, for formats that have no markup. */
export function findingLines({ summary, findings }: Explanation): string[] {
  return [...(summary ? [summary] : []), ...findings.map(({ title, text }) => `${title}: ${text}`)];
}

function describeAssertion({ name, was, now, grade, was_count, now_count }: AssertionChange): Explanation["findings"] {
  const hasLapsed = now_count !== undefined && now_count.passed < now_count.trials;
  const isFixed = was === false && now === true;
  if (grade.status !== "fail" && grade.status !== "error" && !hasLapsed && !isFixed) return [];
  const failure = grade.warning ? "Warning" : was === true ? "Now fails" : was === false ? "Still fails" : "Fails";
  const title =
    { fail: failure, error: "Not graded" }[grade.status as string] ?? (hasLapsed ? "Unsteady" : "Now holds");
  const counts = [was_count, now_count].flatMap((count) => (count ? `${count.passed}/${count.trials}` : []));
  const rate = (now_count?.trials ?? 0) > 1 ? ` (${counts.join(" → ")})` : "";
  const reason = grade.status === "pass" || !grade.reason ? "" : `: ${grade.reason}`;
  return [{ title, text: `\`${name}\`${rate}${reason}` }];
}

function failedTrials(trials: readonly Trial[]): string {
  const lines = (trial: Trial): string[] => [
    `trial ${trial.index + 1}: ${trialStatus(trial)}`,
    ...trialReasons(trial).map((reason) => `  ${truncate(reason, VALUE_LENGTH)}`),
    ...(trial.trace.output === null ? [] : [`  output: ${truncate(asText(trial.trace.output), VALUE_LENGTH)}`]),
  ];
  return trials.flatMap((trial) => (trialStatus(trial) === "pass" ? [] : lines(trial))).join("\n");
}

/** The end of a log is where the failure is. */
function endOf(logs: string): string {
  return logs.length > LOG_LENGTH ? `…${logs.slice(-LOG_LENGTH).toWellFormed()}` : logs;
}

/** In the style of a unified diff, with each place named between `@@`. */
function traceDiffText(diff: TraceDiff): string {
  const whole = (label: string, text: TraceDiff["input"]): string[] => (text ? textLines({ label, diff: text }) : []);
  return [
    ...whole("input", diff.input),
    ...diff.steps.flatMap(stepLines),
    ...whole("output", diff.output),
    ...diff.values.flatMap((value) => [`@@ ${value.path} @@`, ...valueLines(value)]),
    ...(diff.texts ?? []).flatMap((text) => textLines(text)),
    ...(diff.bounded ? [`\\ ${BOUNDED_NOTE}`] : []),
  ].join("\n");
}

function stepLines({ kind, status, label, name, values, texts }: AlignedStep): string[] {
  if (status === "same") return [];
  const place = `${label}: ${name}`;
  // A model call whose only news is the output, or the tool call beside it, needs no line.
  const needsHeading = values.length > 0 || (kind === "tool" && texts.length === 0);
  return [
    ...(needsHeading ? [`@@ ${place}, ${status} @@`] : []),
    ...values.flatMap(valueLines),
    ...texts.flatMap((text) => textLines(text, `${place}, `)),
  ];
}

function valueLines(change: ValueChange): string[] {
  if (change.diff) return textLines({ label: change.path, diff: change.diff });
  const [before, after] = previewSides(change, VALUE_LENGTH);
  return [before && `-${change.path}: ${before}`, after && `+${change.path}: ${after}`].filter(Boolean);
}

function textLines({ label, diff }: TextChange, place = ""): string[] {
  const named = (_: string, line: string): string =>
    `@@ ${place}${label}${Number(line) > 1 ? `, from line ${line}` : ""} @@`;
  return [unifiedDiff(diff).replace(/^@@ -\S+ \+(\d+)\S* @@$/gm, named)];
}
