// An older baseline saw only some of the calls that a trace has today. The others are unknown to it, not new.
import { type Baseline, missedCalls, wasUnseen } from "../core/baseline.js";
import type { LlmCall, ToolCall, Trace } from "../core/trace.js";

/** Returns a baseline's trace and a trial's, each with only the calls that the baseline could have seen. */
export function withoutUnseenCalls(baseline: Baseline, current: Trace): [Trace, Trace] {
  if (!missedCalls(baseline, current)) return [baseline.trace, current];
  // The agent may have recorded such calls by hand, in other words than the wire's, so their models go from both sides.
  const unseen = current.llm_calls.filter((call) => wasUnseen(baseline, call));
  const models = new Set(unseen.flatMap((call) => [call.model, call.response_model]));
  const isSeen = ({ model }: LlmCall): boolean => !models.has(model);
  // A hosted call may have been recorded by hand too, or by the tool that a trace was imported from.
  const named = new Set(baseline.trace.tool_calls.map(({ name }) => name));
  const isSeenTool = ({ hosted, inferred, name }: ToolCall): boolean =>
    hosted ? named.has(name) : !(inferred && unseen.length > 0);
  return [only(baseline.trace, isSeen, () => true), only(current, isSeen, isSeenTool)];
}

function only(trace: Trace, isSeen: (call: LlmCall) => boolean, isSeenTool: (call: ToolCall) => boolean): Trace {
  const [models, tools] = [trace.llm_calls.map(isSeen), trace.tool_calls.map(isSeenTool)];
  const keptOf = (kept: boolean[], count: number): number => kept.slice(0, count).filter(Boolean).length;
  const renumbered = (call: ToolCall): ToolCall => {
    const earlier = keptOf(models, (call.llm_call ?? -1) + 1);
    return { ...call, llm_call: earlier > 0 ? earlier - 1 : undefined };
  };
  const plain = <Call extends { namespace?: string }>(call: Call): Call => ({ ...call, namespace: undefined });
  return {
    ...trace,
    llm_calls: trace.llm_calls.filter(isSeen).map((call) => ({ ...call, tool_calls: call.tool_calls.map(plain) })),
    tool_calls: trace.tool_calls.filter(isSeenTool).map(renumbered).map(plain),
    turns: trace.turns?.map((turn) => ({
      ...turn,
      llm_calls: keptOf(models, turn.llm_calls),
      tool_calls: keptOf(tools, turn.tool_calls),
    })),
  };
}
