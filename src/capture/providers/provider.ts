import type { LlmCall, Message, RequestedToolCall } from "../../core/trace.js";
import type { Json, JsonObject } from "../../platform/json.js";
import type { Format } from "./table.js";

/** The side of a model call that its request gives. */
export type ParsedRequest = Pick<LlmCall, "provider" | "model" | "input_messages" | "parameters" | "tools">;

/** The side that its response gives. `error` is the provider's message, also where the status was 200. */
export type ParsedReply = Pick<
  LlmCall,
  | "output_text"
  | "tool_calls"
  | "prompt_tokens"
  | "completion_tokens"
  | "response_model"
  | "finish_reason"
  | "reasoning"
  | "provider_tools"
  | "cached_tokens"
  | "cache_write_tokens"
  | "reasoning_tokens"
  | "error"
>;

/** A response body as JSON: one value, or a stream's events in order. */
export type DecodedBody = { json: Json } | { events: Json[] };

/** A piece of a message: text, or something else in its stored form. */
export type Part = string | JsonObject;

/** What one speaker said, in a format that puts calls and results among the content. */
export type WireMessage = { role: string; parts: Part[]; calls: RequestedToolCall[]; results: Message[] };

/** One model API's wire format. No method throws on odd or cut-off input. */
export interface Provider {
  /** Recordings store it. */
  readonly name: Format;
  /** Whether a body has the shape of a model call. Other services have paths such as `/v1/messages` too. */
  accepts(body: JsonObject): boolean;
  parseRequest(url: URL, body: JsonObject): ParsedRequest;
  /** Whether the request asks for a streamed answer. */
  isStreamed(url: URL, body: JsonObject): boolean;
  withModel(url: URL, body: JsonObject, model: string): { url: URL; body: JsonObject };
  /** `bytes` is as much of the body as arrived. */
  decode(bytes: Uint8Array, contentType: string): DecodedBody;
  /** The bytes that the provider's SDKs accept for a body, and their type. */
  encode(body: DecodedBody): { bytes: Uint8Array; contentType: string };
  parseReply(body: DecodedBody): ParsedReply;
  /**
   * The same answer with each text, reasoning and argument string in one piece, and with nothing that spells them out
   * again, such as log probabilities. A recording holds this, so that a mask can't miss a word cut across deltas.
   */
  joinDeltas(body: DecodedBody): DecodedBody;
}
