import { loadConfig, withDefaults } from "../../engine/config.js";
import { checkRecordOptions } from "../../engine/option-checks.js";
import type { RecordOptions } from "../../engine/options.js";
import { type RunResult, resultOf } from "../../report/result.js";

/** `agentprdiff record`, as a function. It prints nothing. */
export async function record(options: RecordOptions = {}): Promise<RunResult> {
  checkRecordOptions(options);
  const [{ runRecord }] = await Promise.all([import("../../engine/baselines/record.js"), loadConfig()]);
  const settled = withDefaults(options);
  return resultOf(await runRecord(settled), settled.root);
}
