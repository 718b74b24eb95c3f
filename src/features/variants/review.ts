// Reviews what one variant does differently from the first.
import { baselineOfTrials, reviewBaselines } from "../../compare/review/from-baselines.js";
import type { Review } from "../../compare/review/types.js";
import { type CaseRun, trialStatus } from "../../core/run.js";

/** The first variant's trials stand for the recorded noise. A case is left out unless both finished a trial of it. */
export function reviewVariant(suite_name: string, pairs: readonly (readonly (CaseRun | undefined)[])[]): Review {
  const compared = pairs.flatMap((runs) => {
    const [before, after] = runs.map(
      (run) =>
        run &&
        baselineOfTrials(
          run,
          run.trials.filter((trial) => trialStatus(trial) !== "unscored"),
        ),
    );
    return before && after ? { suite_name, case_name: after.trace.case_name, before, after } : [];
  });
  return reviewBaselines(compared);
}
