// A baseline holds no response, so each request notes where the prompts after it quote what it got back.
import type { Answer } from "../../capture/volatile/trial-values.js";
import type { Masking } from "../../core/mask.js";
import { leafTexts, QuotedTexts } from "../../core/quotes.js";
import type { Message, Trace } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { parseEmbeddedJson } from "../../platform/json.js";

/** A longer response is a download, and reading its words would slow each trial. */
const LONGEST_RESPONSE = 500_000;
/** A shorter stretch, such as a count of 1, stands in most prompts anyway. */
const SHORTEST_QUOTE = 3;

/** Marks the masked trace. Only places are stored, so nothing of a response that a mask hides. */
export function markQuotedResponses({ trace, text: mask }: Masking, answers: readonly Answer[]): void {
  if (!trace.http_calls?.length || trace.llm_calls.length === 0) return;
  const responses = groupBy(answers, ({ request }) => `${request.method} ${mask(request.url)}`);
  const prompts = newTexts(trace.llm_calls);
  for (const request of trace.http_calls) {
    const key = `${request.method} ${request.url}`;
    const later = prompts.filter(({ call }) => call > (request.llm_call ?? -1));
    if (later.length === 0 || !responses.has(key)) continue;
    const texts = (responses.get(key) ?? []).map((answer) => answer.text());
    // The first request to an address stands for all of them.
    responses.delete(key);
    const quoted = new QuotedTexts(
      texts.flatMap((text) => (text.length > LONGEST_RESPONSE ? [] : leafTexts(parseEmbeddedJson(text) ?? text))),
    );
    const places = later.flatMap(({ call, message, text }) =>
      quoted
        .stretchesIn(text)
        .flatMap(([start, end]) => (end - start < SHORTEST_QUOTE ? [] : `${call}.${message}:${start}-${end}`)),
    );
    if (places.length > 0) request.quoted_at = places.join(" ");
  }
}

/** The texts that the code put into the prompts, each where it first stands. */
function newTexts(calls: Trace["llm_calls"]): { call: number; message: number; text: string }[] {
  const seen = new Set<Message["content"]>();
  return calls.flatMap(({ input_messages }, call) =>
    input_messages.flatMap(({ role, content }, message) => {
      if (role === "tool" || role === "assistant" || seen.has(content)) return [];
      const text = leafTexts(content).join("\n");
      const isNew = !seen.has(text);
      seen.add(content).add(text);
      return isNew ? { call, message, text } : [];
    }),
  );
}
