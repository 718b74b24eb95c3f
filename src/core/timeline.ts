// Puts the steps of a trace in the order that reports show them.
import { groupBy } from "../platform/group-by.js";
import type { HttpCall, LlmCall, ToolCall, Trace } from "./trace.js";

/** The index of the tool call under which a request was made, through any spans between them. */
export function toolOfRequest(call: HttpCall, trace: Pick<Trace, "tool_calls" | "spans">): number | undefined {
  let { parent } = call;
  // The count ends a circle of parents, which only a damaged file has.
  for (let left = trace.spans?.length ?? 0; left > 0 && parent?.startsWith("spans."); left--)
    parent = trace.spans?.[Number(parent.slice("spans.".length))]?.parent;
  const index = parent?.startsWith("tool_calls.") ? Number(parent.slice("tool_calls.".length)) : -1;
  return trace.tool_calls[index] ? index : undefined;
}

/** Where no model call was seen, the WebSocket and HTTP/2 connections over which some may have been made. */
export function connectionsHidingModelCalls({ llm_calls, http_calls = [] }: Trace): HttpCall[] {
  return llm_calls.length > 0 ? [] : http_calls.filter(({ unreadable, url }) => unreadable && /^(wss?|h2):/.test(url));
}

/** The turn of a conversation in which a call was made, from 0. The last turn has all the rest, since a crash leaves it uncounted. */
export function turnOf({ turns = [] }: Pick<Trace, "turns">, kind: "llm" | "tool", index: number): number {
  const at = turns.findIndex((turn) => index < turn?.[`${kind}_calls`]);
  return at < 0 ? Math.max(0, turns.length - 1) : at;
}

type CallStep = { kind: "llm"; index: number; call: LlmCall } | { kind: "tool"; index: number; call: ToolCall };
/** `tool` is the index of the tool call that made the request, where that is known. */
export type Step = CallStep | { kind: "http"; index: number; call: HttpCall; tool: number | undefined };

/** Every step in the order it happened. A request follows its tool, or else ends the model turn that it was made in. */
export function timeline(trace: Pick<Trace, "llm_calls" | "tool_calls" | "http_calls" | "spans">): Step[] {
  const calls = callTimeline(trace);
  if (!trace.http_calls?.length) return calls;
  const requests = groupBy(
    trace.http_calls.map((call, index) => ({ kind: "http" as const, index, call, tool: toolOfRequest(call, trace) })),
    ({ call, tool }) =>
      tool === undefined ? `llm ${Math.min((call.llm_call ?? -1) + 1, trace.llm_calls.length)}` : `tool ${tool}`,
  );
  const steps = calls.flatMap((step): Step[] => {
    const beside = requests.get(`${step.kind} ${step.index}`) ?? [];
    return step.kind === "llm" ? [...beside, step] : [step, ...beside];
  });
  return steps.concat(requests.get(`llm ${trace.llm_calls.length}`) ?? []);
}

/** Model and tool calls in the order they happened. Reports number steps by their place here, from 1. */
export function callTimeline(trace: Pick<Trace, "llm_calls" | "tool_calls">): CallStep[] {
  const steps: CallStep[] = [];
  let placed = 0;
  const placeModelCallsThrough = (last: number): void => {
    for (; placed <= last && placed < trace.llm_calls.length; placed++) {
      steps.push({ kind: "llm", index: placed, call: trace.llm_calls[placed] as LlmCall });
    }
  };
  // Some traces don't say which model call a tool followed. Their last model call is usually the answer.
  const isOrdered = trace.tool_calls.some((call) => call.llm_call !== undefined);
  trace.tool_calls.forEach((call, index) => {
    placeModelCallsThrough(call.llm_call ?? (isOrdered ? -1 : Math.min(index, trace.llm_calls.length - 2)));
    steps.push({ kind: "tool", index, call });
  });
  placeModelCallsThrough(trace.llm_calls.length);
  return steps;
}
