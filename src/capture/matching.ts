import { comparable } from "../compare/behaviour.js";
import type { Mask } from "../core/mask.js";
import { buildTrace, type LlmCall, llmCall, type Message, type Trace, toolCall } from "../core/trace.js";
import { isObject, type Json, type JsonObject, jsonEqual } from "../platform/json.js";
import { maskTrace } from "../redact/masks.js";
import type { ParsedRequest } from "./providers/provider.js";
import type { Recorded } from "./recording-format.js";

/** A recorded answer is used only if all of these match. The host is left out, since a fork may lack the base URL. */
export type Prompt = {
  format: string;
  streamed: boolean;
  model: string;
  parameters: JsonObject;
  tools: Json[];
  input_messages: Message[];
};

/** A miss is the first request that the recording could not answer, with the nearest recorded one. Both are masked. */
export type Miss =
  | {
      kind: "call";
      number: number;
      recorded: Prompt | undefined;
      requested: Prompt;
      isExtra: boolean;
      followsAnother: boolean;
    }
  | { kind: "tool"; name: string; recorded: Json | undefined; requested: Json };

export interface Rules {
  masks: readonly Mask[];
  ignore: readonly string[];
  credentials: Iterable<string>;
}

const PARTS: Record<string, string[]> = {
  llm_calls: ["model", "parameters", "tools", "input_messages", "output_text", "tool_calls"],
  tool_calls: ["arguments", "result", "error"],
};

export function partialTrace(fields: Partial<Trace>): Trace {
  return buildTrace({ suite_name: "", case_name: "", ...fields });
}

/** Turns a recording into a trace, so that masks and ignored paths can be applied to it. */
export function traceOfRecording({ calls, tools }: Recorded): Trace {
  return partialTrace({
    llm_calls: calls.map(({ provider, model, input_messages, parameters, tools: offered }) =>
      llmCall({ provider, model, input_messages, parameters, tools: offered }),
    ),
    tool_calls: tools.map(({ name, arguments: args, result, error }) =>
      toolCall({ name, arguments: args, result, error }),
    ),
  });
}

/** Applies the current masks and ignored paths to a trace. */
export function asCompared(trace: Trace, { masks, ignore, credentials }: Rules): Trace {
  return comparableInPlace(maskTrace(trace, masks, credentials).trace, ignore);
}

/** Works as `comparable` does, but calls keep their indexes even where a whole call is ignored. */
export function comparableInPlace(trace: Trace, ignore: readonly string[]): Trace {
  const paths = ignore.flatMap((path) => {
    const [, list = ""] = /^(\w+)(?:\.\d+|\[\d*\])?$/.exec(path) ?? [];
    return PARTS[list]?.map((part) => `${path}.${part}`) ?? path;
  });
  return comparable(trace, paths);
}

export function promptOf(call: ParsedRequest | LlmCall, wire: { format: string; streamed: boolean }): Prompt {
  return {
    format: wire.format,
    streamed: wire.streamed,
    model: call.model,
    parameters: isObject(call.parameters) ? (withoutSdkNoise(call.parameters) as JsonObject) : {},
    tools: Array.isArray(call.tools) ? call.tools.map(withoutSdkNoise) : [],
    input_messages: call.input_messages,
  };
}

/** Returns the index of the first message that differs, or -1. */
export function firstChangedMessage(recorded: Prompt, requested: Prompt): number {
  return requested.input_messages.findIndex((message, at) => !jsonEqual(message, recorded.input_messages[at]));
}

/** Removes what differs between SDK versions and no model reads: explicitly unset options, and a schema's dialect. */
function withoutSdkNoise(value: Json): Json {
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(
    ([key, item]) => key !== "$schema" && item !== null && !(Array.isArray(item) && item.length === 0),
  );
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutSdkNoise(item)]));
}
