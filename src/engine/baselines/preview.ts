import type { CaseName } from "../../core/baseline.js";
import type { Run } from "../../core/run.js";
import { expectedCost } from "../budget.js";
import type { AnyRunOptions } from "../options.js";
import { plannedTrials } from "../schedules.js";
import { withSuites } from "./plan-suites.js";

export interface CasePreview extends CaseName {
  trials: number;
  /** The cost is undefined if no baseline records one. */
  costUsd: number | undefined;
  /** This says why the case would not run. */
  obstacle: string | undefined;
}

/** Works out what a run would do, for `--list` and `--dry-run`. Nothing runs and nothing is written. */
export function previewRun(
  mode: Run["mode"],
  options: AnyRunOptions,
): Promise<{ cases: CasePreview[]; problems: string[]; isGated: boolean }> {
  return withSuites(mode, { ...options, callsNoModel: true }, async ({ run, cases }, { replay }) => {
    const previews = cases.map((planned): CasePreview => {
      const { suite_name, case_name, problem, skipped } = planned.run;
      const obstacle = problem ?? skipped;
      const trials = options.from || obstacle !== undefined ? [] : plannedTrials(planned, replay);
      const paid = trials.filter((trial) => trial.mode !== "replay").length;
      const each = paid === 0 ? 0 : expectedCost(planned);
      return { suite_name, case_name, trials: trials.length, costUsd: each && each * paid, obstacle };
    });
    const isGated = mode === "check" && replay !== "replay" && run.settings.recorded_counts.length > 0;
    return { cases: previews, problems: run.problems, isGated };
  });
}
