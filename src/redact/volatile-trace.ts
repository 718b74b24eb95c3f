import { promptMapper } from "../core/prompts.js";
import type { LlmCall, Message, Trace, VolatileValue } from "../core/trace.js";
import { fingerprint, type Json } from "../platform/json.js";
import { isToday, mapTexts, mayStandFor, placeholderOf, replaceAt, ValueFinder, withPlaceholders } from "./volatile.js";

/** `place` is a tool's name, a request's method and path, or a part of the trace such as `prompt`. */
type PlacedMap = (text: string, key: string, place: string) => string;

/** This many characters before a value tell one mention of it from another. */
const CONTEXT_LENGTH = 16;

/** Maps what users, agents and models put into a trace, in about the order in which it arose. */
export function mapTraceTexts(trace: Trace, map: PlacedMap): Trace {
  const edit = <Holder extends object>(holder: Holder, place: string, ...fields: (keyof Holder)[]): Holder => {
    let edited = holder;
    for (const field of fields) {
      const value = holder[field] as Json;
      const mapped = mapTexts(value, (text, key) => map(text, key, place));
      if (mapped !== value) edited = { ...edited, [field]: mapped };
    }
    return edited;
  };
  const editAsked = <Holder extends Message | LlmCall>(holder: Holder): Holder =>
    // A mask on a whole list of calls leaves text in its place.
    Array.isArray(holder.tool_calls) && holder.tool_calls.length > 0
      ? { ...holder, tool_calls: holder.tool_calls.map((call) => edit(call, call.name, "arguments")) }
      : holder;
  const mapPrompt = promptMapper((message: Message) => editAsked(edit(message, "prompt", "content")));
  const definitions = new Map<LlmCall["tools"], LlmCall["tools"]>();
  const editModelCall = (call: LlmCall): LlmCall => {
    if (!definitions.has(call.tools)) definitions.set(call.tools, edit(call, "prompt", "tools").tools);
    const [input_messages, tools] = [mapPrompt(call.input_messages), definitions.get(call.tools)];
    const isSame = input_messages === call.input_messages && tools === call.tools;
    const request = isSame ? call : { ...call, input_messages, tools };
    return editAsked(edit(edit(request, "prompt", "parameters"), "reply", "output_text", "error"));
  };

  const mapped = { ...edit(trace, "input", "input") };
  mapPrompt(trace.llm_calls[0]?.input_messages ?? []);
  mapped.tool_calls = trace.tool_calls.map((call) => edit(call, call.name, "arguments", "result", "error"));
  mapped.http_calls &&= mapped.http_calls.map((call) =>
    edit(call, `${call.method} ${/^\w+:\/\/[^/]*(\/[a-z]+)/.exec(call.url)?.[1] ?? "/"}`, "url", "body", "error"),
  );
  mapped.llm_calls = trace.llm_calls.map(editModelCall);
  mapped.turns &&= mapped.turns.map((turn) => edit(edit(turn, "input", "input"), "output", "output"));
  return edit(edit(mapped, "output", "output", "error"), "metadata", "metadata");
}

/** Numbers and ids before a date may be new in each run, so they are no part of its spot. */
function spotOf(place: string, key: string, lead: string): string {
  const words = lead.slice(-4 * CONTEXT_LENGTH).replace(/[\w-]*\d[\w-]*/g, "");
  return fingerprint([place, key, words.slice(-CONTEXT_LENGTH)]).slice(0, 6);
}

/** Lists the spots in which each of a trace's dates of today stands, once for each mention. */
export function spotsOfToday(trace: Trace): Map<VolatileValue, string[]> {
  const { volatile = [] } = trace;
  const spots = new Map(volatile.filter(({ kind }) => isToday(kind)).map((entry) => [entry.value, [] as string[]]));
  if (spots.size === 0) return new Map();
  const finder = new ValueFinder(volatile.map(({ value }) => value));
  mapTraceTexts(trace, (text, key, place) =>
    replaceAt(text, finder.find(text, key), (value, lead) => {
      spots.get(value)?.push(spotOf(place, key, lead));
      return value;
    }),
  );
  return new Map(volatile.flatMap((entry) => (spots.has(entry.value) ? [[entry, spots.get(entry.value) ?? []]] : [])));
}

/** Says whether a recorded date of today is known not to have followed the clock in a spot. */
export function stoodStill({ kind, source, fixed }: VolatileValue, spot: string): boolean {
  return isToday(kind) && (source !== "clock" || fixed?.includes(spot) === true);
}

/** A trace with a placeholder for each of its volatile values, so that its fingerprints are the same in every run. */
export function withoutVolatile(trace: Trace): Trace {
  const { volatile, ...rest } = trace;
  return volatile ? mapTraceTexts(rest, withPlaceholders(volatile)) : trace;
}

