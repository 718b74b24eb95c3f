import { markFailures, type ToolFailure, toolCallsCarriedBy } from "../../core/tool-calls.js";
import type { LlmCall, ToolCall } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { isObject, type Json, jsonEqual } from "../../platform/json.js";
import { rounded, withDigitsFrom } from "../../platform/long-numbers.js";
import { mergeMcpCalls } from "./mcp-calls.js";
import type { ListedTool, ModelStep, Step, ToolStep } from "./step.js";

export function isSameCall(left: { name: string; arguments?: Json }, right: ToolCall): boolean {
  return left.name === right.name && jsonEqual(rounded(left.arguments), rounded(right.arguments));
}

/** Lists the tool calls that models asked for, in their order, merged with those seen running. */
export function listTools(steps: readonly Step[], models: ModelStep[], failures: readonly ToolFailure[]): ListedTool[] {
  const ran: (ListedTool & { ran: ToolStep })[] = [];
  let last = -1;
  for (const step of steps) {
    if (step.kind === "llm") last++;
    if (step.kind !== "tool") continue;
    const call = Object.assign({}, step.call);
    if (step.follows) call.llm_call = models.indexOf(step.follows);
    else if (last >= 0) call.llm_call ??= last;
    ran.push({ call, ran: step });
  }
  const own = ran.filter(({ call }) => call.server === undefined);
  /** Lists the calls that ran and are part of no other. */
  const standingAlone = (unasked: ListedTool[], asked: ListedTool[]): ListedTool[] => {
    if (own.length === ran.length) return unasked;
    const sent = ran.filter(({ call }) => call.server !== undefined);
    const alone = new Set([...unasked, ...mergeMcpCalls(sent, [...asked, ...unasked])]);
    return ran.filter((tool) => alone.has(tool));
  };
  if (!models.some((step) => step.isOnWire))
    return inAskedOrder(
      standingAlone(own, []),
      models.map(({ call }) => call),
      ({ call }) => call,
    );

  const onWire = models.map(({ call, isOnWire }) => (isOnWire ? call : { ...call, tool_calls: [] }));
  const calls = toolCallsCarriedBy(onWire);
  markFailures(calls, onWire, failures);
  const places = models.flatMap((by) => (by.isOnWire ? by.call.tool_calls.map((_, at) => ({ by, at })) : []));
  const asked = calls.map((call, at): ListedTool => ({ call, asked: places[at] }));
  const byName = groupBy(asked, ({ call }) => call.name);
  const claim = ({ call, ran: step }: (typeof ran)[number], needsSameArguments: boolean): boolean => {
    const unclaimed: ListedTool[] = byName.get(call.name) ?? [];
    const fitting = unclaimed.filter(
      (tool) => (tool.asked?.by.clock ?? 0) < step.clock && (!needsSameArguments || isSameCall(tool.call, call)),
    );
    const nearest = fitting.findLast((tool) => (tool.call.llm_call ?? 0) <= (call.llm_call ?? -1)) ?? fitting[0];
    const match = fitting.find((tool) => tool.call.llm_call === nearest?.call.llm_call);
    if (!match) return false;
    unclaimed.splice(unclaimed.indexOf(match), 1);
    match.ran = step;
    const hasOwnArguments = isObject(call.arguments) && Object.keys(call.arguments).length > 0;
    // An SDK rounds a long number before the tool gets it.
    if (hasOwnArguments && !match.call.invalid_arguments)
      match.call.arguments = withDigitsFrom(match.call.arguments, call.arguments);
    Object.assign(match.call, { result: call.result ?? match.call.result, latency_ms: call.latency_ms });
    match.call.error = call.error ?? match.call.error;
    return true;
  };
  const unasked = own.filter((tool) => !claim(tool, true)).filter((tool) => !claim(tool, false));
  for (const tool of asked)
    if (!tool.ran && (tool.asked?.by.call.api || tool.asked?.by.call.client)) tool.call.inferred = true;
  // A provider makes its own calls before its answer ends, and so before the agent's.
  const hosted = models.flatMap((host, llm_call) =>
    (host.call.hosted_calls ?? []).map((call): ListedTool => ({ call: { ...call, llm_call }, host })),
  );
  return [...hosted, ...asked, ...standingAlone(unasked, asked)].sort(
    (a, b) => (a.call.llm_call ?? -1) - (b.call.llm_call ?? -1),
  );
}

/** Tools that one model call asked for may finish in any order, and the trace keeps the order that the model gave. */
export function inAskedOrder<Tool>(
  tools: Tool[],
  models: readonly LlmCall[],
  callOf: (tool: Tool) => ToolCall,
): Tool[] {
  if (!models.some((call) => call.tool_calls.length > 1)) return tools;
  const asker = (tool: Tool): number => callOf(tool).llm_call ?? -1;
  const rank = (tool: Tool): number =>
    models[asker(tool)]?.tool_calls.findIndex((asked) => isSameCall(asked, callOf(tool))) ?? -1;
  const slots = tools.flatMap((tool, at) => (rank(tool) < 0 ? [] : [at]));
  const sorted = slots.map((at) => tools[at] as Tool).sort((a, b) => asker(a) - asker(b) || rank(a) - rank(b));
  for (const [place, at] of slots.entries()) tools[at] = sorted[place] as Tool;
  return tools;
}
