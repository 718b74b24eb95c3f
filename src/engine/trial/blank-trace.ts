import type { Masking } from "../../core/mask.js";
import { buildTrace } from "../../core/trace.js";
import { toJsonValue } from "../../platform/json.js";
import { maskTrace } from "../../redact/masks.js";
import type { RunContext } from "../context.js";
import type { PlannedCase } from "../planned-case.js";

/** Masks the trace of a case whose agent never started, which holds only the input. */
export function maskedBlankTrace({ run, inputs, suite }: PlannedCase, context: RunContext): Masking {
  const trace = buildTrace({ suite_name: run.suite_name, case_name: run.case_name, input: toJsonValue(inputs[0]) });
  return maskTrace(trace, suite.mask ?? [], context.credentials());
}
