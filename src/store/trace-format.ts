import * as v from "valibot";
import { CASE_NAME } from "../core/baseline.js";
import { messageFrom, type ReadCall } from "../core/messages.js";
import {
  buildTrace,
  CODING_RECORD,
  CODING_TURN,
  FILE_CHANGE,
  LLM_CALL,
  type LlmCall,
  llmCall,
  type Message,
  TOOL_CALL,
  type ToolCall,
  TRACE,
  type Trace,
  TURN,
  toolCall,
} from "../core/trace.js";
import type { JsonObject } from "../platform/json.js";
import { AMOUNT, JSON_VALUE, listOf, nullishEntries, OBJECTS, TEXT } from "../platform/schema.js";
import { abridgeCalls, expandCalls } from "./abridge.js";
import { requestedCallReader } from "./old-formats.js";
import { validateStored } from "./stored-json.js";

/** A mask can replace a change's status. */
const STORED_CHANGES = listOf(v.object({ ...FILE_CHANGE.entries, status: TEXT }));

// Reading is tolerant. A missing or null field gets its default, and fields that a user can record by hand take any value.
const READABLE_TRACE = v.object({
  ...nullishEntries({
    ...TRACE.entries,
    llm_calls: listOf(
      v.object({
        ...nullishEntries({
          ...LLM_CALL.entries,
          input_messages: OBJECTS,
          tool_calls: OBJECTS,
          cost_estimated: JSON_VALUE,
        }),
        model: TEXT,
      }),
    ),
    tool_calls: listOf(
      v.object({
        ...nullishEntries({ ...TOOL_CALL.entries, kind: JSON_VALUE, invalid_arguments: JSON_VALUE, llm_call: AMOUNT }),
        name: TEXT,
      }),
    ),
    turns: listOf(v.object({ llm_calls: TURN.entries.llm_calls, tool_calls: TURN.entries.tool_calls })),
    coding: v.object({
      ...CODING_RECORD.entries,
      changes: STORED_CHANGES,
      turns: v.optional(listOf(v.object({ ...CODING_TURN.entries, changes: STORED_CHANGES }))),
    }),
  }),
  ...CASE_NAME.entries,
});

/** Null reads as a missing field, unless the field's schema gives null a meaning. */
function withoutStrayNulls(call: JsonObject, fields: v.ObjectEntries): JsonObject {
  for (const key in call) {
    if (call[key] === null && Object.hasOwn(fields, key) && !v.is(fields[key] as v.GenericSchema, null))
      delete call[key];
  }
  return call;
}

function readMessage(message: Message, readCall: ReadCall): Message {
  return "same_as_call" in message || "reply_of_call" in message ? message : messageFrom(message, readCall);
}

export function encodeTrace(trace: Trace): JsonObject {
  return Object.assign({}, trace, { llm_calls: abridgeCalls(trace.llm_calls) });
}

/** Reads a stored trace. It changes and reuses the objects of `stored`. */
export function decodeTrace(stored: JsonObject): Trace {
  const readCall = requestedCallReader(stored);
  // The checked copy is dropped, because the file's own objects keep their unknown keys and their key order.
  validateStored(READABLE_TRACE, stored);
  const calls = ((stored.llm_calls ?? []) as JsonObject[]).map((given) => {
    const call = llmCall(withoutStrayNulls(given, LLM_CALL.entries) as LlmCall);
    // Messages are read before references are expanded, so that each is read once and stays shared.
    call.input_messages = call.input_messages.map((message) => readMessage(message, readCall));
    call.tool_calls = call.tool_calls.map(readCall);
    return call;
  });
  stored.llm_calls = expandCalls(calls);
  stored.tool_calls = ((stored.tool_calls ?? []) as JsonObject[]).map((call) =>
    toolCall(withoutStrayNulls(call, TOOL_CALL.entries) as ToolCall),
  );
  return buildTrace(stored as Trace);
}
