import type { AlignedStep, TextChange, TextDiff, TraceDiff, ValueChange } from "../../compare/diff-types.js";
import { BOUNDED_NOTE, previewSides, previewValue } from "../../compare/diff-wording.js";
import { plural } from "../../platform/text.js";
import { clip, faintLines, indent, labelled, narrower, paragraphs, titled, widthOf, wrap } from "./layout.js";
import { type Ink, paint, type TerminalStyle } from "./style.js";
import { type DiffStyle, textDiffLines } from "./text-diff.js";

const STATUS: Record<AlignedStep["status"], { mark: string; ink: Ink }> = {
  same: { mark: " ", ink: "dim" },
  changed: { mark: "~", ink: "yellow" },
  added: { mark: "+", ink: "green" },
  removed: { mark: "-", ink: "red" },
  moved: { mark: "↕", ink: "cyan" },
};

/** A check shows at most this many of a case's steps, and of a step's values. */
const BRIEF = { steps: 12, values: 8 };

const CODING = "coding.";

export function divergenceLines({ first_divergence }: TraceDiff, style: TerminalStyle): string[] {
  return first_divergence === undefined ? [] : labelled(style, "First divergence:", "bold", first_divergence, "yellow");
}

/** Everything but the first divergence, in the order of time. */
export function traceDiffLines(diff: TraceDiff, style: DiffStyle): string[] {
  const inner = narrower(style, 2);
  const section = (title: string, text: TextDiff | undefined): string[] =>
    text ? titled(style, title, textDiffLines(text, inner)) : [];
  const setup = diff.values.flatMap((one) =>
    one.path.startsWith(CODING) ? { ...one, path: one.path.slice(CODING.length) } : [],
  );
  const others = diff.values.filter(({ path }) => !path.startsWith(CODING));
  const texts = diff.texts ?? [];
  const shownTexts = style.full ? texts : texts.slice(0, BRIEF.values);
  return paragraphs([
    section("Input", diff.input),
    ...(diff.inputs ?? []).map(({ label, diff: text }) => section(label, text)),
    titled(style, "Coding agent", valueLines(setup, inner)),
    titled(style, "Steps", stepLines(diff.steps, inner)),
    ...shownTexts.map(({ label, diff: text }) => section(label.charAt(0).toUpperCase() + label.slice(1), text)),
    more(texts.length - shownTexts.length, "changed text", style),
    section("Output", diff.output),
    titled(style, "Other changes", valueLines(others, inner)),
    diff.bounded ? faintLines(BOUNDED_NOTE, style) : [],
  ]);
}

/** Whether a check's panel may leave out a step, or a value of one. */
export function isCutInBrief({ steps }: TraceDiff): boolean {
  const differing = steps.filter(isWorthALine).filter(({ status }) => status !== "same");
  return differing.length > BRIEF.steps || differing.some(({ values }) => values.length > BRIEF.values);
}

function more(count: number, noun: string, style: TerminalStyle): string[] {
  return count > 0 ? [paint(style, `… ${plural(count, `more ${noun}`)}`, "dim")] : [];
}

/** A model call needs no line if only the output, or the tool call beside it, has changed. */
function isWorthALine(step: AlignedStep, at: number, steps: AlignedStep[]): boolean {
  if (step.kind !== "llm" || step.values.length + step.texts.length > 0) return true;
  const next = steps[at + 1];
  return (
    (step.status === "added" || step.status === "removed") && !(next?.kind === "tool" && next.status === step.status)
  );
}

function stepLines(all: AlignedStep[], style: DiffStyle): string[] {
  // Unchanged tool calls are listed only as context for changed ones.
  const listsTools = style.full || all.some(({ kind, status }) => kind !== "llm" && status !== "same");
  const steps = all
    .filter(isWorthALine)
    .filter(({ kind, status }) => (kind === "http" ? status !== "same" : listsTools || kind !== "tool"));
  const differing = steps.filter((step) => step.status !== "same");
  if (differing.length === 0) return style.full ? sameToolLines(all.filter(isWorthALine), style) : [];
  const hidden = style.full ? [] : differing.slice(BRIEF.steps);
  const shown = hidden[0] ? steps.slice(0, steps.indexOf(hidden[0])) : steps;
  const labelWidth = shown.reduce((width, step) => Math.max(width, step.label.length), 0);
  const isNearChange = (at: number): boolean =>
    [shown[at - 1], shown[at], shown[at + 1]].some((step) => step && step.status !== "same");

  let folded = 0;
  const lines = shown.flatMap((step, at) => {
    const foldsOn = at + 1 < shown.length && !isNearChange(at + 1);
    if (isNearChange(at) || (folded === 0 && !foldsOn)) return oneStep(step, labelWidth, style);
    folded++;
    if (foldsOn) return [];
    const line = paint(style, `  … ${plural(folded, "tool call")} as before`, "dim");
    folded = 0;
    return [line];
  });
  return [...lines, ...more(hidden.length, "differing step", style)];
}

function sameToolLines(steps: AlignedStep[], style: DiffStyle): string[] {
  const names = steps.map(({ name }) => name).join(" → ");
  return names === "" ? [] : faintLines(`as before: ${names}`, style, 4);
}

function oneStep(step: AlignedStep, labelWidth: number, style: DiffStyle): string[] {
  const { mark, ink } = STATUS[step.status];
  const from = step.kind === "http" ? "moved" : `moved, was tool call ${(step.before ?? 0) + 1}`;
  const name = step.tool === undefined ? step.name : `└ ${step.name}`;
  const note = step.status === "moved" ? from : step.status === "added" || step.status === "removed" ? step.status : "";
  const head = clip(`${mark} ${step.label.padEnd(labelWidth)}  ${name}${note && `  (${note})`}`, style.width);
  const inner = narrower(style, 4);
  const isWholeCall = step.kind === "tool" && (step.status === "added" || step.status === "removed");
  const [whole] = isWholeCall ? step.values : [];
  const details = whole
    ? wrap(previewValue(whole.after ?? whole.before ?? null, 2000), inner.width, style.full ? 20 : 3).map((row) =>
        paint(style, row, ink),
      )
    : [...valueLines(step.values, inner), ...step.texts.flatMap((text) => textLines(text, inner))];
  return [paint(style, head, ink), ...indent(details, 4)];
}

function textLines({ label, diff }: TextChange, style: DiffStyle): string[] {
  return [clip(label, style.width), ...indent(textDiffLines(diff, narrower(style, 2)), 2)];
}

function valueLines(changes: ValueChange[], style: DiffStyle): string[] {
  const shown = style.full ? changes : changes.slice(0, BRIEF.values);
  return [
    ...shown.flatMap((change) => oneValue(change, style)),
    ...more(changes.length - shown.length, "value", style),
  ];
}

function oneValue(change: ValueChange, style: DiffStyle): string[] {
  if (change.diff) return textLines({ label: change.path, diff: change.diff }, style);
  const path = clip(change.path, style.width);
  const [before, after] = previewSides(change, style.full ? 2000 : 3 * style.width);
  if (widthOf(path + before + after) + 10 <= style.width) {
    const [old, now] = [
      paint(style, clip(before, style.width), "red"),
      paint(style, clip(after, style.width), "green"),
    ];
    return [
      `${path}: ${before ? old : paint(style, "(none)", "dim")} → ${after ? now : paint(style, "(none)", "dim")}`,
    ];
  }
  const inner = narrower(style, 2);
  const sides = [
    before ? labelled(inner, "-", "red", before, "red") : [],
    after ? labelled(inner, "+", "green", after, "green") : [],
  ];
  return [path, ...indent(sides.flat(), 2)];
}
