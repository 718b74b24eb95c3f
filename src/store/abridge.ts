import { sharedStart } from "../core/prompts.js";
import type { LlmCall, Message } from "../core/trace.js";
import { HarnessError } from "../platform/errors.js";
import { isObject, type Json, type JsonObject, jsonEqual } from "../platform/json.js";

type Prompted = Pick<LlmCall, "input_messages" | "tools"> & Partial<Pick<LlmCall, "output_text" | "tool_calls">>;
type Listed = "input_messages" | "tools";

/** Stands for `count` items of an earlier call's list, from its start or from index `from`. */
type Reference = { same_as_call: number; from?: number; count: number };

/** Where an item is stored in full. */
type Place = { call: number; from: number };

/** An item up to this many characters is repeated, since that is easier to read than a reference. */
const MAX_REPEATED_LENGTH = 80;

/** The most items in all of a trace's prompts together. A few references could otherwise expand to gigabytes. */
export const MAX_EXPANDED_ITEMS = 10_000_000;

function fullLength(list: Json | undefined): number {
  if (!Array.isArray(list)) return 0;
  return list.reduce((sum: number, item) => sum + (isReference(item) ? Math.abs(item.count) || 0 : 1), 0);
}

/** Throws if the prompts, abridged or not, are too large to be read back. */
export function requirePromptsWithinLimit(calls: readonly JsonObject[]): void {
  const total = calls.reduce((sum, call) => sum + fullLength(call.input_messages) + fullLength(call.tools), 0);
  if (total > MAX_EXPANDED_ITEMS)
    throw new HarnessError("its prompts hold more than the limit of 10 million messages in all");
}

/** Replaces the messages and tool definitions that an earlier call had by references, so that size stays linear. */
export function abridgeCalls<Call extends Prompted>(calls: readonly Call[]): JsonObject[] {
  if (calls.length < 2) return calls as unknown as JsonObject[];
  const messages = abridgeLists(calls.map((call) => call.input_messages));
  const tools = calls.some((call) => call.tools) ? abridgeLists(calls.map((call) => call.tools ?? [])) : [];
  return calls.map((call, at) => {
    const abridged = Object.assign({}, call) as unknown as JsonObject;
    abridged.input_messages = (messages[at] as Json[]).map((item) => abridgeRepeatedReply(item, calls, at));
    if (call.tools) abridged.tools = tools[at] as Json;
    return abridged;
  });
}

/** The message that an agent sends back to stand for a call's reply. */
function replyOf({ output_text: text, tool_calls: asked }: Partial<Prompted>): Message {
  return { role: "assistant", ...(text && { content: text }), ...(asked?.length && { tool_calls: asked }) };
}

/** A message that only repeats the last call's reply is a reference to it. SDKs differ in how they spell "no text". */
function abridgeRepeatedReply(item: Json, calls: readonly Prompted[], at: number): Json {
  const previous = calls[at - 1];
  if (!previous || !isObject(item) || item.role !== "assistant") return item;
  const noText: JsonObject = item.content === null || item.content === "" ? { content: item.content } : {};
  return jsonEqual(item, { ...noText, ...replyOf(previous) }) ? { reply_of_call: at - 1, ...noText } : item;
}

function abridgeLists(lists: Json[][]): Json[][] {
  const stored = new Map<string, Place>();
  return lists.map((list, index) => {
    const runFrom = (at: number, call: number, from: number): Required<Reference> => {
      const source = lists[call] ?? [];
      let count = at === 0 && from === 0 ? sharedStart(list, source) : 0;
      while (at + count < list.length && jsonEqual(list[at + count], source[from + count])) count++;
      return { same_as_call: call, from, count };
    };
    const abridged: Json[] = [];
    const fresh: [text: string, from: number][] = [];
    for (let at = 0; at < list.length; ) {
      const item = list[at] as Json;
      // Nearly always, a prompt starts with the last one. An item that has moved is looked for there, and where it was stored.
      let run = runFrom(at, index - 1, at);
      const text = at === 0 && run.count > 0 ? "" : JSON.stringify(item);
      const first = stored.get(text);
      if (first) {
        const moved = lists[index - 1]?.findIndex((old) => jsonEqual(old, item)) ?? -1;
        for (const other of [runFrom(at, index - 1, moved), runFrom(at, first.call, first.from)])
          if (other.count > run.count) run = other;
      }
      if (run.count > 1 || (run.count === 1 && (at === 0 || text.length > MAX_REPEATED_LENGTH))) {
        abridged.push(run.from > 0 ? run : { same_as_call: run.same_as_call, count: run.count });
        at += run.count;
      } else {
        abridged.push(item);
        fresh.push([text, at++]);
      }
    }
    for (const [text, from] of fresh) stored.set(text, { call: index, from });
    return abridged;
  });
}

function isReference(item: Json): item is Reference {
  return isObject(item) && "same_as_call" in item && !("role" in item) && !("name" in item);
}

/** Undoes `abridgeCalls`. The full lists share their items. */
export function expandCalls(abridged: readonly JsonObject[]): JsonObject[] {
  const calls = abridged.map((call) => ({ ...call }));
  requirePromptsWithinLimit(calls);
  calls.forEach((call, index) => {
    if (Array.isArray(call.input_messages)) call.input_messages = expandList(calls, index, "input_messages");
    if (Array.isArray(call.tools)) call.tools = expandList(calls, index, "tools");
  });
  return calls;
}

/** The calls before `index` must already be expanded. */
function expandList(calls: readonly JsonObject[], index: number, key: Listed): Json[] {
  let start: Json[] = [];
  const full: Json[] = [];
  for (const item of (calls[index] as JsonObject)[key] as Json[]) {
    if (isObject(item) && "reply_of_call" in item && !("role" in item) && key === "input_messages") {
      const { reply_of_call: call, ...noText } = item;
      const source = typeof call === "number" && call < index ? calls[call] : undefined;
      if (!source) throw new HarnessError(`llm_calls.${index}.${key} refers to a reply that no earlier call has`);
      full.push(Object.assign({ role: "assistant" }, noText, replyOf(source)));
    } else if (isReference(item)) {
      const { same_as_call: call, from = 0, count } = item;
      const isWhole = [call, from, count].every((number) => Number.isInteger(number) && number >= 0);
      const source = isWhole && call < index ? calls[call]?.[key] : undefined;
      if (!Array.isArray(source) || from + count > source.length) {
        throw new HarnessError(`llm_calls.${index}.${key} refers to items that no earlier call has`);
      }
      if (start.length + full.length === 0) start = count === source.length ? source : source.slice(from, from + count);
      else for (let at = from; at < from + count; at++) full.push(source[at] as Json);
    } else full.push(item);
  }
  return start.concat(full);
}
