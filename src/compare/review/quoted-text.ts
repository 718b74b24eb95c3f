// Text that a prompt took from the input, a reply, a tool's result or a response is an effect, and no edit.
import { leafTexts, QuotedTexts, wordsIn } from "../../core/quotes.js";
import type { HttpCall, Trace } from "../../core/trace.js";
import { jsonEqual, parseEmbeddedJson } from "../../platform/json.js";
import type { DiffLine, Hunk } from "../diff-types.js";
import { requestName } from "../requests.js";
import { type Action, type Comparison, plainAction } from "./case-actions.js";

/** What a trace's prompts quote of one request's response. */
function quotesOf({ llm_calls }: Trace, { quoted_at = "" }: HttpCall): string[] {
  return [...quoted_at.matchAll(/(\d+)\.(\d+):(\d+)-(\d+)/g)].map((match) => {
    const [call = 0, message = 0, start, end] = match.slice(1).map(Number);
    return leafTexts(llm_calls[call]?.input_messages[message]?.content).join("\n").slice(start, end);
  });
}

/** What the code could put into the prompt of the model call with this index. */
function sourcesOf({ input, turns = [], llm_calls, tool_calls }: Trace, call: number): string[] {
  const replies = llm_calls.slice(0, call).map(({ output_text: text }) => parseEmbeddedJson(text) ?? text);
  const results = tool_calls.flatMap(({ llm_call = -1, result }) => (llm_call < call ? [result] : []));
  return leafTexts([input, turns.map((turn) => turn?.input ?? null), replies, results]);
}

/** Takes the lines that only quote something out of the changes to one case's prompts. */
export class Quotes {
  /** The responses that changed a prompt. */
  readonly actions: Action[] = [];
  readonly #comparison: Comparison;
  readonly #stored: readonly [Trace, Trace];
  readonly #texts = new Map<number, QuotedTexts[] | undefined>();

  /** Only the `stored` traces say where a prompt quotes a response. */
  constructor(comparison: Comparison, stored: readonly [Trace, Trace]) {
    this.#comparison = comparison;
    this.#stored = stored;
  }

  /** `place` is the row of the model call. It returns undefined if nothing but quoted text changed. */
  without(hunk: Hunk, place: number): Hunk | undefined {
    if (!this.#texts.has(place)) this.#texts.set(place, this.#textsAt(place));
    const [old, now] = this.#texts.get(place) ?? [];
    if (!old || !now) return hunk;
    const kinds = hunk.lines.map((line) => changeIn(line, line.kind === "removed" ? old : now));
    if (!kinds.includes("quoted")) return hunk;
    this.#noteResponses(hunk, place);
    return kinds.includes("own") ? { ...hunk, lines: hunk.lines.filter((_, at) => kinds[at] !== "quoted") } : undefined;
  }

  /** If all that could be quoted is as before, the code now quotes it otherwise, which is an edit. */
  #textsAt(place: number): QuotedTexts[] | undefined {
    const { before, after, diff } = this.#comparison;
    const row = diff.steps[place];
    const sides = this.#stored.map((stored, side) => [
      ...(side === 0 ? sourcesOf(before, row?.before ?? 0) : sourcesOf(after, row?.after ?? 0)),
      ...(stored.http_calls ?? []).flatMap((call) => quotesOf(stored, call)),
    ]);
    return jsonEqual(sides[0], sides[1]) ? undefined : sides.map((texts) => new QuotedTexts(texts));
  }

  #noteResponses({ lines }: Hunk, place: number): void {
    const names = new Set(this.#stored.flatMap(({ http_calls = [] }) => http_calls.map(requestName)));
    for (const name of names) {
      const quotes = this.#stored.map((trace) =>
        (trace.http_calls ?? []).flatMap((call) => (requestName(call) === name ? quotesOf(trace, call) : [])),
      );
      const [old, now] = quotes.map((texts) => new QuotedTexts(texts)) as [QuotedTexts, QuotedTexts];
      const isCause = lines.some((line) => changeIn(line, line.kind === "removed" ? old : now) === "quoted");
      if (!isCause || this.actions.some((action) => action.name === name)) continue;
      const { steps } = this.#comparison.diff;
      // A request that changed is an action already.
      if (steps.some((row) => row.kind === "http" && row.name === name && row.status !== "same")) continue;
      const [before, after] = quotes.map((texts) => texts.join(" … "));
      const values = [{ path: "response", before, after }];
      const label = steps.find((row) => row.kind === "http" && row.name === name)?.label ?? "request";
      this.actions.push(plainAction({ kind: "result", step: "request", name, label, place: place - 0.5, values }));
    }
  }
}

/** Whether a line's changed words are all quoted. Numbers between quotes, as in a list of documents, don't count against it. */
function changeIn({ kind, spans }: DiffLine, texts: QuotedTexts): "quoted" | "own" | "none" {
  if (kind === "same") return "none";
  const stretches = texts.stretchesIn(spans.map(({ text }) => text).join(""));
  let offset = 0;
  const words = spans.flatMap(({ text, changed }) => {
    const start = offset;
    offset += text.length;
    return (changed ? wordsIn(text) : []).map(({ 0: word, index }) => ({
      word,
      isQuoted: stretches.some(([from, to]) => from <= start + index && start + index < to),
    }));
  });
  if (words.length === 0) return "none";
  const isQuoted =
    words.some((one) => one.isQuoted) && words.every((one) => one.isQuoted || /^\d{1,2}$/.test(one.word));
  return isQuoted ? "quoted" : "own";
}
