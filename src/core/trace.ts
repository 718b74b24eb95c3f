import * as v from "valibot";
import {
  AMOUNT,
  BOOLEAN,
  JSON_VALUE,
  listOf,
  OBJECT,
  OBJECTS,
  oneOf,
  STRINGS,
  TEXT,
  wholeNumber,
} from "../platform/schema.js";

/** Stands for a model that an imported trace does not name. */
export const UNKNOWN_MODEL = "unknown";

const FLAG = v.optional(v.literal(true, "true"));
const AMOUNT_OR_UNKNOWN = v.pipe(v.nullable(AMOUNT), v.description("Null is unknown, which is not 0."));

/** These fields place a step in the trace's tree. A step's id is its list and index, such as `tool_calls.0`. */
const PLACE = {
  /** The id of the step under which this one happened. */
  parent: v.optional(TEXT),
  /** The name of the agent that made the step, if it has one. Nested names are joined, as in `trip/flights`. */
  agent: v.optional(TEXT),
  /** When it began, counted from the start of the trial. */
  start_ms: v.optional(AMOUNT),
  /** Its place among parallel work. `1.2/3.1` is branch 2 of fork 1, and within that, branch 1 of fork 3. */
  branch: v.optional(TEXT),
  /** Another process made the step, so its place in the list may be a matter of timing. */
  by_arrival: FLAG,
};
export type Place = v.InferOutput<v.ObjectSchema<typeof PLACE, undefined>>;

const REQUESTED_TOOL_CALL = v.object({
  id: v.nullable(TEXT),
  name: TEXT,
  /** The parsed arguments. Empty text gives `{}`, and text that is not JSON is kept, with `invalid_arguments`. */
  arguments: JSON_VALUE,
  invalid_arguments: FLAG,
  namespace: v.optional(TEXT),
});
/** A tool call as a model asked for it. */
export type RequestedToolCall = v.InferOutput<typeof REQUESTED_TOOL_CALL>;

export const MESSAGE = v.object({
  role: TEXT,
  /** Text, or a list of parts where there is more than text. Images and files are `{ type, sha256, bytes }`. */
  content: v.optional(JSON_VALUE),
  tool_calls: v.optional(listOf(REQUESTED_TOOL_CALL)),
  /** A message of role `tool` holds the result of one call. This is that call's id, where the provider has ids. */
  tool_call_id: v.optional(TEXT),
  /** The tool's name, on a message of role `tool`, where the provider sends it. */
  name: v.optional(TEXT),
  is_error: FLAG,
});
/** One message of a prompt, in the same shape for every provider. A system prompt is a message of role `system`. */
export type Message = v.InferOutput<typeof MESSAGE>;

export const LLM_CALL = v.object({
  provider: TEXT,
  /** The model that the request named. */
  model: TEXT,
  input_messages: listOf(MESSAGE),
  output_text: TEXT,
  tool_calls: listOf(REQUESTED_TOOL_CALL),
  /** This count includes cached tokens. */
  prompt_tokens: AMOUNT_OR_UNKNOWN,
  /** This count includes reasoning tokens. */
  completion_tokens: AMOUNT_OR_UNKNOWN,
  cost_usd: AMOUNT_OR_UNKNOWN,
  latency_ms: AMOUNT,
  timestamp: TEXT,
  /** The request's settings: all but its model, messages, tools and streaming flags. */
  parameters: v.optional(OBJECT),
  /** The tool definitions offered, as `{ name, description, parameters }`. */
  tools: v.optional(OBJECTS),
  /** The wire format, where it is not Chat Completions, Responses, Messages, generateContent or Converse. */
  api: v.optional(TEXT),
  /** What sent it, unless that was global `fetch` or a `command()` agent: node:http, node:http2, undici or child. */
  client: v.optional(TEXT),
  /** The model version that answered. */
  response_model: v.optional(TEXT),
  finish_reason: v.optional(TEXT),
  reasoning: v.optional(TEXT),
  /** Tools that the provider ran itself, such as a web search. */
  provider_tools: v.optional(STRINGS),
  /** Choices after the first asked for these tools, and no later prompt shows which choice the agent took. */
  unconfirmed_tools: v.optional(STRINGS),
  cached_tokens: v.optional(AMOUNT),
  cache_write_tokens: v.optional(AMOUNT),
  reasoning_tokens: v.optional(AMOUNT),
  /** The cost comes from a price list, so it can be worked out again under a newer one. */
  cost_estimated: FLAG,
  error: v.optional(TEXT),
  ...PLACE,
});
/** A call to a model. A count or cost of `null` is unknown, which is not 0. */
export type LlmCall = v.InferOutput<typeof LLM_CALL> & {
  /** The provider made these calls to MCP servers. The recorder moves them to the trace's `tool_calls`. */
  hosted_calls?: ToolCall[];
  /** The reply had several choices, with these tool calls. No trace holds them. */
  choices?: { calls: RequestedToolCall[]; isTaken: boolean }[];
};

