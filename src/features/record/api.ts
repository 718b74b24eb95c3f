import { withConfig } from "../../engine/config.js";
import { checkRecordOptions } from "../../engine/option-checks.js";
import type { RecordOptions } from "../../engine/options.js";
import { type RunResult, resultOf } from "../../report/result.js";

/** Does what `agentprdiff record` does, and prints nothing. */
export async function record(options: RecordOptions = {}): Promise<RunResult> {
  checkRecordOptions(options);
  const { recordSuites } = await import("../../engine/baselines/record.js");
  return withConfig(options, async (settled) => resultOf(await recordSuites(settled), settled.root), "record");
}
