import type { LlmCall, Message, Trace } from "../core/trace.js";
import { canonicalJson, type Json, parseEmbeddedJson } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { type AlignedPair, align } from "./align.js";
import type { DiffCollector } from "./diff-collector.js";
import type { AlignedStep } from "./diff-types.js";
import { readableText } from "./text-diff.js";

/** Numbers messages by what they say, so that long prompts are compared as lists of numbers. */
class Numbering {
  readonly #byObject = new Map<Message, number>();
  readonly #byText = new Map<string, number>();

  of(message: Message): number {
    let number = this.#byObject.get(message);
    if (number === undefined) {
      const text = canonicalJson(message);
      number = this.#byText.get(text) ?? this.#byText.size;
      this.#byText.set(text, number);
      this.#byObject.set(message, number);
    }
    return number;
  }
}

interface Side {
  name: "before" | "after";
  trace: Trace;
  /** The prompt of the last call that had a counterpart. */
  compared: number[];
  /** The row of the call in which each message first appeared. */
  firstRow: Map<number, AlignedStep>;
  /** What replies and tool results look like in a later prompt, for the steps that already show a difference. */
  explained: Set<string>;
}

/** Adds to each model call's row the messages that differ there for the first time. */
export function diffPrompts(rows: AlignedStep[], before: Trace, after: Trace, collector: DiffCollector): void {
  const numbering = new Numbering();
  const sides = [sideOf("before", before, after, rows), sideOf("after", after, before, rows)] as const;
  // A coding agent's prompt is saved with its first call alone, which may be paired with a later one.
  const unchanged = before.coding && after.coding ? inBoth(before, after, numbering) : new Set<number>();
  const accounted = new Set(unchanged);
  const unpaired: { row: AlignedStep; side: Side; message: Message; at: number }[] = [];

  for (const [place, row] of rows.entries()) {
    if (row.kind !== "llm") continue;
    collector.place = place;
    const prompts = sides.map((side) => {
      const prompt = side.trace.llm_calls[row[side.name] ?? -1]?.input_messages ?? [];
      const numbers = prompt.map((message, at) => {
        const number = numbering.of(message);
        if (side.firstRow.has(number)) return number;
        side.firstRow.set(number, row);
        if (isUnpaired(row)) unpaired.push({ row, side, message, at });
        return number;
      });
      return { prompt, numbers };
    }) as [Prompt, Prompt];
    if (isUnpaired(row)) continue;
    for (const pair of alignNewMessages(sides, prompts)) {
      const numbers = [prompts[0].numbers[pair.before ?? -1], prompts[1].numbers[pair.after ?? -1]];
      for (const number of numbers) if (number !== undefined) accounted.add(number);
      if (numbers.every((number) => number === undefined || unchanged.has(number))) continue;
      if ((numbers[0] === numbers[1] && !pair.moved) || !collector.isFirstTime(`message ${numbers}`)) continue;
      // The change is shown at the first call that had it, even if that call was itself added or removed.
      const earlier = sides.map((side, at) => side.firstRow.get(numbers[at] ?? -1));
      const owner = earlier.find((first) => first && isUnpaired(first)) ?? row;
      showMessage(owner, pair, sides, prompts, collector);
    }
  }

  for (const { row, side, message, at } of unpaired) {
    if (accounted.has(numbering.of(message)) || ["assistant", "tool"].includes(message.role)) continue;
    const [old, now] = side.name === "before" ? [textOf(message), ""] : ["", textOf(message)];
    row.texts.push(...collector.text(labelOf(message, at), old, now, { once: true }));
  }
}

type Prompt = { prompt: Message[]; numbers: number[] };

function inBoth(before: Trace, after: Trace, numbering: Numbering): Set<number> {
  const numbersOf = ({ llm_calls }: Trace): number[] =>
    llm_calls.flatMap((call) => call.input_messages.map((message) => numbering.of(message)));
  const old = new Set(numbersOf(before));
  return new Set(numbersOf(after).filter((number) => old.has(number)));
}

function isUnpaired(row: AlignedStep): boolean {
  return row.before === undefined || row.after === undefined;
}

