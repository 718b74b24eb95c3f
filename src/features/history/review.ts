// Reviews the baseline files that differ between two versions.
import { reviewBaselines } from "../../compare/review/from-baselines.js";
import type { Review } from "../../compare/review/types.js";
import type { Version } from "./baseline-change.js";

/** A file that can't be read on one side is left out, and reported on its own. */
export function reviewVersions(pairs: readonly (readonly [Version, Version])[], unchanged: number): Review {
  const readable = pairs.flatMap(([before, after]) => {
    const named = after?.baseline ?? before?.baseline;
    if (!named || before?.problem || after?.problem) return [];
    const { suite_name, case_name } = named.trace;
    return { suite_name, case_name, before: before?.baseline, after: after?.baseline };
  });
  return reviewBaselines(readable, unchanged);
}
