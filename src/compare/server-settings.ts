import type { ServerSettings, ToolCall, Trace } from "../core/trace.js";

/** A part is compared only if both traces know it, since a machine may lack a variable. What the code spells out always is. */
interface Part {
  key: string;
  text: string;
  isInCode: boolean;
}

/** Local servers that differ only in their port are numbered as they connect. Their settings tell them apart better. */
export function withoutServerNumber(server: string | undefined): string | undefined {
  return server?.replace(/(?<=^(?:localhost|127\.0\.0\.1)\/.*)\/\d+$/, "");
}

/** Adds to each MCP call's `server` what tells it from another at the same address, as in `shop (SHOP_ENV=staging)`. */
export function withServerSettings(before: Trace, after: Trace): [Trace, Trace] {
  if (!before.tool_calls?.some((call) => call?.server_settings)) return [before, after];
  const [was, is] = [knownIn(before), knownIn(after)];
  const labelled = (call: ToolCall): ToolCall => {
    const server = withoutServerNumber(call?.server);
    const sides = [was.get(server), is.get(server)];
    if (!call?.server_settings || sides.includes(undefined)) return call;
    const shown = partsOf(call.server_settings).filter(({ key }) => {
      const known = sides.map((parts = []) => parts.filter((part) => part.key === key));
      if (known.every(({ length }) => length > 0)) return new Set(known.flat().map(({ text }) => text)).size > 1;
      return known.flat().some(({ isInCode }) => isInCode);
    });
    return shown.length > 0 ? { ...call, server: `${server} (${shown.map(({ text }) => text).join(", ")})` } : call;
  };
  return [before, after].map((trace) => ({ ...trace, tool_calls: trace.tool_calls?.map(labelled) })) as [Trace, Trace];
}

/** A server has no entry if a call to it doesn't say its settings, as one from a replayed tool doesn't. */
function knownIn({ tool_calls = [] }: Trace): Map<string | undefined, Part[] | undefined> {
  const known = new Map<string | undefined, Part[] | undefined>();
  for (const call of tool_calls) {
    const server = withoutServerNumber(call?.server);
    const earlier = known.has(server) ? known.get(server) : [];
    known.set(server, earlier && call?.server_settings && [...earlier, ...partsOf(call.server_settings)]);
  }
  return known;
}

function partsOf(settings: ServerSettings): Part[] {
  return Object.entries(settings)
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .flatMap(([name, { value, from }]) => [
      ...(value ? [{ key: name, text: `${name}=${value}`, isInCode: from === undefined }] : []),
      ...(from ? [{ key: `${name} from`, text: `${name}=$${from}`, isInCode: false }] : []),
    ]);
}
