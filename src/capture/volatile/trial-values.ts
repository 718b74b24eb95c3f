import type { Masking } from "../../core/mask.js";
import type { HttpCall, Trace, VolatileValue } from "../../core/trace.js";
import { canonicalJson, fingerprint } from "../../platform/json.js";
import {
  isToday,
  mapTexts,
  mayBeMeant,
  mayStandFor,
  type Occurrence,
  placeholderOf,
  replaceAt,
  ValueFinder,
} from "../../redact/volatile.js";
import { mapTraceTexts } from "../../redact/volatile-trace.js";
import { withoutCapture } from "../current-trial.js";
import { type Position, precedes } from "../tree/step.js";
import { claudeAgentValuesIn } from "./claude-agent.js";
import { clockValuesIn, sourceOfToday } from "./clock.js";
import { placesIn } from "./places.js";
import { RandomValues } from "./random.js";
import { idsIn } from "./response-ids.js";

type Request = Pick<HttpCall, "method" | "url" | "body">;

/** A service's answer, as the agent got it. */
export interface Answer {
  request: Request;
  /** Equal requests are numbered in this order, which timing doesn't affect. */
  position?: Position;
  /** This returns the response's body. It is called only if a value's source is asked for. */
  text(): string;
  /** The service answers anew in each run, so its ids may stand for recorded ones. A recording's and a stub's don't. */
  isRenewed?: boolean;
  /** It is filled in on first use, since every trial of a suite reads the answers to its hooks. */
  ids?: ReturnType<typeof idsIn>;
}

/** What is known of a value. A stronger claim replaces a weaker one. */
type Source = VolatileValue & { strength: number; answer?: Answer };

const STRENGTH = { recognized: 0, recorded: 1, response: 2, pattern: 3 };

function byPosition({ position: one }: Answer, { position: other }: Answer): number {
  if (!one || !other) return Number(one !== undefined) - Number(other !== undefined);
  return Number(precedes(other, one)) - Number(precedes(one, other));
}

/** Ids are told apart by number. Two readings of a clock may or may not be equal, so they never are. */
function isCounted(kind: string, value: string): boolean {
  if (kind.startsWith("pattern ")) return !/\d:\d\d|^\d{10}(?:\d{3})?(?:\.\d+)?$/.test(value);
  return kind === "id" || kind === "random number";
}

/** A short value may fit a random draw by chance. It did if an earlier trial had it too. */
function withoutCoincidences(values: VolatileValue[], expected: Trace | undefined): VolatileValue[] {
  const doubtful = values.filter(({ kind, value }) => value.length < 8 && (kind === "id" || kind === "random number"));
  if (!expected || doubtful.length === 0) return values;
  const finder = new ValueFinder(doubtful.map(({ value }) => value));
  const fixed = new Set<string>();
  mapTraceTexts(expected, (text, key) => {
    for (const { value } of finder.find(text, key)) fixed.add(value);
    return text;
  });
  // A replayed tool hands back the very value that was drawn when it was recorded.
  for (const { value } of expected.volatile ?? []) fixed.delete(value);
  return values.filter(({ value }) => !fixed.has(value));
}

/** Knows which values of one trial came from the clock, a random source, a response, or a suite's pattern. */
export class TrialValues {
  readonly answers: Answer[];
  readonly #patterns: { pattern: RegExp; kind: string }[];
  readonly #startedAt = performance.now();
  readonly #random = new RandomValues();
  readonly #sources = new Map<string, Source>();
  readonly #finder = new ValueFinder();
  readonly #scanned = new Set<string>();
  #answersRead = 0;
  readonly #sent = new Set<string>();
  readonly #answered = new Set<string>();

  readonly #recorder: object | undefined;

