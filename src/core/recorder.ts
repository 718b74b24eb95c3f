import type { Json } from "../platform/json.js";
import type { ToolFailure } from "./tool-calls.js";
import type { CodingRecord, HttpCall, LlmCall, Span, ToolCall } from "./trace.js";

/** A model call given by hand. Messages may be in OpenAI's own shape. */
export type LlmCallInput = Partial<Omit<LlmCall, "input_messages" | "tool_calls" | "tools">> & {
  model: string;
  input_messages?: readonly unknown[];
  tool_calls?: readonly unknown[];
  tools?: readonly unknown[];
};

export type ToolCallInput = Partial<Omit<ToolCall, "arguments" | "result">> & {
  name: string;
  arguments?: unknown;
  result?: unknown;
};

/** What an agent sees of its trace. */
export interface TraceWriter {
  recordLlmCall(call: LlmCallInput): void;
  recordToolCall(call: ToolCallInput): void;
  /** Reports calls that were made out of sight, as by a server. `{}` says that the agent made none at all. */
  recordCalls(calls: { llm_calls?: readonly LlmCallInput[]; tool_calls?: readonly ToolCallInput[] }): void;
  /** This is saved with the trace, and never makes a case `changed`. */
  readonly metadata: Record<string, unknown>;
}

/** The lists of a trace, in the order of their causes. */
export type Steps = { llm_calls: LlmCall[]; tool_calls: ToolCall[]; http_calls: HttpCall[]; spans: Span[] };

/** What capture and adapters see of a trial's trace while it is being made. */
export interface Recorder extends TraceWriter {
  /** Credentials met during the trial, for the scrubber. */
  readonly secrets: Set<string>;
  /** The agent fills these lists itself, so one that is empty means that it made no such call. */
  readonly reports: Set<"llm_calls" | "tool_calls">;
  readonly llmCalls: LlmCall[];
  /** The errors that a framework caught and passed to the model as ordinary results. */
  readonly toolFailures: ToolFailure[];
  /** Set by a coding agent's adapter. */
  coding: CodingRecord | undefined;
  /** Adds a model call as its request goes out. The caller completes the returned object. */
  startModelCall(request: Partial<LlmCall> & { model: string }): LlmCall;
  /** Adds a tool call as it starts. The caller completes the returned object. */
  startToolCall(name: string, args: Json): ToolCall;
  /** Runs the code of a call from `startToolCall`, so that the steps that it makes go under that call. */
  runTool<Result>(call: ToolCall, work: () => Result): Result;
  /** Runs code as a named part of the trace. */
  runSpan<Result>(name: string, work: () => Result): Result;
  /** Says that these model calls ran side by side when they were recorded. */
  markRacing(calls: readonly LlmCall[]): void;
  /** Adds an outside request as it goes out. The caller completes the returned object. */
  startHttpCall(request: Pick<HttpCall, "method" | "url" | "body">): HttpCall;
  /** Notes a retry or a poll of a request, which stays one step. */
  repeatHttpCall(call: HttpCall): void;
  /** Returns a number that changes with each model call that the current code waits for, and with none beside it. */
  lastModelCall(): number;
  /** Names the tool that makes a request to `url`, or all that it may be. It is empty if it may be the agent's own. */
  runningTools(url?: string): string[];
  /** The outside requests so far, each under the tool that made it. */
  httpCalls(): HttpCall[];
  /** The tool calls so far: those that models asked for, in their order, merged with those seen running. */
  toolCalls(): ToolCall[];
}
