import { withConfig } from "../../engine/config.js";
import { checkCheckOptions } from "../../engine/option-checks.js";
import type { CheckOptions } from "../../engine/options.js";
import { type RunResult, resultOf } from "../../report/result.js";

/** Does what `agentprdiff check` does, and prints nothing. */
export async function check(options: CheckOptions = {}): Promise<RunResult> {
  checkCheckOptions(options);
  const { checkSuites } = await import("../../engine/baselines/check.js");
  return withConfig(options, async (settled) => resultOf(await checkSuites("check", settled), settled.root), "check");
}
