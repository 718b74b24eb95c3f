// Suggests `blame` for a regression after an edit of several parts.
import { EditParts } from "../compare/parts/edit-parts.js";
import { openChanges, type Run } from "../core/run.js";
import type { CaseView } from "./case-view.js";
import { caseFlags, commandLine } from "./command-line.js";
import type { NextStep } from "./next-steps.js";

/** One edit usually reaches every case, so a few regressions tell whether it has several parts. */
const MOST_LOOKED_AT = 20;

export function blameSteps(run: Run, cases: readonly CaseView[], root: string | undefined): NextStep[] {
  const { base, model } = run.settings;
  // `blame` sends the agent's own model, so it can't repeat a run with another.
  if (run.kind !== run.mode || run.mode === "record" || model !== undefined) return [];
  for (const { name, shown, run: one } of cases.filter(isBroken).slice(0, MOST_LOOKED_AT)) {
    if (!one.baseline || !shown || shown.trace.coding || one.file === undefined) continue;
    const { length } = new EditParts(one.baseline.trace, []).compare(shown.trace);
    if (length < 2) continue;
    const words = ["blame", ...run.files, ...caseFlags([name]), ...(base ? ["--base", base.ref] : [])];
    return [{ purpose: `To find which of the edit's ${length} parts broke it`, command: commandLine(words, root) }];
  }
  return [];
}

/** A replay miss or a loosened assertion fails a check too, but shows no worse behaviour. */
function isBroken({ outcome, miss, isHeld, hasFailed, run }: CaseView): boolean {
  if (outcome !== "regression" || (miss !== undefined && !isHeld)) return false;
  const open = openChanges(run);
  return hasFailed || open.length === 0 || open.some(({ kind }) => kind !== "loosening");
}
