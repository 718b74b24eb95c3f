import * as v from "valibot";
import type { Recording } from "../core/baseline.js";
import { VOLATILE_VALUE, type VolatileValue } from "../core/trace.js";
import type { JsonObject } from "../platform/json.js";
import {
  AMOUNT,
  BOOLEAN,
  expecting,
  listOf,
  OBJECTS,
  oneOf,
  STRINGS,
  TEXT,
  textWhere,
  wholeNumber,
} from "../platform/schema.js";
import { abridgeCalls, expandCalls } from "../store/abridge.js";
import { validateStored } from "../store/stored-json.js";
import type { ExactResponse } from "./exact-response.js";
import { providerNamed } from "./providers/formats.js";
import type { DecodedBody, ParsedRequest } from "./providers/provider.js";
import type { RecordedTool } from "./replayed-tools.js";
import { RECORDED_REQUEST } from "./requests/recorded-request.js";

/** A recorded call holds the request as traces do, and the response as the provider sent it. */
export type RecordedCall = ParsedRequest & {
  /** The wire format, such as `openai-chat`. */
  format: string;
  streamed: boolean;
  /** The call is in the same fork of parallel work as the one before it. */
  concurrent?: true;
  /** It stands for the branch that made the call, and tells equal calls apart. */
  place?: string;
  /** This is the index of the replayed tool that made the call. */
  in_tool?: number;
  /** The agent inside that tool. The tool doesn't run under replay, so nothing else would name it. */
  agent?: string;
  latency_ms: number;
  /** The status is 0 if no response came. */
  status: number;
  /** Its deltas are joined. */
  response?: DecodedBody;
  /** These are the response's own bytes and chunks, if no mask touched them. */
  exact?: ExactResponse;
  /** For each `<secret>` in the response, this says which one of the prompt it repeats, if any. */
  secrets?: (number | null)[];
  /** These are the indexes of the calls whose history, which the provider kept, this one continued. */
  follows?: number[];
  /** This is the network error that cut the call off. With status 0 and no such error, the agent aborted the call. */
  broken?: string;
};

/** This is a recording in memory, with every prompt in full. */
export interface Recorded {
  calls: RecordedCall[];
  /** The calls of tools that asked for replay. */
  tools: RecordedTool[];
  /** These instrumented tools threw while recording, so a throw under replay is not blamed on a mask. */
  failedTools: string[];
  /** These values were new in the recorded trial, and a later one has its own in their place. */
  volatile?: VolatileValue[];
}

export function toRecording({ calls, tools, failedTools, volatile }: Recorded): Recording {
  return {
    llm_calls: abridgeCalls(calls),
    tool_calls: tools,
    ...(failedTools.length > 0 && { failed_tools: failedTools }),
    ...(volatile && { volatile }),
  };
}

/** Reads a recording that has passed `checkRecording`. */
export function fromRecording(recording: Recording | undefined): Recorded {
  return {
    calls: expandCalls((recording?.llm_calls ?? []) as JsonObject[]) as unknown as RecordedCall[],
    tools: (recording?.tool_calls ?? []) as RecordedTool[],
    failedTools: (recording?.failed_tools ?? []) as string[],
    volatile: recording?.volatile as VolatileValue[] | undefined,
  };
}

const isHeaderValue = (text: string): boolean => /^[\t -~\x80-\xff]*$/.test(text);
const BODY = v.union([
  v.object({ events: v.array(v.unknown()) }),
  v.object({ json: v.unknown(), events: v.optional(v.never()) }),
]);
const CALL = v.object({
  format: textWhere((name) => providerNamed(name) !== undefined, "a wire format that this version knows"),
  provider: TEXT,
  model: TEXT,
  streamed: BOOLEAN,
  input_messages: listOf(v.object({ tool_calls: v.optional(OBJECTS) }), "a list of messages"),
  latency_ms: AMOUNT,
  status: expecting("an HTTP status, or 0", v.union([v.literal(0), wholeNumber(200, 599)])),
  tools: v.optional(listOf(v.unknown(), "a list")),
  response: v.optional(expecting('an object with "json" or "events"', BODY)),
  exact: v.optional(v.object({ content_type: textWhere(isHeaderValue, "a content type"), deflated: TEXT })),
  secrets: v.optional(listOf(v.nullable(wholeNumber(0)), "a list of indexes")),
  follows: v.optional(listOf(wholeNumber(0), "a list of indexes")),
  broken: v.optional(TEXT),
  agent: v.optional(TEXT),
});
const TOOL = v.object({
  name: TEXT,
  arguments: v.unknown(),
  error: v.optional(TEXT),
  generator: v.optional(oneOf(["sync", "async"])),
  ending: v.optional(oneOf(["done", "return"])),
  dates: v.optional(listOf(STRINGS, "a list of paths")),
  bigints: v.optional(listOf(STRINGS, "a list of paths")),
});
const RECORDING = v.object({
  llm_calls: listOf(CALL),
  tool_calls: listOf(TOOL),
  failed_tools: v.optional(STRINGS),
  http_calls: v.optional(listOf(RECORDED_REQUEST)),
  volatile: v.optional(listOf(VOLATILE_VALUE)),
});

/** Throws a `HarnessError` that names the first field which replay could not use. Unknown keys are allowed. */
export function checkRecording(json: JsonObject): void {
  validateStored(RECORDING, json);
  expandCalls(json.llm_calls as JsonObject[]);
}
