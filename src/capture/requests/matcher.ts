import type { Mask } from "../../core/mask.js";
import { buildTrace, type HttpCall, type Trace } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { canonicalJson, type Json, jsonEqual } from "../../platform/json.js";
import { withLf } from "../../platform/text.js";
import { withoutIgnored } from "../../redact/field-paths.js";
import { maskTrace } from "../../redact/masks.js";
import { mapTexts } from "../../redact/volatile.js";
import { MaskWildcards } from "../mask-wildcards.js";
import { withMcpIgnored, withMcpMasks } from "../mcp/paths.js";
import { Bindings } from "../volatile/bindings.js";
import type { DescribedRequest, RecordedRequest } from "./recorded-request.js";

/** Models give slightly different vectors for the same text, from one call or machine to the next. */
const VECTOR_TOLERANCE = 0.001;
/** A branch makes its requests in their recorded order, but may leave out a few, such as polls. */
const LOOK_AHEAD = 16;

export interface MatchRules {
  masks: readonly Mask[];
  ignore: readonly string[];
  /** The masks on the case's input remove its values from requests too. */
  input?: Json;
}

/** A request as it is compared. */
export type ComparedRequest = { method: string; url: string; query: Json; body: Json };

type Entry = { recorded: RecordedRequest; compared: ComparedRequest; isUsed: boolean };
/** Equal requests get their responses in turn. `next` is the first that may be unused. */
type Queue = { entries: Entry[]; next: number };
/** Returns what `pick` takes from a queue, if the request fits that queue. */
type Fitter = (queue: Queue, pick: () => RecordedRequest | undefined) => RecordedRequest | undefined;

/** Finds the recorded response for a request. A write is answered once, and a read as often as it is asked. */
export class RequestMatcher {
  readonly #rules: MatchRules;
  readonly #queues: Map<string, Queue>;
  /** These may still have an unused entry. Requests mostly come in their recorded order, so the first one fits. */
  readonly #open: Set<Queue>;
  /** These are the requests of each branch. */
  readonly #places = new Map<string | undefined, Queue>();

  constructor(recorded: readonly RecordedRequest[], rules: MatchRules) {
    this.#rules = { ...rules, masks: withMcpMasks(rules.masks), ignore: withMcpIgnored(rules.ignore) };
    const entries = recorded.map((one): Entry => ({ recorded: one, compared: this.compared(one), isUsed: false }));
    const groups = groupBy(entries, ({ compared }) => canonicalJson(compared));
    this.#queues = new Map([...groups].map(([key, same]) => [key, { entries: same, next: 0 }]));
    this.#open = new Set(this.#queues.values());
    for (const [place, own] of groupBy(entries, ({ recorded }) => recorded.place))
      if (place !== undefined) this.#places.set(place, { entries: own, next: 0 });
  }

