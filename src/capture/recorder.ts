import * as v from "valibot";
import { normalizeMessage, normalizeRequestedCall } from "../core/messages.js";
import type { LlmCallInput, Recorder, Steps, ToolCallInput } from "../core/recorder.js";
import type { ToolFailure } from "../core/tool-calls.js";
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
import { followChoices } from "./choices.js";
import { isUnedited, type Outline, outlineOf } from "./outline.js";
import { refuseHugeResult } from "./result-size.js";
import { assemble } from "./tree/assemble.js";
import { orderSteps } from "./tree/order.js";
import type { ToolStep } from "./tree/step.js";
import { StepLog } from "./tree/step-log.js";
import { inAskedOrder, isSameCall } from "./tree/tool-list.js";

/** For each message of the last `recordLlmCall` prompt, this holds the given object, our copy and its normal form. */
type LastPrompt = { objects: unknown[]; copies: Json[]; messages: Message[]; outlines: (Outline | undefined)[] };

/** From this many messages on, comparing each one again for every call takes most of a trial's time. */
const LONG_PROMPT = 20;

const amounts = (...keys: [string, ...string[]]): v.GenericSchema =>
  v.object(v.entriesFromList(keys, v.nullish(AMOUNT)));
const LLM_AMOUNTS = amounts("prompt_tokens", "completion_tokens", "cost_usd", "latency_ms", "start_ms");
const TOOL_AMOUNTS = amounts("latency_ms", "llm_call", "start_ms");
const PLACE_TEXTS = ["parent", "agent", "branch"];

/** Collects one trial's calls from the wire, from instrumented tools and by hand, and counts each once. */
export class TrialRecorder implements Recorder {
  readonly metadata: Record<string, unknown> = {};
  readonly secrets = new Set<string>();
  readonly reports: Recorder["reports"] = new Set();
  readonly llmCalls: LlmCall[] = [];
  readonly toolFailures: ToolFailure[] = [];
  coding: CodingRecord | undefined;
  /** Latencies were given by hand, so their sum is the trace's latency. */
  timedByHand = false;
  /** It is set once the trace has been taken, and hears of each call that comes too late to be in it. */
  onLateCall: ((what: string) => void) | undefined;
  readonly log: StepLog = new StepLog();
  readonly #lastPrompt: LastPrompt = { objects: [], copies: [], messages: [], outlines: [] };
  readonly #fromWire = new Set<LlmCall>();
  readonly #recordedTwice = new Set<LlmCall | ToolCall>();
  readonly #ran: ToolStep[] = [];

  recordLlmCall(given: LlmCallInput): void {
    if (typeof given?.model !== "string") throw new HarnessError('recordLlmCall needs a model: { model: "gpt-4o" }');
    this.reports.add("llm_calls").add("tool_calls");
    const fields = toJsonValue(Object.assign({}, given, { input_messages: null })) as JsonObject & { model: string };
    withTextIn(fields, ["provider", "output_text", "timestamp", "error", ...PLACE_TEXTS]);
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
    this.onLateCall?.(`a call to ${call.model} was recorded`);
    this.llmCalls.push(call);
    this.log.addModelCall(call, false);
  }