/**
 * Gives two traces the same placeholder wherever each has its own value from the same source. A value with no such
 * partner stays. So does one that the other trace has in the same spot though it is not volatile there: that is a
 * fixed date which happened to be the day of one run. So is one that follows the clock now, and did not before.
 */
export function withoutVolatilePair(before: Trace, after: Trace): [Trace, Trace] {
  const [{ volatile: old, ...left }, { volatile: fresh, ...right }] = [before, after];
  if (!old || !fresh) return [old ? left : before, fresh ? right : after];
  const finder = new ValueFinder([...old, ...fresh].map(({ value }) => value));
  const nowMoving = new Set(
    fresh.flatMap(({ moving = [] }) => moving).filter((spot) => old.some((was) => stoodStill(was, spot))),
  );
  const days = new Set([...old, ...fresh].flatMap(({ kind, value }) => (isToday(kind) ? value : [])));
  const mapMentions = (trace: Trace, map: (value: string, spot: string, wasFixed: boolean) => string): Trace =>
    mapTraceTexts(trace, (text, key, place) =>
      replaceAt(text, finder.find(text, key), (value, lead) =>
        map(
          value,
          [value, place, key, lead.slice(-CONTEXT_LENGTH)].join("\0"),
          nowMoving.size > 0 && nowMoving.has(spotOf(place, key, lead)) && days.has(value),
        ),
      ),
    );
  const against = (trace: Trace, own: VolatileValue[], other: Trace, others: VolatileValue[]): Trace => {
    const theirs = new Map(others.map((entry) => [entry.value, placeholderOf(entry)]));
    const ours = new Map(own.map((entry) => [entry.value, placeholderOf(entry)]));
    // A source that gave both trials the same values needs no placeholder, and diffs read better without one.
    const varying = new Set([
      ...[...ours].flatMap(([value, name]) => (theirs.get(value) === name ? [] : name)),
      ...[...theirs].flatMap(([value, name]) => (ours.get(value) === name ? [] : name)),
    ]);
    const shared = new Set([...theirs.values()].filter((name) => varying.has(name)));
    const fixed = new Set<string>();
    mapMentions(other, (value, spot) => {
      if (!theirs.has(value)) fixed.add(spot);
      return value;
    });
    return mapMentions(trace, (value, spot, wasFixed) => {
      const name = ours.get(value);
      return name !== undefined && shared.has(name) && !fixed.has(spot) && !wasFixed ? name : value;
    });
  };
  const [was, now] = withPartners(old, fresh);
  return [against(left, was, right, now), against(right, now, left, was)];
}

/** Leaves out the dates that none of the other trace's may stand for, or be stood for by. */
function withPartners(old: VolatileValue[], fresh: VolatileValue[]): [VolatileValue[], VolatileValue[]] {
  const distinct = (values: VolatileValue[]): VolatileValue[] => [
    ...new Map(values.map((one) => [`${one.kind} ${one.layout} ${one.source}`, one])).values(),
  ];
  const [olds, news] = [distinct(old), distinct(fresh)];
  const fit = (was: VolatileValue, is: VolatileValue): boolean => was.kind === is.kind && mayStandFor(was, is);
  const isPlain = ({ layout, source }: VolatileValue): boolean => !layout && !source;
  // A trace may write the day in two ways, which must then not take each other's places.
  const inDigits = ({ kind }: VolatileValue): boolean => kind.startsWith("today in digits");
  const areClear = [...olds, ...news].every((one) => !inDigits(one) || /^[^?]+$/.test(one.layout ?? ""));
  const isLocal = (values: VolatileValue[]): boolean => values.some(({ layout }) => layout?.startsWith("local "));
  const named = (one: VolatileValue): VolatileValue =>
    inDigits(one) && areClear && !(isLocal(olds) && isLocal(news))
      ? { ...one, kind: `${one.kind} ${one.layout?.replace("local ", "")}` }
      : one;
  return [
    old.filter((was) => isPlain(was) || news.some((is) => fit(was, is))).map(named),
    fresh.filter((is) => isPlain(is) || olds.some((was) => fit(was, is))).map(named),
  ];
}

/**
 * Lists the ways to read a trace that may give the fingerprints stored with `recorded`. Its own list comes first. A
 * fixed date may have been the day of the recording, or be today, and an older file has no placeholders at all.
 */
export function volatileReadings(trace: Trace, recorded: Trace | undefined): Trace["volatile"][] {
  const { volatile: own } = trace;
  const both = recorded?.volatile && [...(own ?? []), ...recorded.volatile];
  return [own, ...(both ? [both] : []), ...(own ? [undefined] : [])];
}