  /** With `bindings`, a request may have its own dates and ids in place of the recorded ones. */
  take(
    request: DescribedRequest,
    { mayRepeat, bindings, place }: { mayRepeat: boolean; bindings?: Bindings; place?: string },
  ): RecordedRequest | undefined {
    if (this.#queues.size === 0) return undefined;
    const compared = this.compared(request);
    const exact = this.#queues.get(canonicalJson(compared));
    const ofBranch = unusedIn(this.#places.get(place));
    const same = exact ? ofBranch.filter((entry) => jsonEqual(entry.compared, compared)) : [];
    const found = exact && (takeUnused({ entries: same, next: 0 }, request) ?? takeUnused(exact, request));
    if (found) {
      bindings?.keepAsRecorded([compared]);
      return found;
    }
    const fit = this.#fitter(request, compared, bindings);
    for (const entry of ofBranch) {
      const queue = { entries: [entry], next: 0 };
      const recorded = fit(queue, () => takeUnused(queue, request));
      if (recorded) return recorded;
    }
    for (const queue of this.#open) {
      if (queue.entries.at(-1)?.isUsed && queue.entries.every(({ isUsed }) => isUsed)) this.#open.delete(queue);
      else {
        const recorded = fit(queue, () => takeUnused(queue, request));
        if (recorded) return recorded;
      }
    }
    for (const queue of mayRepeat ? [...this.#queues.values()].reverse() : []) {
      const again = fit(queue, () => queue.entries.findLast((one) => hasSameVectors(one.recorded, request))?.recorded);
      if (again) return again;
    }
    return undefined;
  }

  /** Lists the recorded requests whose address starts with `prefix`. */
  under(prefix: string): RecordedRequest[] {
    const all = [...this.#queues.values()].flatMap(({ entries }) => entries.map(({ recorded }) => recorded));
    return all.filter(({ url }) => url.startsWith(prefix));
  }

  /**
   * Returns the recorded request that a reader would compare this one with. A write at another address has taken the
   * place of no read, and of nothing that the trial has sent as well.
   */
  nearest(request: DescribedRequest, isWrite = false): { compared: ComparedRequest; isUsed: boolean } | undefined {
    const { method, url } = this.compared(request);
    const parts = url.split("/");
    const distance = ({ compared, isUsed }: Entry): number => {
      const own = compared.url.split("/");
      const differing = Math.max(own.length, parts.length) - own.filter((part, at) => part === parts[at]).length;
      return differing + Number(compared.method !== method) + (isUsed ? 0.5 : 0);
    };
    const isUnrelated = ({ recorded, compared, isUsed }: Entry): boolean =>
      isWrite && compared.url !== url && (isUsed || recorded.read === true);
    const entries = [...this.#queues.values()].flatMap((queue) => queue.entries);
    return entries
      .filter((entry) => distance(entry) < 2 && !isUnrelated(entry))
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  /** Says whether a recorded request has the same address, but for its query or one part of a longer path. */
  hasOneLike(request: DescribedRequest): boolean {
    const { url } = this.compared(request);
    const nearest = this.nearest(request)?.compared.url;
    // The host and a path of one part make four.
    return nearest !== undefined && (nearest === url || url.split("/").length > 4);
  }

  /** The order of a query's fields is no difference, as that of a JSON object's is none. */
  compared({ method, url, body }: DescribedRequest, masks = this.#rules.masks): ComparedRequest {
    const { ignore, input } = this.#rules;
    let call: Partial<HttpCall> = { method, url, body };
    if (masks.length + ignore.length > 0) {
      const trace = buildTrace({ suite_name: "", case_name: "", input, http_calls: [call as HttpCall] });
      const kept: Partial<Trace> = withoutIgnored(maskTrace(trace, masks, []).trace, ignore);
      call = kept.http_calls?.[0] ?? { method, url: url.split("?")[0] };
    }
    const [path = "", query = ""] = (call.url ?? "").split(/\?(.*)/s);
    const pairs = query.split("&").flatMap((pair) => (pair ? [pair.split(/=(.*)/s)] : []));
    const fields = [...groupBy(pairs, ([name = ""]) => name)].map(([name, same]) => [
      name,
      same.map(([, value = ""]) => value).join("&"),
    ]);
    const sent = { method, url: path, query: Object.fromEntries(fields), body: call.body ?? null };
    return mapTexts(sent, withLf) as ComparedRequest;
  }

  /** A recording was masked with all that its whole trial found, so each replacement in it may stand for a live value. */
  #fitter(request: DescribedRequest, compared: ComparedRequest, bindings: Bindings | undefined): Fitter {
    const wildcards = new MaskWildcards(this.#rules.masks, ["input"]);
    const forms = this.#rules.masks.length > 0 ? [this.compared(request, []), compared] : [compared];
    return ({ entries: [first] }, pick) => {
      if (first?.compared.method !== compared.method) return undefined;
      bindings?.learn(first.recorded.volatile);
      for (const form of forms) {
        const translation = bindings?.translate(first.compared, form);
        const picked = wildcards.fits(first.compared, translation?.value ?? form) ? pick() : undefined;
        if (!picked) continue;
        translation?.keep();
        return picked;
      }
      return undefined;
    };
  }
}

function unusedIn(queue: Queue | undefined): Entry[] {
  if (!queue) return [];
  while (queue.entries[queue.next]?.isUsed) queue.next++;
  return queue.entries.slice(queue.next, queue.next + LOOK_AHEAD).filter(({ isUsed }) => !isUsed);
}

function takeUnused(queue: Queue, request: DescribedRequest): RecordedRequest | undefined {
  const { entries } = queue;
  while (entries[queue.next]?.isUsed) queue.next++;
  for (let at = queue.next; at < entries.length; at++) {
    const entry = entries[at] as Entry;
    if (entry.isUsed || !hasSameVectors(entry.recorded, request)) continue;
    entry.isUsed = true;
    return entry.recorded;
  }
  return undefined;
}

function hasSameVectors({ vectors: before = [] }: DescribedRequest, { vectors: now = [] }: DescribedRequest): boolean {
  const isNear = (vector: number[], other: number[] = []): boolean =>
    vector.every((value, at) => Math.abs(value - (other[at] ?? Number.NaN)) <= VECTOR_TOLERANCE);
  return before.length === now.length && before.every((vector, at) => isNear(vector, now[at]));
}

/** Says whether saved requests would answer fresh ones. The number of retries and polls may differ. */
export function answersAll(
  saved: readonly RecordedRequest[],
  fresh: readonly RecordedRequest[],
  rules: MatchRules,
): boolean {
  const matcher = new RequestMatcher(saved, rules);
  const bindings = new Bindings();
  for (const { volatile = [] } of fresh) for (const value of volatile) bindings.values.adopt(value);
  return fresh.every(
    (one) =>
      one.repeat || matcher.take(one, { mayRepeat: Boolean(one.read || one.shared), bindings, place: one.place }),
  );
}