/**
 * What tells an MCP server from another at its address. `value` is never a secret. `from` names the variable that it came
 * from, is empty if that can't be told, and is missing if the code spells the value out.
 */
const SERVER_SETTINGS = v.record(v.string(), v.object({ value: v.optional(TEXT), from: v.optional(TEXT) }));
export type ServerSettings = v.InferOutput<typeof SERVER_SETTINGS>;

export const TOOL_CALL = v.object({
  name: TEXT,
  arguments: JSON_VALUE,
  result: JSON_VALUE,
  latency_ms: AMOUNT,
  error: v.nullable(TEXT),
  invalid_arguments: FLAG,
  /** The group that the model took the tool from, or the label of the MCP server that the provider called. */
  namespace: v.optional(TEXT),
  /** The provider made the call, and not the agent. */
  hosted: FLAG,
  /** A model call with an `api` or a `client` asked for it, and it was not seen running. */
  inferred: FLAG,
  /** The index of the model call that asked for it, or else of the last one before it. */
  llm_call: v.optional(wholeNumber(0)),
  /** What a coding agent's tool does, whatever that agent names it. */
  kind: v.optional(oneOf(["shell", "read", "write", "edit"])),
  /** The MCP server that got the call. */
  server: v.optional(TEXT),
  server_settings: v.optional(SERVER_SETTINGS),
  /** The server's name for the tool, where the model knows it by another. */
  server_tool: v.optional(TEXT),
  /** The server marks the tool as one that only reads. */
  read: FLAG,
  /** This is an MCP write, whose code had waited for the write before it. */
  waited: FLAG,
  /** This is an MCP write's place among all the writes of the trace, from 0. */
  write_order: v.optional(wholeNumber(0)),
  ...PLACE,
});
export type ToolCall = v.InferOutput<typeof TOOL_CALL>;

export const HTTP_CALL = v.object({
  /** It is `CONNECT` for traffic that could not be read. */
  method: TEXT,
  /** Escapes are decoded, and credentials and a loopback address's port are left out. */
  url: TEXT,
  /** JSON and forms are parsed. Files are `{ type, sha256, bytes }`, and vectors `{ type, dimensions }`. */
  body: JSON_VALUE,
  /** It is null if no response came. Response bodies are in the recording alone. */
  status: v.nullable(wholeNumber(0)),
  latency_ms: AMOUNT,
  /** Why no response came. */
  error: v.optional(TEXT),
  /** The request only reads. Any other request counts as a write. */
  read: FLAG,
  /** Cases share this request, such as a cached login. Any of them may make it, so it is never compared. */
  shared: FLAG,
  /** Its code had waited for the write before it. */
  waited: FLAG,
  /** In a trace with MCP writes, this is its place among all the writes, from 0. */
  write_order: v.optional(wholeNumber(0)),
  /** This is a connection whose traffic could not be read, so anything may have been sent over it. */
  unreadable: FLAG,
  /** The index of the last model call before it. */
  llm_call: v.optional(wholeNumber(0)),
  /** Where prompts quote its response: `1.0:20-95` is those characters of message 0 in model call 1. It is never compared. */
  quoted_at: v.optional(TEXT),
  ...PLACE,
});
/** A request to anything but a model. Retries and polls count once. */
export type HttpCall = v.InferOutput<typeof HTTP_CALL>;

export const SPAN = v.object({ name: TEXT, latency_ms: AMOUNT, error: v.optional(TEXT), ...PLACE });
/** A named part of a trial, such as a subagent or a graph's node, that other steps happen under. */
export type Span = v.InferOutput<typeof SPAN>;

export const TURN = v.pipe(
  v.object({
    input: JSON_VALUE,
    output: JSON_VALUE,
    llm_calls: wholeNumber(0),
    tool_calls: wholeNumber(0),
    http_calls: v.optional(wholeNumber(0)),
  }),
  v.description("One exchange of a conversation, with the number of calls that the trace held when it ended."),
);
export type Turn = v.InferOutput<typeof TURN>;

export const FILE_CHANGE = v.object({
  path: TEXT,
  status: oneOf(["added", "modified", "deleted", "renamed"]),
  old_path: v.optional(TEXT),
  binary: FLAG,
  /** The hunks of the unified diff. It is empty for a binary file. */
  patch: TEXT,
});
export type FileChange = v.InferOutput<typeof FILE_CHANGE>;

const IGNORED_CHANGE = v.object({ path: TEXT, files: STRINGS });
/** A file or folder that git ignores, with the files that changed in it. The list is empty if there were too many. */
export type IgnoredChange = v.InferOutput<typeof IGNORED_CHANGE>;

