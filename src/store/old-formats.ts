// Every file that is not in the current format is converted here, as it loads, so that no other code asks where it
// came from. A new format version adds its conversion from the previous one to this file.
import { type Baseline, FORMAT_VERSION, type Unrecorded } from "../core/baseline.js";
import { normalizeRequestedCall, parsedRequestedCall, type ReadCall } from "../core/messages.js";
import type { LlmCall, Trace } from "../core/trace.js";
import { type Json, type JsonObject, jsonEqual } from "../platform/json.js";

/**
 * The Python tool's files have no version. Version 2 only added fields, and each means "unknown" where it is missing.
 */
export const READABLE_VERSIONS: readonly (Json | undefined)[] = [undefined, 1, FORMAT_VERSION];

/** The Python tool may hold a call's arguments as JSON text. Ours are parsed, so a string among them is a string. */
export function requestedCallReader(stored: JsonObject): ReadCall {
  return stored.format_version === undefined ? normalizeRequestedCall : parsedRequestedCall;
}

/** States what the tool that recorded a baseline left out. */
export function convertBaseline(baseline: Baseline): Baseline {
  const { trace, imported_from: format } = baseline;
  if (format !== undefined)
    return { ...baseline, unrecorded: leftOutOfImport(trace), coding_summary: codingSummary(format, trace) };
  if (baseline.format_version === 1)
    return { ...baseline, unrecorded: [...LEFT_OUT_OF_VERSION_1, "other_apis", "reported_usage"] };
  return baseline.format_version === null ? { ...baseline, unrecorded: leftOutByPython(trace) } : baseline;
}

const LEFT_OUT_OF_VERSION_1: readonly Unrecorded[] = ["digits", "tool_errors", "mcp_calls", "hosted_calls"];

const hasNoReply = (call: LlmCall): boolean => call.output_text === "" && call.tool_calls.length === 0;

function leftOutByAnyOtherTool({ llm_calls: calls }: Trace, lacksReply: (call: LlmCall) => boolean): Unrecorded[] {
  const parts: Unrecorded[] = ["verdicts", "allowances", "recording", "coding"];
  parts.push("usage", "price_source", "wall_time", "request_details", ...LEFT_OUT_OF_VERSION_1);
  if (calls.length === 0) parts.push("llm_calls");
  return parts.concat(calls.flatMap((call, at) => (lacksReply(call) ? (`reply_${at}` as const) : [])));
}

function leftOutByPython(trace: Trace): Unrecorded[] {
  const wasStreamed = (call: LlmCall): boolean => hasNoReply(call) && !call.completion_tokens;
  return [...leftOutByAnyOtherTool(trace, wasStreamed), "step_order"];
}

function leftOutOfImport(trace: Trace): Unrecorded[] {
  const { llm_calls: calls, tool_calls: tools } = trace;
  const parts: Unrecorded[] = [...leftOutByAnyOtherTool(trace, hasNoReply), "null_values", "history_calls"];
  if (trace.input === null) parts.push("input");
  if (trace.output === null && trace.error === null) parts.push("output");
  if (trace.total_latency_ms === 0) parts.push("total_latency_ms");
  // A trace that was exported without content has no replies, and at most the names of its tools.
  if (!calls.every(hasNoReply)) return parts;
  parts.push("empty_arguments");
  if (tools.length === 0 && calls.length > 0) parts.push("tool_calls");
  if (tools.length > 0 && tools.every((call) => jsonEqual(call.arguments, {}))) parts.push("tool_arguments");
  return parts;
}

/** An imported stream of a coding agent tells the skills that it used and maybe its version, but has no diff. */
function codingSummary(agent: string, { metadata }: Trace): Baseline["coding_summary"] {
  const { agent_version: version, skills_used: skills } = metadata;
  if (!Array.isArray(skills)) return undefined;
  return { agent, skills_used: skills.map(String), ...(typeof version === "string" && { agent_version: version }) };
}
