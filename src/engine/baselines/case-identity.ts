import type { CaseIdentity } from "../../compare/renames.js";
import { buildTrace } from "../../core/trace.js";
import { toJsonValue } from "../../platform/json.js";
import { maskTrace } from "../../redact/masks.js";
import type { PlannedCase } from "../planned-case.js";

/** Describes a case as its baseline would, for `matchRenames`. */
export function identityOfCase(planned: PlannedCase, credentials: readonly string[]): CaseIdentity {
  const { run, suite, user, graders, isConversation } = planned;
  const name = { suite_name: run.suite_name, case_name: run.case_name };
  const turns = planned.inputs.map((input) => ({
    input: toJsonValue(input),
    output: null,
    llm_calls: 0,
    tool_calls: 0,
  }));
  const blank = buildTrace({ ...name, input: turns[0]?.input, turns: isConversation ? turns : undefined });
  const { trace } = maskTrace(blank, suite.mask ?? [], credentials);
  const inputs = trace.turns?.map(({ input }) => input) ?? [trace.input];
  return { ...name, inputs, user: user?.signature, assertions: graders.map(({ id }) => id) };
}
