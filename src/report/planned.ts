import type { CaseName } from "../core/baseline.js";
import { printableJson } from "./escape/json.js";

/** What `--dry-run --json` prints. */
export function plannedJson(cases: readonly (CaseName & { trials: number })[]): string {
  const planned = cases.map(({ suite_name, case_name, trials }) => ({ suite_name, case_name, trials }));
  return printableJson({ format_version: 1, planned });
}
