// Lists the actions of a trace that count as writes, field by field.
import { toolOfRequest } from "../core/timeline.js";
import { fullToolName, type HttpCall, type ToolCall, type Trace } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";
import { canonicalJson, type Json } from "../platform/json.js";
import { leavesOf } from "./asks.js";
import { endpointOf, requestName, requestParts } from "./requests.js";

export interface Write {
  /** What reports call it. */
  name: string;
  fields: Map<string, Json>;
  /** The index of the model call that it followed. */
  turn: number;
  /** Its list and index, as in `tool 2` or `http 0`. */
  step?: string;
}

/** The key of a write is its tool, endpoint or file, and from the second of its kind on also its number. */
export type Writes = Map<string, Write>;

export interface ReadRules {
  isReadTool(call: ToolCall, sent: readonly HttpCall[]): boolean;
  isReadRequest(call: HttpCall): boolean;
}

export function isFreeText(value: Json | undefined): boolean {
  return typeof value === "string" && /\s/.test(value);
}

function callsWithRequests(trace: Trace): [ToolCall, HttpCall[]][] {
  const sent = groupBy(trace.http_calls ?? [], (call) => toolOfRequest(call, trace));
  return trace.tool_calls.map((call, at) => [call, sent.get(at) ?? []]);
}

/**
 * Works out which actions only read, from whole traces of one case. `listed` is the suite's `reads`. A tool that sends
 * nothing is a write, since it may act on files. It stays one if it did so in `trusted`, whatever it sends in the others.
 */
export function readRulesOf(trusted: readonly Trace[], others: readonly Trace[], listed: readonly string[]): ReadRules {
  const byName = (traces: readonly Trace[]): Map<string, [ToolCall, HttpCall[]][]> =>
    groupBy(traces.flatMap(callsWithRequests), ([call]) => call.name);
  const known = byName(trusted.filter(({ http_calls }) => http_calls !== undefined));
  const kinds = new Map<string, "read" | "write" | "by request">();
  for (const [name, all] of byName([...trusted, ...others])) {
    const calls = known.get(name) ?? all;
    const sent = calls.flatMap(([, requests]) => requests);
    const isMcp = calls.some(([call]) => call.server !== undefined);
    if (listed.includes(name) || calls.every(([call]) => call.read)) kinds.set(name, "read");
    else if (isMcp || !sent.some(({ read }) => read)) kinds.set(name, "write");
    // A cache may spare a call of such a tool its request.
    else kinds.set(name, sent.every(({ read }) => read) ? "read" : "by request");
  }
  return {
    isReadTool: ({ name }, sent) =>
      kinds.get(name) === "read" ||
      (kinds.get(name) === "by request" && sent.length > 0 && sent.every(({ read }) => read)),
    isReadRequest: ({ read }) => read === true,
  };
}

/** The writes of a comparable trace. A coding agent's are the files that it changed, since its commands always vary. */
export function writesOf(trace: Trace, rules: ReadRules): Writes {
  const all = trace.coding ? changedFiles(trace) : [...toolWrites(trace, rules), ...requestWrites(trace, rules)];
  const writes: Writes = new Map();
  for (const [kind, alike] of groupBy(all, ([kind]) => kind)) {
    // Those of one turn may be sent in any order, so they are sorted by what isn't wording.
    const sorted = alike
      .map(([, write]) => ({
        write,
        firm: canonicalJson([...write.fields].filter(([, one]) => !isFreeText(one)).sort()),
      }))
      .sort((a, b) => a.write.turn - b.write.turn || Number(a.firm > b.firm) - Number(a.firm < b.firm));
    for (const [at, { write }] of sorted.entries()) writes.set(at === 0 ? kind : `${kind} #${at + 1}`, write);
  }
  return writes;
}

function toolWrites(trace: Trace, rules: ReadRules): [string, Write][] {
  return callsWithRequests(trace).flatMap(([call, sent], at): [string, Write][] => {
    if (rules.isReadTool(call, sent)) return [];
    const name = fullToolName(call);
    const fields = leavesOf(call.arguments, "body", leavesOf(call.server, "server"));
    return [[name, { name, fields, turn: call.llm_call ?? -1, step: `tool ${at}` }]];
  });
}

function requestWrites({ http_calls = [] }: Trace, rules: ReadRules): [string, Write][] {
  return http_calls.flatMap((call, at): [string, Write][] => {
    if (rules.isReadRequest(call)) return [];
    const fields = leavesOf(requestParts(call));
    return [[endpointOf(call), { name: requestName(call), fields, turn: call.llm_call ?? -1, step: `http ${at}` }]];
  });
}

function changedFiles({ coding }: Trace): [string, Write][] {
  // An ignored item is null.
  return (coding?.changes ?? []).flatMap((change): [string, Write][] => {
    const name = `the file ${change?.path}`;
    return change?.path ? [[name, { name, fields: leavesOf(change.status, "status"), turn: 0 }]] : [];
  });
}

/** Finds two kinds of write that came in different turns, and now come the other way round. */
export function swappedKinds(before: Writes, after: Writes): [string, string] | undefined {
  const firsts = [...before].flatMap(([key, { turn }]) =>
    / #\d+$/.test(key) || !after.has(key) ? [] : { key, was: turn, is: (after.get(key) as Write).turn },
  );
  for (const one of firsts) {
    const other = firsts.find(({ was, is }) => one.was > was && one.is < is);
    if (other) return [one.key, other.key];
  }
  return undefined;
}
