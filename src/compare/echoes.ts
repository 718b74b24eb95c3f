// An ignored value also shows in the reply that it was read from, and in the prompts and replies that quote it.
import { buildTrace, type Message, type Trace } from "../core/trace.js";
import { asText, isObject, type Json, jsonEqual, parseEmbeddedJson } from "../platform/json.js";
import { escapeRegExp } from "../platform/text.js";
import { editTraceField, isFreeForm, splitPath, withoutIgnored } from "../redact/field-paths.js";
import { isFreeText } from "./writes.js";

type Pair = [before: Trace, after: Trace];
/** For each ignored text of the earlier trace, this holds what the later one has in its place. */
type Swaps = Map<string, Set<string>>;

/** A longer value is not looked for as a whole, though its parts are. */
const LONGEST_VALUE = 20_000;

/**
 * Makes the earlier of two comparable traces agree with the later wherever a text differs by ignored values alone.
 * `whole` still has those values. What a tool or a service was sent is never excused in this way.
 */
export function excuseEchoes([before, after]: Pair, whole: Pair, ignore: readonly string[]): void {
  const ofOutput = ignore.filter((field) => splitPath(field)[0] === "output");
  const isEcho = echoTest(swapsOf(whole, ignore));
  const asOutput = (output: Json): Json => withoutIgnored({ ...BLANK, output }, ofOutput).output;
  const isSameData = (old: Json | undefined, now: Json | undefined): boolean =>
    old !== undefined && now !== undefined && isObject(asOutput(old)) && jsonEqual(asOutput(old), asOutput(now));
  const excused = excuser((old, now) => isEcho(old, now) || isSameData(jsonIn(old), jsonIn(now)));
  // Some SDKs get structured output as the arguments of a tool that never runs.
  const hasRun = whole.some(({ tool_calls, output }) =>
    tool_calls.some((call) => call.result !== null && jsonEqual(call.arguments, output)),
  );
  const excuseAnswers = (olds: { arguments: Json }[] = [], nows: { arguments: Json }[] = []): void =>
    olds.forEach((old, at) => {
      const now = nows[at]?.arguments;
      if (!hasRun && jsonEqual(now, whole[1].output) && isSameData(old.arguments, now)) old.arguments = now as Json;
    });

  const isReply = before.output === before.llm_calls.at(-1)?.output_text;
  for (const [at, old] of before.llm_calls.entries()) excuseAnswers(old.tool_calls, after.llm_calls[at]?.tool_calls);
  excuseAnswers(before.tool_calls, after.tool_calls);
  excuseModelCalls([before, after], excused);
  if (isReply) excuseOutputs([before, after], excused);
}

/**
 * Makes the earlier of two comparable traces agree with the later wherever a text differs by the model's prose alone.
 * A label or JSON is an answer and not wording, and what code did to a reply is still compared.
 */
export function excuseRewording(pair: Pair): void {
  const isProse = (text: string): boolean => isFreeText(text) && text.length <= LONGEST_VALUE && !jsonIn(text);
  const swaps: Swaps = new Map();
  for (const [at, call] of pair[0].llm_calls.entries()) {
    const [old, now] = [call.output_text.trim(), pair[1].llm_calls[at]?.output_text.trim() ?? ""];
    if (old !== now && isProse(old) && isProse(now)) addSwap(swaps, old, now);
  }
  if (swaps.size === 0) return;
  const excused = excuser(echoTest(swaps));
  excuseModelCalls(pair, excused);
  excuseOutputs(pair, excused);
}

function excuseModelCalls([before, after]: Pair, excused: Excuser): void {
  const done = new Set<Message>();
  for (const [at, old] of before.llm_calls.entries()) {
    const now = after.llm_calls[at];
    if (!now) break;
    old.output_text = excused(old.output_text, now.output_text);
    for (const [index, message] of old.input_messages.entries()) {
      if (!done.has(message)) message.content = excused(message.content, now.input_messages[index]?.content);
      done.add(message);
    }
  }
}