  /** `earlier` holds the answers that came before the trial. */
  constructor(patterns: readonly (string | RegExp)[] = [], earlier: readonly Answer[] = [], recorder?: object) {
    this.#recorder = recorder;
    this.answers = [...earlier];
    this.#patterns = patterns.map((given) => {
      const { source, flags } = new RegExp(given);
      const pattern = new RegExp(source, `${flags.replace(/[gy]/g, "")}g`);
      // The pattern itself may spell out something that is masked.
      return { pattern, kind: `pattern ${fingerprint(source).slice(0, 4)}` };
    });
  }

  /** A value that replay handed over as it was recorded keeps its source, so that a baseline made from it knows it. */
  adopt(recorded: VolatileValue): void {
    this.#add({ ...recorded, strength: STRENGTH.recorded });
  }

  /** Finds the volatile values in a text of this trial. */
  find(text: string, key: string): Occurrence[] {
    this.#scan(text);
    return this.#finder.find(text, key);
  }

  /** Tells whether a live value has the same source as a recorded one. */
  standsFor(value: string, recorded: VolatileValue): boolean {
    const { kind, origin } = recorded;
    const source = this.#sources.get(value);
    if (source?.kind !== kind || !mayStandFor(recorded, this.#withSource(source))) return false;
    const { answer } = source;
    return !answer || (answer.isRenewed === true && origin?.replace(/ #\d+$/, "") === this.#originOf(answer.request));
  }

  isVolatile(value: string): boolean {
    this.#scan(value);
    return this.#sources.has(value);
  }

  /** Lists the volatile values in a masked request, for a recording. */
  inRequest({ url, body }: Request, mask: (text: string) => string): VolatileValue[] {
    const found = new Set<string>();
    mapTexts([url, body], (text, key) => {
      for (const { value } of this.find(text, key)) found.add(value);
      return text;
    });
    return [...found].map((value) => {
      const { kind, layout, origin: recorded, answer } = this.#sources.get(value) as Source;
      const own = isCounted(kind, value) ? "in a request" : recorded;
      const origin = answer ? this.#originOf({ ...answer.request, url: mask(answer.request.url) }) : own;
      return this.#withSource({ value, kind: mask(kind), ...(origin && { origin }), ...(layout && { layout }) });
    });
  }

  /**
   * Adds the list of volatile values to a finished trial's masked trace, so nothing that a mask removed is among them.
   * `expected` is the trace that it will be compared with.
   */
  describe(masking: Masking, expected?: Trace): void {
    const values = withoutCoincidences(this.#list(masking, expected?.volatile ?? []), expected);
    if (values.length > 0) masking.trace.volatile = values;
  }

  #list({ trace, text: mask }: Masking, recorded: readonly VolatileValue[]): VolatileValue[] {
    mapTraceTexts(trace, (text) => this.#scan(text));
    if (this.#sources.size === 0) return [];
    const listed = new Map<string, VolatileValue | undefined>();
    const counts = new Map<string, number>();
    const numbered = (group: string): number => counts.set(group, (counts.get(group) ?? 0) + 1).get(group) as number;
    // Retries and polls that brought no new id are not counted, since their number varies.
    const answers = new Set([...this.#sources.values()].flatMap(({ answer }) => answer ?? []));
    const origins = new Map(
      this.#inSteadyOrder([...answers].sort(byPosition), ({ request }) => request).map((answer) => {
        const origin = this.#originOf({ ...answer.request, url: mask(answer.request.url) });
        const number = numbered(origin);
        return [answer, number === 1 ? origin : `${origin} #${number}`];
      }),
    );
    const entryOf = ({ value, kind, layout, origin, answer }: Source, place: string): VolatileValue | undefined => {
      if (answer) {
        const entry = { value, kind: mask(kind), origin: origins.get(answer) as string };
        return this.#existedBefore(entry, recorded) ? undefined : entry;
      }
      if (!isCounted(kind, value))
        return this.#withSource({ value, kind, ...(origin && { origin }), ...(layout && { layout }) });
      const where = `from ${mask(place)}`;
      return { value, kind, origin: `${numbered(`${kind} ${where}`)} ${where}` };
    };
    const http_calls = trace.http_calls && this.#inSteadyOrder(trace.http_calls, (call) => call);
    mapTraceTexts({ ...trace, http_calls }, (text, key, place) => {
      for (const { value } of this.#finder.find(text, key))
        if (!listed.has(value)) listed.set(value, entryOf(this.#sources.get(value) as Source, place));
      return text;
    });
    return [...listed.values()].filter((entry) => entry !== undefined);
  }

  #withSource(entry: VolatileValue): VolatileValue {
    const source = isToday(entry.kind) ? sourceOfToday(this.#recorder) : undefined;
    return source ? { ...entry, source } : entry;
  }

  /** If a read returns an id that another run saw too, the service did not make it up, and its place in a list may move. */
  #existedBefore(entry: VolatileValue, recorded: readonly VolatileValue[]): boolean {
    const name = placeholderOf(entry);
    const partner = recorded.find((old) => placeholderOf(old) === name);
    if (partner?.value === entry.value) return false;
    const isListed = /^of GET |(?:^|\.)\d+(?:\.|$)/;
    if (!isListed.test(entry.origin ?? "") && !isListed.test(entry.kind)) return false;
    return recorded.some(({ value }) => value === entry.value) || (!!partner && this.#answered.has(partner.value));
  }

  /** Parallel requests go out in any order, so they are numbered by what they hold. */
  #inSteadyOrder<Item>(items: readonly Item[], requestOf: (item: Item) => Request): Item[] {
    if (items.length < 2) return [...items];
    const keyed = items.map((item) => {
      const { method, url, body } = requestOf(item);
      return { item, key: canonicalJson(mapTexts([method, url, body], (text, key) => this.#byKind(text, key))) };
    });
    return keyed.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)).map(({ item }) => item);
  }

  #byKind(text: string, key: string): string {
    return replaceAt(text, this.find(text, key), (value) => `{${this.#sources.get(value)?.kind}}`);
  }

  /** The host is left out, since it may differ between a laptop and CI. */
  #originOf({ method, url }: Request): string {
    return `of ${method} ${this.#byKind(url.replace(/^\w+:\/\/[^/]*/, ""), "")}`;
  }

  #scan(text: string): string {
    while (this.#answersRead < this.answers.length) this.#read(this.answers[this.#answersRead++] as Answer);
    if (text.length < 2 || this.#scanned.has(text)) return text;
    this.#scanned.add(text);
    for (const found of [
      placesIn(text),
      claudeAgentValuesIn(text),
      // Our own look at the calendar is not the agent's.
      withoutCapture(() => clockValuesIn(text, this.#startedAt, this.#recorder)),
      this.#random.in(text),
    ])
      for (const one of found) this.#add({ ...one, strength: STRENGTH.recognized });
    for (const { pattern, kind } of this.#patterns) {
      for (const [whole, ...groups] of text.matchAll(pattern))
        for (const value of groups.length > 0 ? groups : [whole])
          if (value) this.#add({ value, kind, strength: STRENGTH.pattern });
    }
    return text;
  }

  /** An id that the agent had sent before is an echo, and not the service's own. */
  #read(answer: Answer): void {
    mapTexts([answer.request.url, answer.request.body], (text, key) => {
      for (const { 0: value, index: start } of text.matchAll(/[\w-]+/g))
        if (mayBeMeant(text, { value, start }, key)) this.#sent.add(value);
      return text;
    });
    answer.ids ??= idsIn(answer.text());
    for (const { value, path } of answer.ids) {
      this.#answered.add(value);
      if (!this.#sent.has(value)) this.#add({ value, kind: path, strength: STRENGTH.response, answer });
    }
  }

  #add(source: Source): void {
    if ((this.#sources.get(source.value)?.strength ?? -1) >= source.strength) return;
    this.#sources.set(source.value, source);
    this.#finder.add(source.value);
  }
}
