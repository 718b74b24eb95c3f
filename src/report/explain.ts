import type { AlignedStep, TextChange, TraceDiff, ValueChange } from "../compare/diff-types.js";
import { BOUNDED_NOTE, previewSides } from "../compare/diff-wording.js";
import { unifiedDiff } from "../compare/text-diff.js";
import { type AssertionChange, type Trial, trialStatus } from "../core/run.js";
import { asText } from "../platform/json.js";
import { truncate } from "../platform/text.js";
import type { CaseView } from "./case-view.js";
import { diffUntilCrash } from "./case-view.js";
import { type Notice, trialNotices, trialReasons } from "./notices.js";

// A case in plain text, as Markdown, JUnit and the annotations show it.

type Finding = Omit<Notice, "tone">;
type Detail = { title: string; text: string; language?: "diff" };

const VALUE_LENGTH = 400;
const LOG_LENGTH = 20_000;

/** The short statements about a case, starting with its first divergence. */
export function findingsOf(view: CaseView): Finding[] {
  const { diff, notices, shown, hasOutput, notableAssertions, repeats } = view;
  const divergence = diff?.first_divergence ?? "";
  return [
    { title: "First divergence", text: divergence === view.changed_write ? "" : divergence },
    ...notices,
    ...(shown ? trialNotices(shown) : []),
    ...(hasOutput ? notableAssertions.map(describeAssertion) : []),
    { title: "Trials", text: repeats },
  ].filter(({ text }) => text !== "");
}

/** The summary and the findings as lines, for formats that have no markup. */
export function findingLines(view: CaseView): string[] {
  return [view.lead, ...findingsOf(view).map(({ title, text }) => `${title}: ${text}`)].filter(Boolean);
}

/** The long texts about a case: its diffs, output and logs. */
export function detailsOf(view: CaseView): Detail[] {
  const { run, shown, requestDiff, hasOutput, hasFailed, isHeld } = view;
  const diff = diffUntilCrash(view);
  if (!shown) return [];
  const isRepeated = run.trials.length > 1;
  const ofTrial = isRepeated ? ` (trial ${shown.index + 1})` : "";
  const details: Detail[] = [
    {
      title: isHeld ? "What would have been sent" : "Request against the recorded one",
      language: "diff",
      text: requestDiff ? unifiedDiff(requestDiff) : "",
    },
    {
      title: `Diff against the baseline${ofTrial}`,
      language: "diff",
      text: diff ? traceDiffText(diff) : "",
    },
    { title: `Output${ofTrial}`, text: hasOutput && !diff?.output ? asText(shown.trace.output) : "" },
    { title: "Trials that did not pass", text: isRepeated ? failedTrials(run.trials) : "" },
    { title: `Logs${ofTrial}`, text: hasFailed && !isHeld ? endOf(shown.logs.trimEnd()) : "" },
  ];
  return details.filter(({ text }) => text !== "");
}

function describeAssertion({ name, was, grade, was_count, now_count }: AssertionChange): Finding {
  const isUnsteady = now_count !== undefined && now_count.passed < now_count.trials;
  const failure = grade.warning ? "Warning" : was === true ? "Now fails" : was === false ? "Still fails" : "Fails";
  const title =
    { fail: failure, error: "Not graded" }[grade.status as string] ?? (isUnsteady ? "Unsteady" : "Now holds");
  const counts = [was_count, now_count].flatMap((count) => (count ? `${count.passed}/${count.trials}` : []));
  const rate = (now_count?.trials ?? 0) > 1 ? ` (${counts.join(" → ")})` : "";
  const reason = grade.status === "pass" || !grade.reason ? "" : `: ${grade.reason}`;
  return { title, text: `\`${name}\`${rate}${reason}` };
}

function failedTrials(trials: readonly Trial[]): string {
  const lines = (trial: Trial): string[] => [
    `trial ${trial.index + 1}: ${trialStatus(trial)}`,
    ...trialReasons(trial).map((reason) => `  ${truncate(reason, VALUE_LENGTH)}`),
    ...(trial.trace.output === null ? [] : [`  output: ${truncate(asText(trial.trace.output), VALUE_LENGTH)}`]),
  ];
  return trials.flatMap((trial) => (trialStatus(trial) === "pass" ? [] : lines(trial))).join("\n");
}

/** Only the end of a log is kept, since that is where the failure is. */
function endOf(logs: string): string {
  return logs.length > LOG_LENGTH ? `…${logs.slice(-LOG_LENGTH).toWellFormed()}` : logs;
}

/** A trace's diff in the style of a unified diff, with each place named between `@@`. */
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

function stepLines({ kind, status, label, name, tool, values, texts }: AlignedStep): string[] {
  if (status === "same") return [];
  const place = `${label}${tool === undefined ? "" : ` (${tool})`}: ${name}`;
  // A model call needs no line if only the output, or the tool call beside it, has changed.
  const needsHeading = values.length > 0 || (kind !== "llm" && texts.length === 0);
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