function excuseOutputs([before, after]: Pair, excused: Excuser): void {
  before.output = excused(before.output, after.output);
  before.turns?.forEach((turn, at) => {
    if (turn) turn.output = excused(turn.output, after.turns?.[at]?.output);
  });
}

/** Returns a function that makes a recorded prompt's messages agree with live ones, where they differ by ignored values alone. */
export function promptEchoes(whole: Pair, ignore: readonly string[]): (old: Message[], now: Message[]) => Message[] {
  const excused = excuser(echoTest(swapsOf(whole, ignore)));
  return (old, now) => old.map((message, at) => ({ ...message, content: excused(message.content, now[at]?.content) }));
}

type Excuser = <Value extends Json | undefined>(old: Value, now: Json | undefined) => Value;

function excuser(isExcused: (old: string, now: string) => boolean): Excuser {
  const excused = <Value extends Json | undefined>(old: Value, now: Json | undefined): Value => {
    if (typeof old === "string" && typeof now === "string")
      return (old === now || isExcused(old, now) ? now : old) as Value;
    if (Array.isArray(old) && Array.isArray(now)) return old.map((item, at) => excused(item, now[at])) as Value;
    if (!isObject(old) || !isObject(now)) return old;
    return Object.fromEntries(Object.entries(old).map(([key, item]) => [key, excused(item, now[key])])) as Value;
  };
  return excused;
}

const BLANK = buildTrace({ suite_name: "", case_name: "" });

function jsonIn(reply: string): Json | undefined {
  return parseEmbeddedJson(reply.trim().replace(/^```\w*\s([\s\S]*)```$/, "$1"));
}

function swapsOf(traces: Pair, ignore: readonly string[]): Swaps {
  const swaps: Swaps = new Map();
  const add = (old: Json | undefined, now: Json | undefined): void => {
    if (old === undefined || now === undefined || jsonEqual(old, now)) return;
    const [from, to] = [asText(old), asText(now)];
    if (from.length > 0 && from.length <= LONGEST_VALUE) addSwap(swaps, from, to);
    if (typeof old !== "object" || typeof now !== "object") return;
    for (const [key, item] of Object.entries(old ?? {})) add(item, (now as Record<string, Json> | null)?.[key]);
  };
  for (const field of ignore) {
    const path = splitPath(field);
    if (!isFreeForm(path) || path[0] === "llm_calls") continue;
    const [olds = [], nows = []] = traces.map((trace) => {
      const values: Json[] = [];
      editTraceField({ ...trace, llm_calls: [] }, field, (value) => values[values.push(value) - 1]);
      return values;
    });
    for (const [at, old] of olds.entries()) add(old, nows[at]);
  }
  return swaps;
}

function addSwap(swaps: Swaps, from: string, to: string): void {
  for (const write of [String, escaped])
    swaps.set(write(from), (swaps.get(write(from)) ?? new Set<string>()).add(write(to)));
}

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Returns a test of whether a text is an earlier one with some of its ignored values swapped, each in its place. */
function echoTest(swaps: Swaps): (old: string, now: string) => boolean {
  return (old, now) => {
    const values = [...swaps.keys()].filter((value) => old.includes(value)).sort((a, b) => b.length - a.length);
    if (values.length === 0) return false;
    // A value must stand alone, so that 7 is not found in 70, or in 7.5. It may follow an escaped line break.
    const alone = `(?<!(?<!\\\\)[\\p{L}\\p{N}]|\\d\\.)(${values.map(escapeRegExp).join("|")})(?![\\p{L}\\p{N}]|\\.\\d)`;
    let ends = [0];
    for (const [at, part] of old.split(new RegExp(alone, "u")).entries()) {
      const forms = at % 2 === 0 ? [part] : [part, ...(swaps.get(part) ?? [])];
      const next = ends.flatMap((end) => forms.flatMap((form) => (now.startsWith(form, end) ? end + form.length : [])));
      ends = [...new Set(next)];
    }
    return ends.includes(now.length);
  };
}
