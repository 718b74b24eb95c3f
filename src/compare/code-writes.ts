// Finds the writes that differ although the model asked for the same. No sampling noise explains those.
import type { Baseline } from "../core/baseline.js";
import { connectionsHidingModelCalls } from "../core/timeline.js";
import type { HttpCall, Trace } from "../core/trace.js";
import { type Json, jsonEqual } from "../platform/json.js";
import { type Ask, Asks, areAllAmong, givenValues, leavesOf } from "./asks.js";
import { comparablePair } from "./behaviour.js";
import type { ValueChange } from "./diff-types.js";
import { describeRequestChange } from "./diff-wording.js";
import { isMcpWrite, mcpRequestOf, withMcpWrites } from "./mcp-calls.js";
import { movedMark } from "./mcp-write-order.js";
import { areSameRequests, endpointOf, pairRequests, requestName, requestParts, sentKey } from "./requests.js";
import { isSameTrace } from "./same-trace.js";

/** A shorter text may stand inside another by chance. */
const MIN_QUOTED = 4;
/** A longer value may be the model's wording in an encoded form. */
const MAX_PLAIN = 60;

interface WriteChange {
  request: HttpCall;
  change: ValueChange | "added" | "removed" | "moved";
  /** The change may have been worked out from something else that differs, as a length is from a text. */
  mayBeDerived: boolean;
}

interface Side {
  requests: HttpCall[];
  asks: Asks;
  /** The values that only this side was given, each with the first turn that could use it. */
  own: [text: string, turn: number][];
}

/** The first write that the code changed beyond the baseline's noise, such as `POST …/refunds: amount 70.5 → 7050`. */
export function writeChangedByCode(baseline: Baseline, trace: Trace, ignore: readonly string[]): string | undefined {
  const { varied = [], writes } = baseline.noise ?? {};
  if (varied.includes("requests") && !writes) return undefined;
  const found = writeChanges(baseline, trace, ignore).find(
    (one) => !one.mayBeDerived && !writes?.includes(noiseKey(one)),
  );
  return found && describeRequestChange(requestName(found.request), found.change);
}

/** What differed between the writes of one `record` although the model asked for the same. */
export function variedWrites(typical: Trace, others: readonly Trace[], ignore: readonly string[]): string[] {
  const baseline: Baseline = { trace: typical, format_version: null, verdicts: [], judgements: [], unknown: {} };
  return [...new Set(others.flatMap((other) => writeChanges(baseline, other, ignore).map(noiseKey)))].sort();
}

/** `POST pay.example.com/refunds body.nonce`, or the request alone where it came and went. Ids and indexes are `*`. */
function noiseKey({ request, change }: WriteChange): string {
  if (change === "moved") return "the order of writes";
  const name = endpointOf(request);
  return typeof change === "string" ? name : `${name} ${change.path.replace(/\.\d+(?=\.|$)/g, ".*")}`;
}

function writeChanges(baseline: Baseline, trace: Trace, ignore: readonly string[]): WriteChange[] {
  const traces = [baseline.trace, trace];
  const hasWrites = traces.some((one) => one.http_calls?.some(({ read }) => !read) || one.tool_calls.some(isMcpWrite));
  const isUnfit = (one: Trace): boolean =>
    one.error !== null || one.coding !== undefined || connectionsHidingModelCalls(one).length > 0;
  if (!hasWrites || traces.some(isUnfit) || isSameTrace(baseline.trace, trace)) return [];
  const compared = comparablePair(baseline, trace, ignore);
  const [before, after] = [withMcpWrites(compared[0], baseline.trace), withMcpWrites(compared[1], trace)];
  if (!jsonEqual(before.input, after.input) && !before.simulated_user) return [];
  const pairs = pairRequests(before, after);
  const marked = [
    ...after.tool_calls.filter(movedMark).flatMap(mcpRequestOf),
    ...(after.http_calls?.filter(movedMark) ?? []),
  ];
  if (areSameRequests(before, after) && !pairs.some(({ moved }) => moved) && marked.length === 0) return [];

  // An ignored value still accounts for a field that carries it.
  const whole = ignore.length > 0 ? comparablePair(baseline, trace, []) : [before, after];
  const given = whole.map(givenValues) as [Map<string, number>, Map<string, number>];
  const [old, now] = [sideOf(before, given[0], given[1]), sideOf(after, given[1], given[0])];
  const changes = pairs.flatMap((pair): WriteChange[] => {
    const [was, is] = [old.requests[pair.before ?? -1], now.requests[pair.after ?? -1]];
    if (was && is) {
      const isRead = is.read && (was.read || requestName(was) === requestName(is));
      if (isRead) return [];
      if (sentKey(was) !== sentKey(is)) return fieldChanges(was, is, old, now);
      // Timing decides which model call a request follows, if it ran beside one or came from another process.
      const isTimed = [was, is].some(
        ({ by_arrival, branch }) => by_arrival || (branch && was.llm_call !== is.llm_call),
      );
      return pair.moved && !isTimed && areAskedInOrder(old, now)
        ? [{ request: was, change: "moved", mayBeDerived: false }]
        : [];
    }
    const request = (was ?? is) as HttpCall;
    const isCodes = !request.read && (was ? isAskedOnBoth(request, old, now) : isAskedOnBoth(request, now, old));
    return isCodes ? [{ request, change: was ? "removed" : "added", mayBeDerived: false }] : [];
  });
  const moved = marked.length > 0 && areAskedInOrder(old, now) ? marked : [];
  return [...changes, ...moved.map((request): WriteChange => ({ request, change: "moved", mayBeDerived: false }))];
}

