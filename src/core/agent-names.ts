import type { Trace } from "./trace.js";

/** The agents that a trace names. A trace that names none doesn't say who made its steps. */
export function agentsOf({ llm_calls, tool_calls, spans = [] }: Trace): string[] {
  return [...new Set([...spans, ...llm_calls, ...tool_calls].flatMap(({ agent }) => agent ?? []))];
}

/** The agent `trip/flights` is within `trip`, `flights` and `trip/flights`. */
export function isWithinAgent(agent: string | undefined, name: string): boolean {
  return agent !== undefined && `/${agent}/`.includes(`/${name}/`);
}

/** The agent of each tool call, or empty text for a call that has none. It is undefined if no call has one. */
export function toolAgentsOf({ tool_calls: calls }: Trace): string[] | undefined {
  return calls.some(({ agent }) => agent !== undefined) ? calls.map(({ agent = "" }) => agent) : undefined;
}