const TRACKED_INPUT = v.object({
  /** It starts from the workspace's folder, or from the suite's if there is none. */
  path: TEXT,
  /** A SKILL.md is two inputs: its front matter is a `description`, and its body a `skill`. */
  kind: oneOf([
    "instructions",
    "description",
    "skill",
    "document",
    "command",
    "subagent",
    "hook",
    "plugin",
    "settings",
  ]),
  /** The skill's folder, or the document itself, where the file steers only a trial that loads it. */
  group: v.optional(TEXT),
  text: v.optional(TEXT),
  /** A binary or large file has a hash in place of its text. */
  sha256: v.optional(TEXT),
  /** It is given for a script. */
  executable: v.optional(BOOLEAN),
  /** This is the file as `setup` wrote, changed or deleted it. */
  by_setup: FLAG,
});
/** A file that steers a coding agent. */
export type TrackedInput = v.InferOutput<typeof TRACKED_INPUT>;

export const CODING_TURN = v.object({
  skills_used: STRINGS,
  /** These are the changes since the turn before. */
  changes: listOf(FILE_CHANGE),
  ignored_changes: v.optional(listOf(IGNORED_CHANGE)),
  unseen_calls: v.optional(TEXT),
  incomplete: FLAG,
});
/** What a coding agent did in one turn of a conversation. */
export type CodingTurn = v.InferOutput<typeof CODING_TURN>;

export const CODING_RECORD = v.object({
  agent: TEXT,
  agent_version: TEXT,
  model: TEXT,
  /** The skills it was given, each with a hash of its files. */
  skills_installed: listOf(v.object({ name: TEXT, sha256: TEXT })),
  skills_used: STRINGS,
  changes: listOf(FILE_CHANGE),
  ignored_changes: v.optional(listOf(IGNORED_CHANGE)),
  /** Why the agent may have made tool calls that the trace lacks. */
  unseen_calls: v.optional(TEXT),
  /** The agent's event stream ended with no result. */
  incomplete: FLAG,
  /** A conversation of several turns has an entry for each. */
  turns: v.optional(listOf(CODING_TURN)),
  /** The suite's options that steer the agent, such as its model and arguments. */
  options: v.optional(OBJECT),
  inputs: v.optional(
    v.pipe(listOf(TRACKED_INPUT), v.description("Without this list, what steered the agent is unknown.")),
  ),
  /** The groups of inputs that the trial loaded. */
  inputs_loaded: v.optional(STRINGS),
  /** These groups are listed only because the baseline loaded them. */
  inputs_compared: v.optional(STRINGS),
});
/** What a coding agent did besides its calls. */
export type CodingRecord = v.InferOutput<typeof CODING_RECORD>;

export const VOLATILE_VALUE = v.object({
  value: TEXT,
  /** What it is: `today`, `now`, `id`, the field of a response, and so on. */
  kind: TEXT,
  /** This tells it from others of its kind, as in `2 from create_ticket` or `of POST /orders`. */
  origin: v.optional(TEXT),
  /** How a date is written, such as `M/D/Y`. `?` is the day or the month, and after `local` the machine chose it. */
  layout: v.optional(TEXT),
  /** For today's date: the trial was seen to read the `clock`, or the date is `unseen`, as no code was seen to. */
  source: v.optional(oneOf(["clock", "unseen"])),
  /** For today's date: hashes of the spots in the trace that followed a clock set to another day, and of those that didn't. */
  moving: v.optional(listOf(TEXT)),
  fixed: v.optional(listOf(TEXT)),
});
/** A value that is new in each run. It equals another trace's value of the same kind and origin. */
export type VolatileValue = v.InferOutput<typeof VOLATILE_VALUE>;

export const TRACE = v.object({
  case_name: TEXT,
  suite_name: TEXT,
  input: JSON_VALUE,
  output: JSON_VALUE,
  llm_calls: listOf(LLM_CALL),
  tool_calls: listOf(TOOL_CALL),
  http_calls: v.optional(v.pipe(listOf(HTTP_CALL), v.description("Without this list the requests are unknown."))),
  spans: v.optional(listOf(SPAN)),
  total_cost_usd: AMOUNT_OR_UNKNOWN,
  total_latency_ms: AMOUNT,
  total_prompt_tokens: AMOUNT_OR_UNKNOWN,
  total_completion_tokens: AMOUNT_OR_UNKNOWN,
  /** `Type: message`, if the agent threw or timed out. */
  error: v.pipe(v.nullable(TEXT), v.description("Type: message")),
  metadata: OBJECT,
  run_id: TEXT,
  created_at: TEXT,
  /** In a conversation, `input` is the first turn's and `output` the last turn's. */
  turns: v.optional(listOf(TURN)),
  /** A fingerprint of the simulated user who wrote the turns' inputs. */
  simulated_user: v.optional(TEXT),
  /** What the agent reports itself, where the lists alone don't show it: `llm_calls`, `tool_calls` or `tool <name>`. */
  reported: v.optional(STRINGS),
  coding: v.optional(CODING_RECORD),
  volatile: v.optional(listOf(VOLATILE_VALUE)),
});
/** What an agent did in one trial. */
export type Trace = v.InferOutput<typeof TRACE>;

