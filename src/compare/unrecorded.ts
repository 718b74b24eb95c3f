import { type Baseline, lacks } from "../core/baseline.js";
import { type LlmCall, type Message, type ToolCall, type Trace, UNKNOWN_MODEL } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";

/**
 * Makes two comparable traces agree wherever the baseline's file says nothing, so that what is unknown never counts as
 * changed. `raw` is the trace that `after` was made from.
 */
export function withoutUnrecorded(baseline: Baseline, before: Trace, after: Trace, raw: Trace): [Trace, Trace] {
  const isUnknown = (value: unknown): boolean => value === null && lacks(baseline, "null_values");
  const earlyTurns = (lacks(baseline, "history_calls") && before.turns) || [];
  const history = earlyTurns.findLastIndex((turn) => turn.llm_calls + turn.tool_calls === 0);
  const skipped = after.turns?.[history] ?? { llm_calls: 0, tool_calls: 0 };

  const knownOfModelCall = (call: LlmCall, at: number): LlmCall => {
    const known = lacks(baseline, "request_details")
      ? withoutRequestDetails(call, before.llm_calls[at], raw.llm_calls[at + skipped.llm_calls]?.response_model)
      : call;
    return lacks(baseline, `reply_${at}`) ? { ...known, output_text: "", tool_calls: [] } : known;
  };
  const knownOfToolCall = (call: ToolCall, at: number): ToolCall => {
    const old = before.tool_calls[at]?.name === call.name ? before.tool_calls[at] : undefined;
    const index = lacks(baseline, "step_order") ? undefined : call.llm_call;
    return {
      ...call,
      ...(isUnknown(old?.result) && { result: null }),
      ...(lacks(baseline, "tool_errors") &&
        old?.error === null &&
        jsonEqual(old.result, call.result) && { error: null }),
      ...(lacks(baseline, "empty_arguments") && jsonEqual(old?.arguments, {}) && { arguments: {} }),
      llm_call: index === undefined ? undefined : index - skipped.llm_calls,
    };
  };
  const known: Trace = {
    ...after,
    input: lacks(baseline, "input") ? null : after.input,
    output: lacks(baseline, "output") ? null : after.output,
    turns: after.turns?.map((turn, at) => {
      const { input, output } = before.turns?.[at] ?? {};
      return { ...turn, ...(isUnknown(input) && { input: null }), ...(isUnknown(output) && { output: null }) };
    }),
    llm_calls: lacks(baseline, "llm_calls") ? [] : after.llm_calls.slice(skipped.llm_calls).map(knownOfModelCall),
    tool_calls: lacks(baseline, "tool_calls") ? [] : after.tool_calls.slice(skipped.tool_calls).map(knownOfToolCall),
  };
  if (!lacks(baseline, "coding")) return [before, known];
  const coding = after.coding && baseline.coding_summary && { ...after.coding, ...baseline.coding_summary };
  return [
    { ...before, coding },
    { ...known, coding: coding && after.coding },
  ];
}

/** Most formats have no mark for a tool's result that is an error. */
function withKnownErrors(prompt: Message[], old: Message[]): Message[] {
  if (!prompt.some(({ is_error }) => is_error) || old.some(({ is_error }) => is_error)) return prompt;
  return prompt.map((said) => (said.is_error ? { ...said, is_error: undefined } : said));
}

function withoutRequestDetails(call: LlmCall, old: LlmCall | undefined, answeredBy: string | undefined): LlmCall {
  const known = { ...call, parameters: undefined, tools: undefined, provider_tools: undefined };
  if (!old) return known;
  // Some formats have only the version that answered, and some put the vendor before the name.
  const isSameModel = [UNKNOWN_MODEL, answeredBy].includes(old.model) || old.model.endsWith(`/${call.model}`);
  return {
    ...known,
    provider: old.provider,
    input_messages: withKnownErrors(call.input_messages, old.input_messages),
    ...(isSameModel && { model: old.model }),
    ...(old.input_messages.length === 0 && { input_messages: [] }),
  };
}
