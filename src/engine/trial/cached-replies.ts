// A cache of plain values shows in no promise. It shows in a model's reply that turns up in a later trial.
import { userText } from "../../capture/tree/conversations.js";
import { distinctMessages } from "../../core/prompts.js";
import type { LlmCall, RequestedToolCall } from "../../core/trace.js";
import { asText, canonicalJson, type Json } from "../../platform/json.js";

/** A shorter reply may be a stock phrase that the agent's code has too. */
const TELLING_LENGTH = 40;
const MOST_ALIKE = 32;
const MARKS = 2 ** 16;

/** What a trial sent to its model and gave back, and the texts that it may have had from elsewhere. */
export interface TrialTexts {
  calls: readonly LlmCall[];
  outputs: Json;
  sources(): string[];
}

/** A text may stand in another as it is, or escaped as JSON. */
const holds = (outer: string, inner: string): boolean =>
  outer.includes(inner) || outer.includes(JSON.stringify(inner).slice(1, -1));

/** Sums up four letters of the opening that starts at `at`, so that most places in a text need no closer look. */
function markAt(text: string, at: number): number {
  let mark = 0;
  for (let offset = 0; offset < TELLING_LENGTH; offset += 13) mark = mark * 41 + text.charCodeAt(at + offset);
  return mark % MARKS;
}

/** Remembers the replies of one suite's trials, and finds any of them in one pass over a text. */
export class CachedReplies {
  /** For each opening, this maps the replies that have it to their makers. */
  readonly #makers = new Map<string, Map<string, string>>();
  readonly #marks = new Uint8Array(MARKS);

  /** Names the earlier trial whose reply this one used, though its own model never gave it. */
  makerOf({ calls, outputs, sources }: TrialTexts): string | undefined {
    if (this.#makers.size === 0) return undefined;
    const messages = distinctMessages(calls.map((call) => call.input_messages));
    const instructions = messages.filter(({ role }) => role === "system" || role === "developer");
    const used = [asText(outputs), ...calls.map(userText), ...instructions.map(({ content }) => asText(content))];
    let own: string[] | undefined;
    for (const text of new Set(used)) {
      for (const [reply, maker] of this.#candidatesIn(text)) {
        if (!holds(text, reply)) continue;
        own ??= [...calls.map((call) => asText([call.output_text, call.tool_calls])), ...sources()];
        if (!own.some((source) => holds(source, reply))) return maker;
      }
    }
    return undefined;
  }

  /** A reply that quotes its prompt is left out, since another trial may have that text from the same source. */
  add(calls: readonly LlmCall[], maker: string): void {
    for (const { output_text, input_messages } of calls) {
      const reply = output_text.trim();
      if (reply.length < TELLING_LENGTH || this.#makers.get(reply.slice(0, TELLING_LENGTH))?.has(reply)) continue;
      if (input_messages.some(({ content }) => holds(asText(content), reply))) continue;
      for (const form of [reply, JSON.stringify(reply).slice(1)]) {
        const opening = form.slice(0, TELLING_LENGTH);
        const known = this.#makers.get(opening) ?? new Map();
        // Replies that open alike are a template's, and a few of them show a cache as well as all would.
        if (known.size < MOST_ALIKE) this.#makers.set(opening, known.set(reply, maker));
        this.#marks[markAt(form, 0)] = 1;
      }
    }
  }

  #candidatesIn(text: string): Map<string, string> {
    const found = new Map<string, string>();
    for (let at = 0; at <= text.length - TELLING_LENGTH; at++) {
      if (this.#marks[markAt(text, at)] === 0) continue;
      for (const [reply, maker] of this.#makers.get(text.slice(at, at + TELLING_LENGTH)) ?? []) found.set(reply, maker);
    }
    return found;
  }
}

/** Remembers the tool calls that models asked for in a run. Their ids show a cache, however short the reply. */
export class AskedCalls {
  readonly #makers = new Map<string, string>();

  /** Names the earlier trial whose model asked for a call that this one's prompt has, and then adds this one's. */
  makerOf(calls: readonly LlmCall[], inputs: Json, name: string): string | undefined {
    const keysOf = (asked: readonly RequestedToolCall[] = []): string[] =>
      asked.flatMap((call) => (call.id ? canonicalJson([call.id, call.name, call.arguments]) : []));
    const own = new Set(calls.flatMap((call) => keysOf(call.tool_calls)));
    const ownIds = new Set(calls.flatMap((call) => call.tool_calls.map(({ id }) => id)));
    const given = distinctMessages(calls.map((call) => call.input_messages))
      .flatMap((message) => message.tool_calls ?? [])
      .filter(({ id }) => id && !ownIds.has(id) && !asText(inputs).includes(id));
    const maker = keysOf(given).flatMap((key) => this.#makers.get(key) ?? [])[0];
    for (const key of own) this.#makers.set(key, name);
    return maker;
  }
}
