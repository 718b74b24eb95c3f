import * as v from "valibot";
import { normalizeMessage, normalizeRequestedCall } from "../core/messages.js";
import type { LlmCallInput, Recorder, ToolCallInput } from "../core/recorder.js";
import { markFailures, type ToolFailure, toolCallsCarriedBy } from "../core/tool-calls.js";
import {
  type CodingRecord,
  type HttpCall,
  type LlmCall,
  llmCall,
  type Message,
  type ToolCall,
  toolCall,
} from "../core/trace.js";
import { HarnessError } from "../platform/errors.js";
import { asText, isObject, type Json, type JsonObject, jsonEqual, toJsonValue } from "../platform/json.js";
import { AMOUNT, validate } from "../platform/schema.js";
import { isUnedited, type Outline, outlineOf } from "./outline.js";

/** For each message of the last `recordLlmCall` prompt, this holds the given object, our copy and its normal form. */
type LastPrompt = { objects: unknown[]; copies: Json[]; messages: Message[]; outlines: (Outline | undefined)[] };

/** From this many messages on, comparing each one again for every call takes most of a trial's time. */
const LONG_PROMPT = 20;

const amounts = (...keys: [string, ...string[]]): v.GenericSchema =>
  v.object(v.entriesFromList(keys, v.nullish(AMOUNT)));
const LLM_AMOUNTS = amounts("prompt_tokens", "completion_tokens", "cost_usd", "latency_ms");
const TOOL_AMOUNTS = amounts("latency_ms", "llm_call");

/** Collects one trial's calls from the wire, from instrumented tools and by hand, and counts each once. */
export class TrialRecorder implements Recorder {
  readonly metadata: Record<string, unknown> = {};
  readonly secrets = new Set<string>();
  readonly llmCalls: LlmCall[] = [];
  readonly toolFailures: ToolFailure[] = [];
  coding: CodingRecord | undefined;
  /** Latencies were given by hand, so their sum is the trace's latency. */
  timedByHand = false;
  readonly #lastPrompt: LastPrompt = { objects: [], copies: [], messages: [], outlines: [] };
  readonly #fromWire = new Set<LlmCall>();
  readonly #recordedTwice = new Set<LlmCall | ToolCall>();
  readonly #ran: { call: ToolCall; instrumented: boolean }[] = [];
  readonly #requests: HttpCall[] = [];

  recordLlmCall(given: LlmCallInput): void {
    if (typeof given?.model !== "string") throw new HarnessError('recordLlmCall needs a model: { model: "gpt-4o" }');
    const fields = toJsonValue(Object.assign({}, given, { input_messages: null })) as JsonObject & { model: string };
    withTextIn(fields, ["provider", "output_text", "timestamp", "error"]);
    if ("parameters" in fields && !isObject(fields.parameters)) delete fields.parameters;
    if (fields.tools !== undefined)
      fields.tools = listOf(fields.tools).map((tool) => (isObject(tool) ? tool : { name: tool }));
    validate(LLM_AMOUNTS, fields, { place: "recordLlmCall" });
    fields.input_messages = this.#copyPrompt(given.input_messages);
    fields.tool_calls = listOf(fields.tool_calls).map(normalizeRequestedCall);
    fields.latency_ms ??= 0;
    const call = llmCall(fields);
    const seen = this.#fromWire.size === 0 ? undefined : this.llmCalls.findLast((wire) => this.#duplicates(call, wire));
    if (seen) {
      this.#recordedTwice.add(seen);
      return;
    }
    if (call.latency_ms > 0) this.timedByHand = true;
    this.llmCalls.push(call);
  }

