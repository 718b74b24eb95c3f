import type { Recording } from "../core/baseline.js";
import { BOOLEAN, checkFields, isText, listOf, type Rule, STRINGS, TEXT, within } from "../platform/field-rules.js";
import { isObject, type JsonObject } from "../platform/json.js";
import { abridgeCalls, expandCalls } from "../store/abridge.js";
import { providerNamed } from "./providers/formats.js";
import type { DecodedBody, ParsedRequest } from "./providers/provider.js";
import type { RecordedTool } from "./replayed-tools.js";

/** A request as traces hold it, and the answer as the provider sent it. */
export type RecordedCall = ParsedRequest & {
  /** The wire format, such as `openai-chat`. */
  format: string;
  streamed: boolean;
  /** It began while another call was open. */
  concurrent?: true;
  /** The index of the replayed tool that made it. */
  in_tool?: number;
  latency_ms: number;
  /** 0 where no response came. */
  status: number;
  response?: DecodedBody;
  /** The network's error, where it cut the call off. With status 0 and none, the agent gave the call up. */
  broken?: string;
};

/** A recording in memory, with every prompt in full. */
export interface Recorded {
  calls: RecordedCall[];
  /** The calls of tools that asked for replay. */
  tools: RecordedTool[];
  /** The instrumented tools that threw, so that a throw under replay isn't blamed on a mask. */
  failedTools: string[];
}

export function toRecording({ calls, tools, failedTools }: Recorded): Recording {
  return {
    llm_calls: abridgeCalls(calls),
    tool_calls: tools,
    ...(failedTools.length > 0 && { failed_tools: failedTools }),
  };
}

/** Reads a recording that has passed `checkRecording`. */
export function fromRecording(recording: Recording | undefined): Recorded {
  return {
    calls: expandCalls((recording?.llm_calls ?? []) as JsonObject[]) as unknown as RecordedCall[],
    tools: (recording?.tool_calls ?? []) as RecordedTool[],
    failedTools: (recording?.failed_tools ?? []) as string[],
  };
}

const isMessage = (item: unknown): boolean =>
  isObject(item) && (item.tool_calls === undefined || listOf(isObject)(item.tool_calls));
const isStatus = (value: unknown): boolean =>
  value === 0 || (Number.isInteger(value) && Number(value) >= 200 && Number(value) <= 599);
const isBody = (value: unknown): boolean =>
  isObject(value) && ("events" in value ? Array.isArray(value.events) : "json" in value);

type Shape = { required: Record<string, Rule>; optional: Record<string, Rule> };

const OBJECTS: Rule = [listOf(isObject), "a list of objects"];
const TOP: Shape = { required: { llm_calls: OBJECTS, tool_calls: OBJECTS }, optional: { failed_tools: STRINGS } };
const CALL: Shape = {
  required: {
    format: [(value) => providerNamed(value) !== undefined, "a wire format that this version knows"],
    provider: TEXT,
    model: TEXT,
    streamed: BOOLEAN,
    input_messages: [listOf(isMessage), "a list of messages"],
    latency_ms: [(value) => typeof value === "number" && value >= 0, "a number of 0 or more"],
    status: [isStatus, "an HTTP status, or 0"],
  },
  optional: { tools: [Array.isArray, "a list"], response: [isBody, 'an object with "json" or "events"'], broken: TEXT },
};
const TOOL: Shape = {
  required: { name: TEXT, arguments: [() => true, "present"] },
  optional: { error: TEXT, dates: [listOf(listOf(isText)), "a list of paths"] },
};

/** Throws a `HarnessError` that names the first field which replay could not use. */
export function checkRecording(json: JsonObject): void {
  checkShape(json, TOP);
  for (const [list, shape] of Object.entries({ llm_calls: CALL, tool_calls: TOOL })) {
    for (const [at, call] of (json[list] as JsonObject[]).entries())
      within(`${list}.${at}`, () => checkShape(call, shape));
  }
  expandCalls(json.llm_calls as JsonObject[]);
}

/** Other keys are let be: a later version may add some. */
function checkShape(object: JsonObject, { required, optional }: Shape): void {
  const rules = { ...required, ...optional };
  checkFields(Object.fromEntries(Object.keys(rules).map((key) => [key, object[key]])), rules, Object.keys(required));
}
