// A cache of plain values shows in no promise. It shows in a model's reply that turns up in a later trial.
import { userText } from "../../capture/tree/conversations.js";
import { distinctMessages } from "../../core/prompts.js";
import type { LlmCall } from "../../core/trace.js";
import { asText, type Json } from "../../platform/json.js";

/** A shorter reply may be a stock phrase that the agent's code has too. */
const TELLING_LENGTH = 40;
/** A cache is filled early in a run, and each reply that is kept costs every later trial a search. */
const MOST_REPLIES = 32;

/** What a trial sent to its model and gave back, and the texts that it may have had from elsewhere. */
export interface TrialTexts {
  calls: readonly LlmCall[];
  outputs: Json;
  sources(): string[];
}

/** A text may stand in another as it is, or escaped as JSON. */
const holds = (outer: string, inner: string): boolean =>
  outer.includes(inner) || outer.includes(JSON.stringify(inner).slice(1, -1));

/** Remembers the first replies of one suite's trials. */
export class CachedReplies {
  readonly #makers = new Map<string, string>();

  /** Names the earlier trial whose reply this one used, though its own model never gave it. */
  makerOf({ calls, outputs, sources }: TrialTexts): string | undefined {
    if (this.#makers.size === 0) return undefined;
    const messages = distinctMessages(calls.map((call) => call.input_messages));
    const instructions = messages.filter(({ role }) => role === "system" || role === "developer");
    const used = [
      asText(outputs),
      ...new Set(calls.map(userText)),
      ...instructions.map(({ content }) => asText(content)),
    ];
    for (const [reply, maker] of this.#makers) {
      if (!used.some((text) => holds(text, reply))) continue;
      const own = [...calls.map((call) => asText([call.output_text, call.tool_calls])), ...sources()];
      if (!own.some((text) => holds(text, reply))) return maker;
    }
    return undefined;
  }

  /** A reply that quotes its prompt is left out, since another trial may have that text from the same source. */
  add(calls: readonly LlmCall[], maker: string): void {
    for (const { output_text, input_messages } of calls) {
      if (this.#makers.size >= MOST_REPLIES) return;
      const reply = output_text.trim();
      if (reply.length < TELLING_LENGTH || this.#makers.has(reply)) continue;
      if (!input_messages.some(({ content }) => holds(asText(content), reply))) this.#makers.set(reply, maker);
    }
  }
}
