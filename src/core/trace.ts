import type { Json, JsonObject } from "../platform/json.js";

/** Stands for a model that an imported trace does not name. */
export const UNKNOWN_MODEL = "unknown";

/** A tool call as a model asked for it. */
export type RequestedToolCall = {
  id: string | null;
  name: string;
  /** Parsed. Empty text gives `{}`; text that is not JSON is kept as it came, with `invalid_arguments`. */
  arguments: Json;
  invalid_arguments?: true;
};

/** One message of a prompt, in the same shape for every provider. A system prompt is a message of role `system`. */
export type Message = {
  role: string;
  /** Text, or a list of parts where there is more than text. Images and files are `{ type, sha256, bytes }`. */
  content?: Json;
  tool_calls?: RequestedToolCall[];
  /** On a message of role `tool`, which holds the result of one call: that call's id, where the provider has ids. */
  tool_call_id?: string;
  /** On a message of role `tool`: the tool's name, where the provider sends it. */
  name?: string;
  is_error?: true;
};

/** A call to a model. A count or cost of `null` is unknown, which is not 0. */
export type LlmCall = {
  provider: string;
  /** The model that the request named. */
  model: string;
  input_messages: Message[];
  output_text: string;
  tool_calls: RequestedToolCall[];
  /** Cached tokens included. */
  prompt_tokens: number | null;
  /** Reasoning included. */
  completion_tokens: number | null;
  cost_usd: number | null;
  latency_ms: number;
  timestamp: string;
  /** The request's settings: all but its model, messages, tools and streaming flags. */
  parameters?: JsonObject;
  /** The tool definitions offered, as `{ name, description, parameters }`. */
  tools?: JsonObject[];
  /** The model version that answered. */
  response_model?: string;
  finish_reason?: string;
  reasoning?: string;
  /** Tools that the provider ran itself, such as a web search. */
  provider_tools?: string[];
  cached_tokens?: number;
  cache_write_tokens?: number;
  reasoning_tokens?: number;
  /** The cost comes from a price list, so it can be worked out again under a newer one. */
  cost_estimated?: true;
  error?: string;
};

/** A call to a tool. */
export type ToolCall = {
  name: string;
  arguments: Json;
  result: Json;
  latency_ms: number;
  error: string | null;
  invalid_arguments?: true;
  /** The index of the model call that asked for it, or else of the last one before it. */
  llm_call?: number;
  /** What a coding agent's tool does, whatever that agent names it. */
  kind?: "shell" | "read" | "write" | "edit";
};

/** One exchange of a conversation, and how many calls the trace held when it ended. */
export type Turn = { input: Json; output: Json; llm_calls: number; tool_calls: number };

export type FileChange = {
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  old_path?: string;
  binary?: true;
  /** The unified diff's hunks. Empty for a binary file. */
  patch: string;
};

/** What a coding agent did besides its calls. */
export type CodingRecord = {
  agent: string;
  agent_version: string;
  model: string;
  /** The skills it was given, each with a hash of its files. */
  skills_installed: { name: string; sha256: string }[];
  skills_used: string[];
  changes: FileChange[];
  /** Its event stream ended with no result. */
  incomplete?: true;
};

/** What an agent did in one trial. */
export type Trace = {
  case_name: string;
  suite_name: string;
  input: Json;
  output: Json;
  llm_calls: LlmCall[];
  tool_calls: ToolCall[];
  total_cost_usd: number | null;
  total_latency_ms: number;
  total_prompt_tokens: number | null;
  total_completion_tokens: number | null;
  /** `Type: message`, if the agent threw or timed out. */
  error: string | null;
  metadata: JsonObject;
  run_id: string;
  created_at: string;
  /** In a conversation, `input` is the first turn's and `output` the last turn's. */
  turns?: Turn[];
  /** A fingerprint of the simulated user who wrote the turns' inputs. */
  simulated_user?: string;
  coding?: CodingRecord;
};

export type Totals = Pick<Trace, "total_cost_usd" | "total_prompt_tokens" | "total_completion_tokens">;

function addKnown(sum: number | null, value: number | null): number | null {
  return sum === null || value === null ? null : sum + value;
}

/** A sum is unknown as soon as one of its parts is. */
export function sumKnown(values: readonly (number | null)[]): number | null {
  return values.reduce(addKnown, 0);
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
  let cost: number | null = 0;
  let prompt: number | null = 0;
  let completion: number | null = 0;
  for (const call of calls) {
    cost = addKnown(cost, call.cost_usd);
    prompt = addKnown(prompt, call.prompt_tokens);
    completion = addKnown(completion, call.completion_tokens);
  }
  return {
    total_cost_usd: cost === null ? null : roundUsd(cost),
    total_prompt_tokens: prompt,
    total_completion_tokens: completion,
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
  return trace.tool_calls.map((call) => call.name);
}

export type Step = { kind: "llm"; index: number; call: LlmCall } | { kind: "tool"; index: number; call: ToolCall };

/** Model and tool calls in the order they happened. Reports number steps by their place here, from 1. */
export function timeline(trace: Pick<Trace, "llm_calls" | "tool_calls">): Step[] {
  const steps: Step[] = [];
  let placed = 0;
  const placeModelCallsThrough = (last: number): void => {
    for (; placed <= last && placed < trace.llm_calls.length; placed++) {
      steps.push({ kind: "llm", index: placed, call: trace.llm_calls[placed] as LlmCall });
    }
  };
  // The Python tool doesn't say which model call a tool followed; the last model call is usually the answer.
  const isOrdered = trace.tool_calls.some((call) => call.llm_call !== undefined);
  trace.tool_calls.forEach((call, index) => {
    placeModelCallsThrough(call.llm_call ?? (isOrdered ? -1 : Math.min(index, trace.llm_calls.length - 2)));
    steps.push({ kind: "tool", index, call });
  });
  placeModelCallsThrough(trace.llm_calls.length);
  return steps;
}

/** A model call with every field in its place and order. */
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

/** A whole trace from its parts, and from nothing else that `fields` holds. Totals not given are summed from the calls. */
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
  if (fields.coding) trace.coding = fields.coding;
  return trace;
}

function withDefined<Shape extends object>(defaults: Shape, fields: Partial<Shape>): Shape {
  for (const key in fields) if (fields[key] !== undefined) defaults[key] = fields[key] as Shape[typeof key];
  return defaults;
}
