import { requestedToolCall } from "../../../core/tool-calls.js";
import { type LlmCall, llmCall, type ToolCall, toolCall, UNKNOWN_MODEL } from "../../../core/trace.js";
import type { Json, JsonObject } from "../../../platform/json.js";

/** A format reads the events that one agent prints or logs. No method may throw on odd input. */
export interface StreamFormat {
  /** Returns true for an event that only this format has. */
  recognises(event: JsonObject): boolean;
  /** Starts reading a stream. The returned function takes each event in order. */
  reader(transcript: Transcript): (event: JsonObject) => void;
}

type ToolKind = NonNullable<ToolCall["kind"]>;

export interface Failure {
  /** `login` and `model` are the machinery's faults; `turns` is the agent's own limit; `agent` is anything else. */
  cause: "login" | "model" | "turns" | "agent";
  message: string;
}

export const ERROR_TYPES: Record<Failure["cause"], string> = {
  login: "AuthenticationError",
  model: "ModelError",
  turns: "MaxTurnsError",
  agent: "AgentError",
};

/** `prompt` includes both cache counts, and `completion` includes `reasoning`. */
export type Usage = { prompt: number; completion: number; cached?: number; cacheWrite?: number; reasoning?: number };

const REFUSED_LOGIN =
  /(?:^|status:? |code"?: ?|error: (?:\w+ )?)40[13]\b|unauthori[sz]ed|authentication[_ ](?:error|failed)|not logged in|(?:invalid|incorrect|missing|no) (?:x-)?api[ _-]?key|api[ _]key (?:is )?(?:not valid|invalid|missing)/i;

/** Classifies a failed model call by its HTTP status, if the agent gives one, or else by its message. */
export function modelFailure(message: string, status = 0): Failure {
  const isLogin = status === 401 || status === 403 || REFUSED_LOGIN.test(message);
  return { cause: isLogin ? "login" : "model", message };
}

/** A transcript collects the calls, output and state of one run from an agent's events. */
export class Transcript {
  readonly llmCalls: LlmCall[] = [];
  readonly toolCalls: ToolCall[] = [];
  /** These tool calls have no result yet. */
  readonly running = new Set<ToolCall>();
  /** These are the user's inputs after the first answer. `at` counts the model calls before each. */
  readonly followUps: { input: string; at: number }[] = [];
  /** The time of the event being read, in milliseconds. */
  now = 0;
  model = "";
  version: string | undefined;
  session: string | undefined;
  input: string | undefined;
  /** This is the text of the agent's latest reply. */
  output = "";
  /** The stream reached its proper end. */
  finished = false;
  failure: Failure | undefined;
  /** The agent went on after a failure. */
  recovered = false;
  /** A model call failed, and the agent is trying again. */
  retrying: Failure | undefined;
  /** The stream has totals only, so one model call stands for all of them. */
  hasOnlyTotals = false;
  /** This counts the model calls whose tools have all run, where the stream marks that. */
  stepsDone = 0;
  /** This is the cost that the agent last reported. In a resumed session it includes the earlier runs. */
  sessionCost = 0;
  readonly #asked = new Map<string, { call: ToolCall; at: number }>();
  #idleSince = 0;

  startCall(provider: string, model = this.model): LlmCall {
    const call = llmCall({ provider, model: model || UNKNOWN_MODEL });
    if (this.llmCalls.length === 0 && this.input !== undefined) {
      call.input_messages = [{ role: "user", content: this.input }];
    }
    this.llmCalls.push(call);
    this.model ||= model;
    this.retrying = undefined;
    return call;
  }

  /** Returns the one call that stands for all of them, in a stream that has only totals. */
  totalsCall(provider: string): LlmCall {
    this.hasOnlyTotals = true;
    return this.llmCalls[0] ?? this.startCall(provider);
  }

  /** Adds a message from the user. Several messages in a row are one input. */
  addInput(text: string): void {
    const [at, last] = [this.llmCalls.length, this.followUps.at(-1)];
    if (at === 0) this.input ??= text;
    else if (last?.at === at) last.input += `\n\n${text}`;
    else this.followUps.push({ input: text, at });
  }

  /** Clears an earlier end or failure, since the agent has gone on. */
  resume(): void {
    this.finished = false;
    this.recovered ||= this.failure !== undefined;
    this.failure = undefined;
    this.startWaiting();
  }

  /** Marks the time from which the next model call's latency is measured. */
  startWaiting(): void {
    this.#idleSince = this.now;
  }

  addText(call: LlmCall, text: string): void {
    if (text === "") return;
    call.output_text += call.output_text === "" ? text : `\n${text}`;
    this.output = call.output_text;
  }

  /** Agents write 0 for tokens that the server didn't report, and those are unknown. */
  setUsage(call: LlmCall, { prompt, completion, cached, cacheWrite, reasoning }: Usage): void {
    if (this.#idleSince > 0 && call.latency_ms === 0) call.latency_ms = this.#since(this.#idleSince);
    if (prompt === 0) return;
    call.prompt_tokens = prompt;
    call.completion_tokens = completion;
    if (cached) call.cached_tokens = cached;
    if (cacheWrite) call.cache_write_tokens = cacheWrite;
    if (reasoning) call.reasoning_tokens = reasoning;
  }

  hasToolCall(id: string): boolean {
    return this.#asked.has(id);
  }

  /** Ids differ from run to run, so they only pair a call with its result, and are not kept. */
  startTool(by: LlmCall, id: string, name: string, args: Json | undefined, kind?: ToolKind): ToolCall {
    const asked = requestedToolCall(null, name, args);
    const call = toolCall({ name, arguments: asked.arguments, llm_call: this.llmCalls.lastIndexOf(by), kind });
    by.tool_calls.push(asked);
    this.toolCalls.push(call);
    this.running.add(call);
    this.#asked.set(id, { call, at: this.now });
    return call;
  }

  /** `failure` is a shell command's exit code, or the message of a tool that failed. */
  endTool(id: string, result: string, failure?: number | string): void {
    const asked = this.#asked.get(id);
    if (!asked) return;
    asked.call.result = result;
    if (typeof failure === "string") asked.call.error = `ToolError: ${failure || "failed"}`;
    else if (failure) asked.call.error = `ToolError: exit code ${failure}`;
    if (asked.at > 0) asked.call.latency_ms = this.#since(asked.at);
    this.running.delete(asked.call);
    this.startWaiting();
  }

  #since(time: number): number {
    return Math.max(0, Math.round(this.now - time));
  }
}

/** Makes a lookup of what a tool does, from the agent's names for each kind of tool. */
export function kindsOf(names: Partial<Record<ToolKind, string[]>>): (name: string) => ToolKind | undefined {
  return (name) => (Object.keys(names) as ToolKind[]).find((kind) => names[kind]?.includes(name));
}
