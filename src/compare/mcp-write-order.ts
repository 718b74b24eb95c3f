// A trace lists its MCP writes apart from its requests. This compares the order of all of them together.
import type { HttpCall, ToolCall, Trace } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";
import { withoutIgnored } from "../redact/field-paths.js";
import { mcpRequestOf } from "./mcp-calls.js";
import { endpointOf, sentKey } from "./requests.js";
import { reorderedWrites } from "./write-order.js";

type Write = { at: number; call: HttpCall; list: "tool_calls" | "http_calls"; index: number };

/** The mark is never stored. It goes from the newer trace of a comparison into its comparable form. */
export function movedMark(call: ToolCall | HttpCall | undefined): { moved: true } | undefined {
  return call && "moved" in call ? { moved: true } : undefined;
}

/** Marks the writes of `after` that overtook another, or no longer wait for it, where MCP writes are among them. */
export function withMovedWrites(before: Trace, after: Trace, ignore: readonly string[]): Trace {
  if (![before, after].every((trace) => trace.tool_calls?.some((call) => call?.write_order !== undefined)))
    return after;
  const partners = pairWrites(writesOf(withoutIgnored(before, ignore)), writesOf(withoutIgnored(after, ignore)));
  // Outside parallel work, the code alone decides the order, also across tools and model turns.
  const anywhere = (one: Write): Write =>
    one.call.branch ? one : { ...one, call: { ...one.call, llm_call: undefined, parent: undefined } };
  const across = new Map([...partners].map(([is, was]) => [anywhere(is), anywhere(was)]));
  const moved = [partners, across].flatMap((pairs) => reorderedWrites(pairs, endpointOf));
  if (moved.length === 0) return after;
  const places = new Set(moved.map(({ list, index }) => `${list} ${index}`));
  const marked = <Call>(list: Write["list"], calls: Call[]): Call[] =>
    calls.map((call, index) => (places.has(`${list} ${index}`) ? { ...call, moved: true } : call));
  const http_calls = after.http_calls && marked("http_calls", after.http_calls);
  return { ...after, tool_calls: marked("tool_calls", after.tool_calls), http_calls };
}

/** An ignored list is missing, and an ignored item is null. */
function writesOf({ tool_calls = [], http_calls = [] }: Trace): Write[] {
  const ofTools = tool_calls.flatMap((tool, index): Write[] => {
    if (tool?.write_order === undefined || !tool.server) return [];
    const { write_order: at, llm_call, parent, branch, waited } = tool;
    const place = { llm_call, parent, branch, waited };
    return mcpRequestOf(tool).map((call) => ({ at, call: { ...call, ...place }, list: "tool_calls", index }));
  });
  const ofRequests = http_calls.flatMap((call, index): Write[] =>
    call?.write_order === undefined || !call.url ? [] : [{ at: call.write_order, call, list: "http_calls", index }],
  );
  return [...ofTools, ...ofRequests].sort((a, b) => a.at - b.at);
}

function pairWrites(old: Write[], now: Write[]): Map<Write, Write> {
  const partners = new Map<Write, Write>();
  for (const keyOf of [sentKey, endpointOf]) {
    const taken = new Set(partners.values());
    const waiting = groupBy(old.filter((one) => !taken.has(one)).reverse(), ({ call }) => keyOf(call));
    for (const one of now) {
      const partner = partners.has(one) ? undefined : waiting.get(keyOf(one.call))?.pop();
      if (partner) partners.set(one, partner);
    }
  }
  return partners;
}