  recordToolCall(given: ToolCallInput): void {
    if (typeof given?.name !== "string")
      throw new HarnessError('recordToolCall needs a name: { name: "lookup_order" }');
    const fields = withTextIn(toJsonValue(given), ["error"]) as JsonObject & { name: string };
    validate(TOOL_AMOUNTS, fields, { place: "recordToolCall" });
    fields.latency_ms ??= 0;
    const call = toolCall(fields);
    const seen = this.#ran.findLast(
      (ran) => ran.instrumented && !this.#recordedTwice.has(ran.call) && sameCall(ran.call, call),
    );
    if (seen) {
      this.#recordedTwice.add(seen.call);
      return;
    }
    if (call.latency_ms > 0) this.timedByHand = true;
    this.#addRan(call, false);
  }

  startModelCall(request: Partial<LlmCall> & { model: string }): LlmCall {
    const call = llmCall({ ...request, input_messages: this.#shareMessages(request.input_messages ?? []) });
    const previousTools = this.llmCalls.at(-1)?.tools;
    if (call.tools && jsonEqual(call.tools, previousTools)) call.tools = previousTools;
    this.llmCalls.push(call);
    this.#fromWire.add(call);
    return call;
  }

  startToolCall(name: string, args: Json): ToolCall {
    return this.#addRan(toolCall({ name, arguments: args }), true);
  }

  startHttpCall(request: Pick<HttpCall, "method" | "url" | "body">): HttpCall {
    const call: HttpCall = { ...request, status: null, latency_ms: 0 };
    if (this.llmCalls.length > 0) call.llm_call = this.llmCalls.length - 1;
    this.#requests.push(call);
    return call;
  }

  runningTools(): string[] {
    return this.llmCalls.at(-1)?.tool_calls.map(({ name }) => name) ?? [];
  }

  httpCalls(): HttpCall[] {
    return this.#requests.map((call) => ({ ...call }));
  }

  toolCalls(): ToolCall[] {
    if (this.#fromWire.size === 0) return this.#inAskedOrder(this.#ran.map(({ call }) => ({ ...call })));
    const onWire = this.llmCalls.map((call) => (this.#fromWire.has(call) ? call : { ...call, tool_calls: [] }));
    const asked = toolCallsCarriedBy(onWire);
    markFailures(asked, onWire, this.toolFailures);
    const unmatched = new Set(asked);
    const claim = (ran: ToolCall, fits: (candidate: ToolCall) => boolean): boolean => {
      const before = [...unmatched].filter((call) => (call.llm_call ?? 0) <= (ran.llm_call ?? -1) && fits(call));
      const match = before.find((call) => call.llm_call === before.at(-1)?.llm_call);
      if (!match) return false;
      unmatched.delete(match);
      const hasOwnArguments = isObject(ran.arguments) && Object.keys(ran.arguments).length > 0;
      if (hasOwnArguments && !match.invalid_arguments) match.arguments = ran.arguments;
      Object.assign(match, { result: ran.result ?? match.result, latency_ms: ran.latency_ms });
      match.error = ran.error ?? match.error;
      return true;
    };
    const unasked = this.#ran
      .map(({ call }) => call)
      .filter((ran) => !claim(ran, (call) => sameCall(call, ran)))
      .filter((ran) => !claim(ran, (call) => call.name === ran.name));
    return [...asked, ...unasked.map((call) => ({ ...call }))].sort((a, b) => (a.llm_call ?? -1) - (b.llm_call ?? -1));
  }

  /** Tools that one model call asked for may finish in any order, and the trace keeps the order that the model gave. */
  #inAskedOrder(calls: ToolCall[]): ToolCall[] {
    if (!this.llmCalls.some((call) => call.tool_calls.length > 1)) return calls;
    const rank = (call: ToolCall): number =>
      this.llmCalls[call.llm_call ?? -1]?.tool_calls.findIndex((asked) => sameCall(asked, call)) ?? -1;
    const slots = calls.flatMap((call, at) => (rank(call) < 0 ? [] : [at]));
    const sorted = slots
      .map((at) => calls[at] as ToolCall)
      .sort((a, b) => (a.llm_call ?? 0) - (b.llm_call ?? 0) || rank(a) - rank(b));
    for (const [place, at] of slots.entries()) calls[at] = sorted[place] as ToolCall;
    return calls;
  }

  #addRan(call: ToolCall, instrumented: boolean): ToolCall {
    if (call.llm_call === undefined && this.llmCalls.length > 0) call.llm_call = this.llmCalls.length - 1;
    this.#ran.push({ call, instrumented });
    return call;
  }

  /** Tells whether a call from `recordLlmCall` only repeats one that was already captured. */
  #duplicates(byHand: LlmCall, wire: LlmCall): boolean {
    if (!this.#fromWire.has(wire) || this.#recordedTwice.has(wire)) return false;
    if (byHand.model !== wire.model && byHand.model !== wire.response_model) return false;
    const sameTokens = byHand.prompt_tokens === null || byHand.prompt_tokens === wire.prompt_tokens;
    return sameTokens && (byHand.output_text === "" || byHand.output_text === wire.output_text);
  }

  /** A message that has not changed since the last prompt is not copied again. */
  #copyPrompt(given: unknown): Message[] {
    const prompt = listOf(given as Json);
    const { objects, copies, messages, outlines } = this.#lastPrompt;
    for (let at = 0; at < prompt.length; at++) {
      if (isUnedited(prompt[at], outlines[at])) continue;
      const isKnown = at < copies.length && jsonEqual(prompt[at], copies[at]);
      if (!isKnown) messages[at] = normalizeMessage((copies[at] = toJsonValue(prompt[at])));
      // An agent that builds its messages anew for each call would gain nothing from an outline.
      outlines[at] =
        isKnown && prompt.length > LONG_PROMPT && prompt[at] === objects[at] ? outlineOf(prompt[at]) : undefined;
      objects[at] = prompt[at];
    }
    return messages.slice(0, prompt.length);
  }

  /** Each prompt repeats the last one. Sharing the objects keeps memory, masking and comparing linear. */
  #shareMessages(messages: Message[]): Message[] {
    const previous = this.llmCalls.at(-1)?.input_messages ?? [];
    return messages.map((message, at) => (jsonEqual(message, previous[at]) ? (previous[at] as Message) : message));
  }
}

function sameCall(left: { name: string; arguments: Json }, right: ToolCall): boolean {
  return left.name === right.name && jsonEqual(left.arguments, right.arguments);
}

/** JavaScript callers may pass a number or an object where a stored file must hold text. */
function withTextIn(given: Json, keys: string[]): JsonObject {
  const fields = given as JsonObject;
  for (const key of keys) {
    if (fields[key] === undefined) continue;
    if (fields[key] === null || fields[key] === false) delete fields[key];
    else fields[key] = asText(fields[key]);
  }
  return fields;
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : value == null ? [] : [value];
}
