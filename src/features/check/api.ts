import { loadConfig, withDefaults } from "../../engine/config.js";
import { checkCheckOptions } from "../../engine/option-checks.js";
import type { CheckOptions } from "../../engine/options.js";
import { type RunResult, resultOf } from "../../report/result.js";

/** `agentprdiff check`, as a function. It prints nothing. */
export async function check(options: CheckOptions = {}): Promise<RunResult> {
  checkCheckOptions(options);
  const [{ runCheck }] = await Promise.all([import("../../engine/baselines/check.js"), loadConfig()]);
  const settled = withDefaults(options);
  return resultOf(await runCheck("check", settled), settled.root);
}
