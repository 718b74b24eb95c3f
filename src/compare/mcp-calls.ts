import { type Baseline, lacks } from "../core/baseline.js";
import type { HttpCall, ToolCall, Trace } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";

/** Returns a trace as it would be if MCP were not seen, where that is how its baseline was recorded. */
export function withoutUnknownMcp(baseline: Baseline, trace: Trace): Trace {
  if (!lacks(baseline, "mcp_calls") || trace.tool_calls.every(({ server }) => server === undefined)) return trace;
  const stored = baseline.trace.tool_calls;
  const seen = trace.tool_calls.map((call, at): ToolCall | undefined => {
    if (call.server === undefined) return call;
    const isTwin = (other: Pick<ToolCall, "name" | "llm_call">): boolean =>
      other.name === call.name && other.llm_call === call.llm_call;
    // An instrumented tool of the same name was seen then too.
    if (stored.some((old) => isTwin(old) && jsonEqual(old.arguments, call.arguments))) return call;
    const asked = trace.llm_calls[call.llm_call ?? -1]?.tool_calls.filter(({ name }) => name === call.name) ?? [];
    const own = asked[trace.tool_calls.slice(0, at).filter(isTwin).length];
    if (own) return { ...call, arguments: own.arguments };
    return asked.length === 0 && stored.some(isTwin) ? call : undefined;
  });
  const turns = trace.turns?.map((turn) => ({
    ...turn,
    tool_calls: seen.slice(0, turn.tool_calls).filter(Boolean).length,
  }));
  return { ...trace, tool_calls: seen.flatMap((call) => (call ? { ...call, server: undefined } : [])), turns };
}

export function isMcpWrite({ server, read }: ToolCall): boolean {
  return server !== undefined && !read;
}

/** An MCP call under the address that patterns know it by. */
export function mcpRequestOf({ name, server, server_tool = name, arguments: args }: ToolCall): HttpCall[] {
  if (server === undefined) return [];
  const url = `mcp://${server.replace(/\/$/, "")}/tools/call/${server_tool}`;
  return [{ method: "POST", url, body: { name: server_tool, arguments: args }, status: null, latency_ms: 0 }];
}

/** Adds the MCP writes of `raw` to its comparable form as requests, so that one rule finds the writes that code changed. */
export function withMcpWrites(compared: Trace, raw: Trace): Trace {
  const names = new Set(raw.tool_calls.filter(isMcpWrite).map(({ name }) => name));
  if (names.size === 0 || !compared.http_calls) return compared;
  const writes = compared.tool_calls.flatMap(({ name, server, arguments: body, llm_call, agent }, at): HttpCall[] => {
    const place = { llm_call, agent, parent: `tool_calls.${at}` };
    return server !== undefined && names.has(name)
      ? [{ method: "MCP", url: `${name}?server=${server}`, body, status: null, latency_ms: 0, ...place }]
      : [];
  });
  return { ...compared, http_calls: [...compared.http_calls, ...writes] };
}
