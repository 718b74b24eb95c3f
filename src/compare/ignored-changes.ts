// Without `--base`, nothing holds a new `ignore` against a case, so the report must say what it left out.
import { allowedValues, fullName, lacks } from "../core/baseline.js";
import type { CaseVerdict } from "../core/run.js";
import { groupBy } from "../platform/group-by.js";
import { plural } from "../platform/text.js";
import { differsFrom } from "./changes.js";
import { writeOutsideNoise } from "./write-changes.js";

/** Names the paths that were ignored since the baselines were recorded, where a case would differ without them. */
export function ignoredChangeNotes(cases: readonly CaseVerdict[]): string[] {
  const hidden = cases.flatMap(({ run, shown, differs }) => {
    const { baseline } = run;
    if (!baseline || !shown || lacks(baseline, "allowances")) return [];
    const known = allowedValues(baseline.allowances, "ignore");
    const added = allowedValues(run.allowances, "ignore").filter((path) => !known.includes(path));
    if (added.length === 0) return [];
    const writeUnder = (ignore: readonly string[]): string | undefined =>
      writeOutsideNoise(baseline, shown.trace, baseline.allowances, ignore);
    const write = writeUnder(known) === writeUnder(run.ignore) ? undefined : writeUnder(known);
    const isHidden = write !== undefined || (!differs && differsFrom(baseline, shown.trace, known));
    return isHidden ? { paths: added.join(", "), name: fullName(run), write } : [];
  });
  return Array.from(
    groupBy(hidden, ({ paths }) => paths),
    ([paths, alike]) => {
      const { name, write } = alike.find((one) => one.write) ?? alike[0];
      const example = write ? `${name} (${write})` : name;
      const where = alike.length > 1 ? `${plural(alike.length, "case")}, such as ${example}` : example;
      return `Not compared, since it is newly ignored: ${paths}. That hides a difference in ${where}.`;
    },
  );
}
