import { toolOfRequest } from "../core/timeline.js";
import type { HttpCall, Trace } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";
import { canonicalJson, fingerprint, type Json, type JsonObject, jsonEqual } from "../platform/json.js";
import type { AlignedPair } from "./align.js";
import { reorderedWrites } from "./write-order.js";

type WithRequests = Pick<Trace, "http_calls" | "tool_calls" | "spans">;

/** Which case makes a shared request, or opens a pooled connection, depends on which one ran first. */
export function isComparedRequest(call: HttpCall): boolean {
  return !call.shared && !call.unreadable;
}

/** What was sent, without what came of it. */
export function sentKey({ method, url, body }: HttpCall): string {
  return canonicalJson([method, url, body]);
}

/** Stands for all that a comparable trace sent, in any order. */
export function sentFingerprint({ http_calls = [] }: Trace): string {
  return fingerprint(http_calls.map(sentKey).sort());
}

function wholeKey({ method, url, body, status, error }: HttpCall): string {
  return canonicalJson([method, url, body, status, error ?? null]);
}

/** The requests in a form that their order doesn't affect. */
export function requestKeys(calls: readonly HttpCall[]): string[] {
  return calls.map(wholeKey).sort();
}

/** Whether two comparable traces made the same requests, in any order. Unknown requests equal any. */
export function areSameRequests({ http_calls: old }: Trace, { http_calls: now }: Trace): boolean {
  return !old || !now || (old.length === now.length && jsonEqual(requestKeys(old), requestKeys(now)));
}

/** An address without its query. */
function addressOf(url: string): string {
  return url.split("?", 1)[0] as string;
}

/** `POST pay.example.com/refunds`. */
export function requestName({ method, url }: Pick<HttpCall, "method" | "url">): string {
  return `${method} ${addressOf(url).replace(/^https?:\/\//, "")}`;
}

/** A request's name with `*` for each part of its path that may be an id. */
export function endpointOf(request: Pick<HttpCall, "method" | "url">): string {
  return requestName(request).replace(/\/[^/]*/g, (segment) => (/^\/v\d+$|^[^\d@<]*$/.test(segment) ? segment : "/*"));
}

/** What was sent, in the parts that a diff names. A parameter that occurs several times is a list. */
export function requestParts({
  method,
  url,
  body,
}: HttpCall): Record<"method" | "address" | "body", Json> & { query: JsonObject } {
  const address = addressOf(url);
  // The escapes are decoded already, so URLSearchParams would decode them a second time.
  const parameters = url
    .slice(address.length + 1)
    .split("&")
    .filter(Boolean);
  const query = [...groupBy(parameters, (one) => one.split("=", 1)[0] as string)].map(([name, all]) => {
    const values = all.map((one) => one.slice(name.length + 1));
    return [name, values.length > 1 ? values : values[0]];
  });
  return { method, address, query: Object.fromEntries(query), body };
}

function hostOf(url: string): string {
  return /^(?:[^/]*\/\/)?([^/?]*)/.exec(url)?.[1] as string;
}

/**
 * Pairs each request with the one that it most likely was before, in the order of the newer list, and then lists those
 * that are gone. A request is `moved` if it overtook one of another model turn, or is a write that overtook its neighbour
 * or no longer waits for it.
 */
export function pairRequests(before: WithRequests, after: WithRequests): AlignedPair[] {
  if (!before.http_calls || !after.http_calls) return [];
  const [old, now] = [before, after].map((trace) =>
    (trace.http_calls as HttpCall[]).map((call, at) => ({ at, call, keys: pairingKeys(call, trace) })),
  ) as [Keyed[], Keyed[]];
  const partners = new Map<Keyed, Keyed>();
  const taken = new Set<Keyed>();
  for (let level = 0; level < (old[0]?.keys.length ?? 0); level++) {
    const waiting = groupBy(old.filter((one) => !taken.has(one)).reverse(), ({ keys }) => keys[level]);
    for (const one of now) {
      const partner = partners.has(one) ? undefined : waiting.get(one.keys[level])?.pop();
      if (!partner) continue;
      partners.set(one, partner);
      taken.add(partner);
    }
  }
  const moved = new Set([...overtaking(partners), ...reorderedWrites(partners, endpointOf)]);
  return [
    ...now.map((one): AlignedPair => {
      const partner = partners.get(one);
      return { ...(partner && { before: partner.at }), after: one.at, ...(moved.has(one) && { moved: true }) };
    }),
    ...old.filter((one) => !taken.has(one)).map(({ at }) => ({ before: at })),
  ];
}

type Keyed = { at: number; call: HttpCall; keys: string[] };

/** The strictest key comes first. */
function pairingKeys(call: HttpCall, trace: WithRequests): string[] {
  const tool = trace.tool_calls[toolOfRequest(call, trace) ?? -1];
  const [sent, endpoint] = [sentKey(call), `${call.method} ${addressOf(call.url)}`];
  const [exactTool, place] = [
    canonicalJson([tool?.name ?? null, tool?.arguments ?? null]),
    tool?.name ?? call.llm_call,
  ];
  return [
    `${call.llm_call} ${exactTool} ${wholeKey(call)}`,
    wholeKey(call),
    sent,
    `${endpoint} ${exactTool}`,
    endpoint,
    `${place} ${call.method} ${hostOf(call.url)}`,
    `${place} ${call.url}`,
    `${place} ${call.method} ${canonicalJson(call.body ?? addressOf(call.url).replace(hostOf(call.url), ""))}`,
  ];
}

/** The requests that now come a model turn before one that they used to come a model turn after. */
function overtaking(partners: ReadonlyMap<Keyed, Keyed>): Set<Keyed> {
  const turns = [...partners]
    .map(([one, partner]) => ({ one, was: partner.call.llm_call ?? -1, is: one.call.llm_call ?? -1 }))
    .sort((a, b) => a.was - b.was || a.is - b.is);
  const latest = new Map<string | undefined, number>();
  const moved = new Set<Keyed>();
  for (const { one, is } of turns) {
    if (is < (latest.get(one.call.agent) ?? -1)) moved.add(one);
    else latest.set(one.call.agent, is);
  }
  return moved;
}