function sideOf(trace: Trace, given: Map<string, number>, other: Map<string, number>): Side {
  return {
    requests: trace.http_calls ?? [],
    asks: new Asks(trace),
    own: [...given].filter(([text]) => !other.has(text)),
  };
}

/** Of the asks that may have led to a request, those whose values it carries, or else all of them. */
function asksBehind(request: HttpCall, { asks }: Side): Ask[] {
  const candidates = asks.behind(request);
  const sent = new Set(leavesOf(requestParts(request)).values());
  const carried = candidates.filter(({ values }) => [...values.values()].some((value) => sent.has(value)));
  return carried.length > 0 ? candidates.filter((ask) => ask.name === "" || carried.includes(ask)) : candidates;
}

/** Whether the side that lacks a write asked for it too, and for every tool call that came before it. */
function isAskedOnBoth(request: HttpCall, side: Side, other: Side): boolean {
  const behind = asksBehind(request, side);
  const earlier = side.asks.all.filter(
    (ask) => ask.name !== "" && (ask.turn < (behind[0]?.turn ?? -1) || behind.some((one) => isTwin(one, ask))),
  );
  return areAllAmong([...new Set([...behind, ...earlier])], other.asks.all, "gist");
}

/** Whether the models asked for the same tool calls in the same turns and order, so that another order is the code's. */
function areAskedInOrder(...sides: [Side, Side]): boolean {
  const [was, is] = sides.map(({ asks }) => asks.all.map(({ turn, name, gist }) => [turn, name && gist]));
  return jsonEqual(was, is);
}

/** A model that asks for the same thing once more has asked for something else than before. */
function isTwin(one: Ask, other: Ask): boolean {
  return one.turn === other.turn && one.gist === other.gist;
}

function fieldChanges(was: HttpCall, is: HttpCall, old: Side, now: Side): WriteChange[] {
  const [asked, askedNow] = [asksBehind(was, old), now.asks.behind(is)];
  if (!areAllAmong(asked, askedNow, "gist")) return [];
  const [left, right] = [leavesOf(requestParts(was)), leavesOf(requestParts(is))];
  const changes = [...new Set([...left.keys(), ...right.keys()])]
    .map((path): ValueChange => ({ path, before: left.get(path), after: right.get(path) }))
    // An empty object or list is a leaf only while it has no members, which are then the change.
    .filter(({ before, after }) => !jsonEqual(before, after) && ![before, after].every(isNothing));

  const [oldValues, newValues] = [valuesBefore(was, old), valuesBefore(is, now)];
  const uncarried = changes.filter(({ before, after }) => !carries(before, oldValues) || !carries(after, newValues));
  const isUpstreamSame = oldValues.length + newValues.length === 0;
  const isOpenEnded =
    !areAllAmong(asked, askedNow, "key") ||
    asked.every(({ values }) => values.size === 0) ||
    uncarried.length < changes.length;
  const steady = asked.flatMap(({ values }) =>
    [...values].filter(([path, value]) => askedNow.some((ask) => ask.values.get(path) === value)),
  );
  return uncarried.map((change) => {
    const isLong = [change.before, change.after].some((value) => String(value).length > MAX_PLAIN);
    const isFirm = isUpstreamSame || isTiedTo(steady, change) || isRedirected(change, [...oldValues, ...newValues]);
    return { request: was, change, mayBeDerived: !isFirm && (isOpenEnded || isLong) };
  });
}

function isNothing(value: Json | undefined): boolean {
  return value === undefined || (typeof value === "object" && value !== null);
}

function valuesBefore({ llm_call = -1 }: HttpCall, { own }: Side): string[] {
  return own.flatMap(([text, turn]) => (turn <= llm_call ? text : []));
}

/** Whether a field is one of these values, quotes one, or is a part of one. A missing field needs no source. */
function carries(field: Json | undefined, values: readonly string[]): boolean {
  if (isNothing(field)) return true;
  const text = String(field);
  const quotes = (outer: string, inner: string): boolean => inner.length >= MIN_QUOTED && outer.includes(inner);
  return values.some(
    (value) => value === text || (typeof field === "string" && (quotes(text, value) || quotes(value, text))),
  );
}

/** Whether a field has the name or the value of an argument that did not change. */
function isTiedTo(steady: readonly [string, Json][], { path, before, after }: ValueChange): boolean {
  const nameOf = (dotted: string): string | undefined => dotted.split(".").findLast((key) => !/^\d+$/.test(key));
  return steady.some(([own, value]) => nameOf(own) === nameOf(path) || value === before || value === after);
}

/** Whether the request goes elsewhere, in a way that no value which differs has a word of. */
function isRedirected({ path, before, after }: ValueChange, values: readonly string[]): boolean {
  if (path !== "address")
    return path === "method" || /^query\.(?:server|x-amz-target|soapaction|x-http-method-override)$/.test(path);
  const [old, now] = [before, after].map((url) =>
    String(url)
      .toLowerCase()
      .split(/[^\p{L}\d]+/u),
  ) as [string[], string[]];
  const words = [...old.filter((word) => !now.includes(word)), ...now.filter((word) => !old.includes(word))];
  return !words.some((word) => values.some((value) => value.toLowerCase().includes(word)));
}