/** If both prompts only grew since they were last compared, only their new messages are aligned. */
function alignNewMessages(sides: readonly [Side, Side], prompts: [Prompt, Prompt]): AlignedPair[] {
  const grew = sides.every((side, at) =>
    side.compared.every((number, place) => number === prompts[at]?.numbers[place]),
  );
  const [from, to] = sides.map((side) => (grew ? side.compared.length : 0)) as [number, number];
  const keys = ({ prompt, numbers }: Prompt, start: number): (string | number)[][] =>
    numbers.slice(start).map((number, at) => [number, prompt[start + at]?.role ?? ""]);
  sides[0].compared = prompts[0].numbers;
  sides[1].compared = prompts[1].numbers;
  return align(keys(prompts[0], from), keys(prompts[1], to), { moves: true }).map(({ before, after, moved }) => ({
    before: before === undefined ? undefined : before + from,
    after: after === undefined ? undefined : after + to,
    moved,
  }));
}

function showMessage(
  row: AlignedStep,
  pair: AlignedPair,
  sides: readonly [Side, Side],
  prompts: [Prompt, Prompt],
  collector: DiffCollector,
): void {
  const messages = [prompts[0].prompt[pair.before ?? -1], prompts[1].prompt[pair.after ?? -1]];
  const [old, now] = messages;
  const isExplained = (message: Message | undefined, at: number): boolean =>
    !message || (sides[at] as Side).explained.has(messageKey(message.role, message.content, message.tool_calls));
  // A tool result that was added or removed with the reply that asked for it is no separate change.
  const side = old ? 0 : 1;
  const asking = (): Message | undefined =>
    prompts[side].prompt.slice(0, pair.before ?? pair.after).findLast(({ role }) => role !== "tool");
  const isLoneResult = (!old || !now) && messages[side]?.role === "tool";
  if (messages.every(isExplained)) return;
  const asker = isLoneResult ? asking() : undefined;
  if (asker?.tool_calls?.length === 1 && isExplained(asker, side)) return;

  const label = labelOf((now ?? old) as Message, (pair.after ?? pair.before) as number);
  if (pair.moved) {
    // When steps change places, the messages that repeat them move too, and the steps already show that.
    if (now?.role !== "system" && now?.role !== "user" && sides[1].explained.size > 0) return;
    row.values.push({ path: `place of ${label}`, before: (pair.before ?? 0) + 1, after: (pair.after ?? 0) + 1 });
  } else row.texts.push(...collector.text(label, textOf(old), textOf(now), { once: true }));
}

function sideOf(name: Side["name"], trace: Trace, other: Trace, rows: AlignedStep[]): Side {
  const explained = new Set<string>();
  // A move also shifts the calls that it passes.
  const hasMoves = rows.some((row) => row.status === "moved");
  const replyKey = (call: LlmCall | undefined): string =>
    call ? messageKey("assistant", call.output_text, call.tool_calls) : "";
  for (const row of rows) {
    const at = row[name];
    if (at === undefined) continue;
    if (row.kind === "llm") {
      const key = replyKey(trace.llm_calls[at]);
      if (key !== replyKey(other.llm_calls[row[name === "before" ? "after" : "before"] ?? -1])) explained.add(key);
    } else if (row.status !== "same" || hasMoves) {
      const { result, error } = trace.tool_calls[at] ?? {};
      explained.add(messageKey("tool", result)).add(messageKey("tool", stringifyJson(result)));
      if (error) explained.add(messageKey("tool", error));
    }
  }
  return { name, trace, compared: [], firstRow: new Map(), explained };
}

function messageKey(role: string, content: Json | undefined, calls: Message["tool_calls"] = []): string {
  const value = typeof content === "string" ? (parseEmbeddedJson(content) ?? content) : (content ?? "");
  // A tool's number or boolean result is sent to the model as text.
  return canonicalJson([
    role,
    typeof value === "object" ? value : String(value),
    calls.map((call) => [call.name, call.arguments]),
  ]);
}

function labelOf(message: Message, at: number): string {
  const isSystem = at === 0 && (message.role === "system" || message.role === "developer");
  return isSystem ? "system prompt" : `message ${at + 1} (${message.role})`;
}

function textOf(message: Message | undefined): string {
  if (!message) return "";
  const { content = "", name, is_error, tool_calls: calls = [] } = message;
  const parts = Array.isArray(content) && message.role !== "tool" ? content.map(partText) : [readableText(content)];
  const lines = [
    ...parts.filter((part) => part !== ""),
    ...calls.map((call) => `[calls ${call.name} ${canonicalJson(call.arguments)}]`),
    ...(name === undefined ? [] : [`[name: ${name}]`]),
    ...(is_error ? ["[error]"] : []),
  ];
  return lines.join("\n") || "[empty]";
}

function partText(part: Json): string {
  const { type, text } = (part ?? {}) as { type?: Json; text?: Json };
  return type === "text" && typeof text === "string" ? text : canonicalJson(part);
}
