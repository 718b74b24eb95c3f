import type { CaseRules } from "../core/run.js";
import type { Suite } from "../core/suite.js";
import { fingerprint } from "../platform/json.js";
import type { Digests } from "./digests.js";
import type { PlannedGrader } from "./planned-case.js";

/**
 * Lists the settings that let a difference or a failure through. A baseline holds them, so that `--base` can show
 * those that a branch added. Patterns and assertions are hashed, since they may spell out what is masked.
 */
export function allowancesOf(
  suite: Suite,
  rules: CaseRules,
  graders: readonly PlannedGrader[],
  allowsOutage: boolean,
  digests: Digests,
): string[] | undefined {
  const allowances = [
    ...(suite.ignore ?? []).map((field) => `ignore ${field}`),
    ...(suite.mask ?? []).map(
      ({ field, pattern }) => `mask ${field}${pattern ? ` (${digests.ofMaskPattern(pattern)})` : ""}`,
    ),
    ...(suite.volatile ?? []).map((pattern) => `volatile pattern (${fingerprint(String(pattern))})`),
    ...graders
      .filter(({ grader }) => grader.warning)
      .map(({ id, grader }) => `warn ${/^\w*/.exec(grader.name)} (${id})`),
    ...(rules.max_failures ? [`maxFailures ${rules.max_failures}`] : []),
    ...(rules.min_pass_rate ? [`minPassRate ${rules.min_pass_rate}`] : []),
    ...(rules.allow_known_failures ? ["allowKnownFailures"] : []),
    ...(allowsOutage ? ["allowOutage"] : []),
    ...(suite.reads ?? []).map((pattern) => `reads ${pattern}`),
    ...(suite.network?.passThrough ?? []).map((pattern) => `passThrough ${pattern}`),
    // `check --replay` skips such a suite.
    ...(suite.replay === false ? ["replay false"] : []),
  ];
  return allowances.length > 0 ? allowances.map((one) => digests.withoutSecrets(one)).sort() : undefined;
}
