// Works out all that a review needs to know of one case.
import { type Baseline, fullName } from "../../core/baseline.js";
import { comparableBaselines } from "../baselines.js";
import { comparablePair } from "../behaviour.js";
import { differsFrom } from "../changes.js";
import { writeChangedByCode } from "../code-writes.js";
import { diffTraces } from "../diff.js";
import type { TextChange, TraceDiff } from "../diff-types.js";
import { isSameTrace } from "../same-trace.js";
import { type Action, type Comparison, changedActions, knownWrites, plainAction } from "./case-actions.js";
import { type EditPart, editsOf } from "./case-edits.js";
import type { ComparedCase } from "./compared-case.js";
import { foldActions, type Root } from "./fold.js";
import { Quotes } from "./quoted-text.js";

export interface CaseFindings {
  name: string;
  compared: ComparedCase;
  actions: Root[];
  edits: EditPart[];
  /** Those of its edits that its recording lacks, if it missed that. */
  missedBy: EditPart[];
  /** The reworded text that says the most, which is the output if that changed. */
  wording?: TextChange & { within_noise: boolean };
}

export function findingsOf(compared: ComparedCase): CaseFindings {
  const { before, after, ignore, problem, isCutShort, missedReplay } = compared;
  const missedBy =
    missedReplay && after ? editsOf(compare(after as Baseline, endedEarly({ trace: missedReplay }), ignore), []) : [];
  const found = { name: fullName(compared), compared, actions: [], edits: missedBy, missedBy };
  if (!before || !after || before === after) return found;
  const hasWrites = knownWrites(compared).length > 0;
  if (!hasWrites && !after.noise && isSameTrace(before.trace, after.trace)) return found;

  const comparison = compare(before, isCutShort ? endedEarly(after) : after, ignore);
  const actions = changedActions({ ...compared, before, after }, comparison);
  const { first_divergence: divergence, steps } = comparison.diff;
  // Whatever the verdict takes for no change, such as parallel calls in another order, is noise here too.
  const isNoise = !isCutShort && divergence !== undefined && !differsFrom(before, after.trace, ignore);
  if (isNoise)
    for (const action of actions) action.within_noise ||= action.kind !== "write" || !(after.noise || hasWrites);
  if (compared.changedAction) markChanged(actions, compared.changedAction, steps.length);
  const quotes = new Quotes(comparison, [before.trace, after.trace]);
  const edits = isNoise ? [] : editsOf(comparison, actions, quotes);
  actions.push(...quotes.actions);
  const wording = isCutShort ? undefined : rewordingIn(comparison.diff);
  const isUnexplained = !isCutShort && !isNoise && actions.length + edits.length === 0 && !wording;
  if (isUnexplained && divergence !== undefined) {
    const fields = { name: "the trace", label: "trace", place: steps.length, text: divergence.replaceAll("`", "") };
    actions.push(plainAction({ kind: "result", step: "model", ...fields }));
  }
  let isCodeChanged: boolean | undefined;
  const varies = before.noise?.varied.some((part) => part === "output" || part === "replies") ?? false;
  return {
    ...found,
    actions: foldActions(
      actions,
      () => (isCodeChanged ??= writeChangedByCode(before, after.trace, ignore) !== undefined),
    ),
    edits: [...edits, ...missedBy],
    missedBy: isCutShort && problem?.miss ? edits : missedBy,
    wording: wording && { ...wording, within_noise: isNoise || varies },
  };
}

/** The noise of reads is not known argument by argument, and the compared trial may not show the change at all. */
function markChanged(
  actions: Action[],
  { name, text }: NonNullable<ComparedCase["changedAction"]>,
  place: number,
): void {
  const isAbout = ({ kind, step, family }: Action): boolean =>
    kind !== "result" && (name === (step === "file" ? `the file ${family}` : family) || name.endsWith(`.${family}`));
  const own = actions.filter(isAbout);
  for (const action of own) action.within_noise = false;
  if (own.length === 0)
    actions.push(plainAction({ kind: "read", step: "tool", name, label: "other trials", place, text }));
}

/** The diff knows a trial that stopped by its error, which an outage or a miss may not have left. */
function endedEarly({ trace }: NonNullable<ComparedCase["after"]>): NonNullable<ComparedCase["after"]> {
  return { trace: { ...trace, error: trace.error ?? "It stopped early." } };
}

/** What either side's file did not record is unknown, and is left out of both. */
function compare(
  older: NonNullable<ComparedCase["before"]>,
  newer: NonNullable<ComparedCase["after"]>,
  ignore: readonly string[],
): Comparison {
  const isBaseline = "verdicts" in newer;
  const [before, after] = isBaseline
    ? comparableBaselines(older, newer as Baseline, ignore)
    : comparablePair(older, newer.trace, ignore);
  return { before, after, diff: diffTraces(before, after) };
}

function rewordingIn({ output, steps, texts = [] }: TraceDiff): TextChange | undefined {
  if (output) return { label: "output", diff: output };
  const replies = steps.flatMap(({ label, texts }) =>
    texts.flatMap((text) => (text.label === "reply" ? { label: `reply of ${label}`, diff: text.diff } : [])),
  );
  return replies[0] ?? texts.find(({ label }) => !label.endsWith(" input"));
}
