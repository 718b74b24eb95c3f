import type { LlmCall, Message, RequestedToolCall } from "../../core/trace.js";
import type { Json, JsonObject } from "../../platform/json.js";
import type { Format } from "./table.js";

export type ParsedRequest = Pick<LlmCall, "provider" | "model" | "input_messages" | "parameters" | "tools">;

/** `error` is the provider's message, even where the status was 200. */
export type ParsedReply = Pick<
  LlmCall,
  | "output_text"
  | "tool_calls"
  | "prompt_tokens"
  | "completion_tokens"
  | "hosted_calls"
  | "choices"
  | "unconfirmed_tools"
  | "response_model"
  | "finish_reason"
  | "reasoning"
  | "provider_tools"
  | "cached_tokens"
  | "cache_write_tokens"
  | "reasoning_tokens"
  | "error"
> & {
  /** The cost that the provider reported. */
  cost_usd?: number;
};

/** A decoded body is one JSON value, or a stream's events in order. */
export type DecodedBody = { json: Json } | { events: Json[] };

/** A part of a message is text, or other content in its stored form. */
export type Part = string | JsonObject;

/** This is one message of a format that mixes tool calls and results with its content. */
export type WireMessage = { role: string; parts: Part[]; calls: RequestedToolCall[]; results: Message[] };

/** A provider reads and writes one model API's wire format. No method may throw on odd or truncated input. */
export interface Provider {
  /** Recordings store this name, so it must never change. */
  readonly name: Format;
  /** Calls in this format name it as their `api`, since their `provider` alone does not tell it. */
  readonly namesApi?: true;
  /** Tells whether a body has the shape of a model call. Other services have paths such as `/v1/messages` too. */
  accepts(body: JsonObject, url: URL): boolean;
  parseRequest(url: URL, body: JsonObject, headers?: Headers): ParsedRequest;
  isStreamed(url: URL, body: JsonObject, headers?: Headers): boolean;
  /** `headers` holds only those that change. */
  withModel(
    url: URL,
    body: JsonObject,
    model: string,
  ): { url: URL; body: JsonObject; headers?: Record<string, string> };
  /** `bytes` is as much of the body as arrived. */
  decode(bytes: Uint8Array, contentType: string): DecodedBody;
  /** Encodes a body as the provider's SDKs expect it. */
  encode(body: DecodedBody): { bytes: Uint8Array; contentType: string };
  parseReply(body: DecodedBody): ParsedReply;
  /**
   * Joins the deltas of each text, reasoning and argument string, and drops what spells them out again, such as log
   * probabilities. A recording holds the result, so that a mask can't miss a word that was cut across deltas.
   */
  joinDeltas(body: DecodedBody): DecodedBody;
}
