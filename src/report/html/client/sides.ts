import type { Tone } from "../../document.js";
import type { PageCase, RowView, StepView, TrialView } from "../view-types.js";

export const ROW_TONES: Record<RowView["status"], Tone> = {
  same: "plain",
  changed: "warn",
  moved: "fault",
  added: "good",
  removed: "bad",
};

export type Shown = { item: PageCase; trial: TrialView };

/** A row with its steps. `step` is the newer of them, and `number` counts the rows from 1, as the address does. */
export type Pair = { row: RowView; number: number; before?: StepView; after?: StepView; step: StepView };

export function pairsOf({ item, trial }: Shown): Pair[] {
  return trial.rows.map((row, at) => {
    const [before, after] = [item.baseline?.[row.before ?? -1], trial.steps[row.after ?? -1]];
    return { row, number: at + 1, before, after, step: (after ?? before) as StepView };
  });
}

/** A model call whose only news is the output, or the tool call beside it, leaves the telling to that row. */
export function isTelling({ row, step }: Pair): boolean {
  return row.status !== "same" && (row.changes.length > 0 || step.kind !== "model");
}

export function sideNames(item: PageCase): [before: string, after: string] {
  return item.sides ?? ["Baseline", "This run"];
}

export function inputOf(steps: readonly StepView[] | undefined): StepView | undefined {
  return steps?.find(({ kind }) => kind === "input");
}

/** The outputs of a conversation's earlier turns have names, and its last has none. */
export function outputOf(steps: readonly StepView[] | undefined): StepView | undefined {
  return steps?.find(({ kind, name }) => kind === "output" && name === "");
}
