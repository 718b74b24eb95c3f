import { type CaseName, fullName } from "../../core/baseline.js";
import type { Run } from "../../core/run.js";
import { expectedCost } from "../budget.js";
import type { AnyRunOptions } from "../options.js";
import { plannedTrials, scheduleOf } from "../schedules.js";
import { withSession } from "./plan-suites.js";

export interface CasePreview extends CaseName {
  trials: number;
  /** Undefined where no baseline tells. */
  costUsd: number | undefined;
  /** Why it would not run. */
  obstacle: string | undefined;
}

/** What a run would do, for `--list` and `--dry-run`. Nothing runs and nothing is written. */
export function previewRun(
  mode: Run["mode"],
  options: AnyRunOptions,
): Promise<{ cases: CasePreview[]; problems: string[]; isGated: boolean }> {
  return withSession(
    mode,
    options,
    async ({ run, plans }) => {
      const { first } = scheduleOf(plans, (plan) => (options.from ? [] : plannedTrials(plan, run.settings.replay)));
      const planned = new Map<string, { trials: number; paid: number }>();
      for (const { plan, mode: replay } of first) {
        const { trials = 0, paid = 0 } = planned.get(fullName(plan.run)) ?? {};
        planned.set(fullName(plan.run), { trials: trials + 1, paid: paid + Number(replay !== "replay") });
      }
      const cases = plans.map((plan): CasePreview => {
        const { suite_name, case_name, problem, skipped } = plan.run;
        const { trials = 0, paid = 0 } = planned.get(fullName(plan.run)) ?? {};
        const each = paid === 0 ? 0 : expectedCost(plan);
        return {
          suite_name,
          case_name,
          trials,
          costUsd: each === undefined ? undefined : each * paid,
          obstacle: problem ?? skipped,
        };
      });
      const isGated = mode === "check" && run.settings.replay !== "replay" && run.settings.recorded_counts.length > 0;
      return { cases, problems: run.problems, isGated };
    },
    { isPreview: true },
  );
}