export type Totals = Pick<Trace, "total_cost_usd" | "total_prompt_tokens" | "total_completion_tokens">;

/** A sum is unknown as soon as one of its parts is. */
export function sumKnown(values: readonly (number | null)[]): number | null {
  return values.reduce((sum, value) => (sum === null || value === null ? null : sum + value), 0);
}

/** Drops the noise of binary fractions, which would show as churn in a file. */
export function roundUsd(dollars: number): number {
  return Math.round(dollars * 1e10) / 1e10;
}

export function totalUsd(costs: readonly (number | null)[]): number | null {
  const total = sumKnown(costs);
  return total === null ? null : roundUsd(total);
}

export function totalsOf(calls: readonly LlmCall[]): Totals {
  return {
    total_cost_usd: totalUsd(calls.map((call) => call.cost_usd)),
    total_prompt_tokens: sumKnown(calls.map((call) => call.prompt_tokens)),
    total_completion_tokens: sumKnown(calls.map((call) => call.completion_tokens)),
  };
}

export function summedLatency(trace: Pick<Trace, "llm_calls" | "tool_calls">): number {
  const add = (sum: number, call: LlmCall | ToolCall): number => sum + call.latency_ms;
  return trace.tool_calls.reduce(add, trace.llm_calls.reduce(add, 0));
}

export function totalTokens(trace: Trace): number | null {
  return sumKnown([trace.total_prompt_tokens, trace.total_completion_tokens]);
}

/** A step is a model call or a tool call. */
export function stepCount(trace: Trace): number {
  return trace.llm_calls.length + trace.tool_calls.length;
}

export function toolSequenceOf(trace: Trace): string[] {
  return trace.tool_calls.map(fullToolName);
}

/** A tool's name, after its namespace if it has one. */
export function fullToolName({ name, namespace }: Pick<ToolCall, "name" | "namespace">): string {
  return namespace ? `${namespace}.${name}` : name;
}

/** Makes a model call with defaults for missing fields, and with its keys in the order that files use. */
export function llmCall(fields: Partial<LlmCall> & { model: string }): LlmCall {
  const call: LlmCall = {
    provider: "",
    model: fields.model,
    input_messages: [],
    output_text: "",
    tool_calls: [],
    prompt_tokens: null,
    completion_tokens: null,
    cost_usd: null,
    latency_ms: 0,
    timestamp: "",
  };
  return withDefined(call, fields);
}

export function toolCall(fields: Partial<ToolCall> & { name: string }): ToolCall {
  return withDefined<ToolCall>({ name: fields.name, arguments: {}, result: null, latency_ms: 0, error: null }, fields);
}

/** Makes a trace from the known keys of `fields`. Totals that are not given are summed from the calls. */
export function buildTrace(fields: Partial<Trace> & Pick<Trace, "suite_name" | "case_name">): Trace {
  const { llm_calls = [], tool_calls = [], total_cost_usd: cost } = fields;
  const { total_prompt_tokens: prompt, total_completion_tokens: completion } = fields;
  const summed = totalsOf(llm_calls);
  const trace: Trace = {
    case_name: fields.case_name,
    suite_name: fields.suite_name,
    input: fields.input ?? null,
    output: fields.output ?? null,
    llm_calls,
    tool_calls,
    ...(fields.http_calls && { http_calls: fields.http_calls }),
    ...(fields.spans?.length && { spans: fields.spans }),
    total_cost_usd: cost === undefined ? summed.total_cost_usd : cost,
    total_latency_ms: fields.total_latency_ms ?? summedLatency({ llm_calls, tool_calls }),
    total_prompt_tokens: prompt === undefined ? summed.total_prompt_tokens : prompt,
    total_completion_tokens: completion === undefined ? summed.total_completion_tokens : completion,
    error: fields.error ?? null,
    metadata: fields.metadata ?? {},
    run_id: fields.run_id ?? "",
    created_at: fields.created_at ?? "",
  };
  if (fields.turns) trace.turns = fields.turns;
  if (fields.simulated_user) trace.simulated_user = fields.simulated_user;
  if (fields.reported) trace.reported = fields.reported;
  if (fields.coding) trace.coding = fields.coding;
  if (fields.volatile) trace.volatile = fields.volatile;
  return trace;
}

function withDefined<Shape extends object>(defaults: Shape, fields: Partial<Shape>): Shape {
  for (const key in fields) if (fields[key] !== undefined) defaults[key] = fields[key] as Shape[typeof key];
  return defaults;
}