  recordToolCall(given: ToolCallInput): void {
    if (typeof given?.name !== "string")
      throw new HarnessError('recordToolCall needs a name: { name: "lookup_order" }');
    this.reports.add("tool_calls");
    refuseHugeResult(given.name, given.result);
    const fields = withTextIn(toJsonValue(given), ["error", ...PLACE_TEXTS]) as JsonObject & { name: string };
    validate(TOOL_AMOUNTS, fields, { place: "recordToolCall" });
    fields.latency_ms ??= 0;
    const call = toolCall(fields);
    const seen = this.#ran.findLast(
      (ran) => ran.isInstrumented && !this.#recordedTwice.has(ran.call) && isSameCall(ran.call, call),
    );
    if (seen) {
      this.#recordedTwice.add(seen.call);
      return;
    }
    if (call.latency_ms > 0) this.timedByHand = true;
    this.#addRan(call, false);
  }

  recordCalls(given: Parameters<Recorder["recordCalls"]>[0]): void {
    const { llm_calls, tool_calls } = given ?? {};
    const lists = [llm_calls, tool_calls].filter((list) => list !== undefined);
    const saysNone = isObject(given) && Object.keys(given).length === 0;
    if (!saysNone && (lists.length === 0 || !lists.every(Array.isArray)))
      throw new HarnessError(
        "a report of calls needs a list: { tool_calls: [{ name, arguments }], llm_calls: [{ model }] }",
      );
    if (saysNone || llm_calls) this.reports.add("llm_calls");
    if (saysNone || tool_calls) this.reports.add("tool_calls");
    for (const call of llm_calls ?? []) this.recordLlmCall(call);
    for (const call of tool_calls ?? []) this.recordToolCall(call);
  }

  startModelCall(request: Partial<LlmCall> & { model: string }): LlmCall {
    const call = llmCall({ ...request, input_messages: this.#shareMessages(request.input_messages ?? []) });
    for (const earlier of this.llmCalls) if (earlier.choices) followChoices(earlier, call.input_messages);
    const previousTools = this.llmCalls.at(-1)?.tools;
    if (call.tools && jsonEqual(call.tools, previousTools)) call.tools = previousTools;
    this.llmCalls.push(call);
    this.#fromWire.add(call);
    this.log.addModelCall(call, true);
    return call;
  }

  startToolCall(name: string, args: Json): ToolCall {
    return this.#addRan(toolCall({ name, arguments: args }), true);
  }

  runTool<Result>(call: ToolCall, work: () => Result): Result {
    const step = this.#ran.findLast((ran) => ran.call === call);
    return step ? this.log.runTool(step, work) : work();
  }

  runSpan<Result>(name: string, work: () => Result): Result {
    return this.log.runSpan(name, work);
  }

  markRacing(calls: readonly LlmCall[]): void {
    this.log.markRacing(calls);
  }

  startHttpCall(request: Pick<HttpCall, "method" | "url" | "body">): HttpCall {
    const call: HttpCall = { ...request, status: null, latency_ms: 0 };
    this.log.addRequest(call);
    return call;
  }

  repeatHttpCall(call: HttpCall): void {
    this.log.addRequest(call);
  }

  lastModelCall(): number {
    return this.log.lastModelCall();
  }

  runningTools(url?: string): string[] {
    return this.log.runningTools(url);
  }

  httpCalls(): HttpCall[] {
    return this.steps().http_calls;
  }

  toolCalls(): ToolCall[] {
    return this.steps().tool_calls;
  }

  /** Returns copies of the steps so far. It sorts `llmCalls` into their order, so that one index serves both. */
  steps(): Steps {
    if (this.coding || this.llmCalls.length !== this.log.models.length) return this.#stepsOfAdapter();
    const order = orderSteps(this.log.steps);
    let at = 0;
    for (const step of order.steps) if (step.kind === "llm") this.llmCalls[at++] = step.call;
    return assemble(order, this.toolFailures);
  }

  /** A coding agent's adapter lists the calls itself, in the order of the agent's own stream. */
  #stepsOfAdapter(): Steps {
    const copies = <Call extends object>(calls: Call[]): Call[] => calls.map((call) => ({ ...call }));
    return {
      llm_calls: this.llmCalls.map(({ choices: _, ...call }) => call),
      tool_calls: inAskedOrder(copies(this.#ran.map(({ call }) => call)), this.llmCalls, (call) => call),
      http_calls: copies([...new Set(this.log.steps.flatMap((step) => (step.kind === "http" ? [step.call] : [])))]),
      spans: [],
    };
  }

  #addRan(call: ToolCall, isInstrumented: boolean): ToolCall {
    this.onLateCall?.(`the tool '${call.name}' was called`);
    this.#ran.push(this.log.addToolCall(call, isInstrumented));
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
