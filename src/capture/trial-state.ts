import { tryParseJson } from "../platform/json.js";
import { objectOf, stringOf } from "../platform/json-fields.js";
import type { Exchange } from "./exchange.js";
import { handedOutIn } from "./provider-state.js";
import type { OutsideExchange } from "./requests/exchange.js";

const handedOut = new WeakMap<object, Set<string>>();

function hasHandedOut({ attempt: { body } }: Exchange, id: string): boolean {
  if (!body) return false;
  if (!handedOut.has(body)) handedOut.set(body, handedOutIn(body));
  return handedOut.get(body)?.has(id) ?? false;
}

/** Finds the call that handed out each id, or else the first that named it, as with a conversation. */
export function sourcesOf(ids: readonly string[], exchange: Exchange, exchanges: readonly Exchange[]): Exchange[] {
  if (ids.length === 0) return [];
  const earlier = exchanges.slice(0, exchanges.indexOf(exchange));
  const isSource = (one: Exchange, id: string): boolean =>
    one.carried?.history.includes(id) || one.carried?.items.includes(id) || hasHandedOut(one, id);
  return ids.flatMap((id) => earlier.find((one) => isSource(one, id)) ?? []);
}

/** Returns the calls whose history a call continues. */
export function followedBy(exchange: Exchange, exchanges: readonly Exchange[]): Exchange[] {
  return sourcesOf(exchange.carried?.history ?? [], exchange, exchanges);
}

/** Lists the ids of the conversations and containers that these requests made. */
export function stateMadeBy(requests: readonly OutsideExchange[]): string[] {
  return requests
    .filter(({ request, marks }) => marks.read && /\/(?:conversations|containers)(?:\?|$)/.test(request.url))
    .map(({ replayed, chunks }) => tryParseJson(replayed?.text ?? Buffer.concat(chunks ?? []).toString()))
    .flatMap((body) => stringOf(objectOf(body).id) || []);
}
