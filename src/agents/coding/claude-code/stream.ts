import { type LlmCall, roundUsd } from "../../../core/trace.js";
import type { JsonObject } from "../../../platform/json.js";
import { objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { contentText, countAt } from "../streams/events.js";
import {
  type Failure,
  kindsOf,
  modelFailure,
  type StreamFormat,
  type Transcript,
  type Usage,
} from "../streams/transcript.js";

const kindOf = kindsOf({
  shell: ["Bash", "PowerShell"],
  read: ["Read"],
  write: ["Write"],
  edit: ["Edit", "MultiEdit", "NotebookEdit"],
});

export const claudeCodeStream: StreamFormat = {
  recognises: (event) =>
    (event.type === "system" && typeof event.subtype === "string") ||
    (event.type === "result" && typeof event.subtype === "string") ||
    (event.type === "assistant" && Array.isArray(objectOf(event.message).content)),
  reader(transcript) {
    // One model call comes as a line for each of its blocks, all with one message id.
    const calls = new Map<string, LlmCall>();
    const streaming = new Map<string, LlmCall>();
    let reconciled = 0;
    const callOf = (message: JsonObject): LlmCall => {
      const id = stringOf(message.id);
      const call = calls.get(id) ?? transcript.startCall("anthropic", stringOf(message.model) || undefined);
      if (id !== "") calls.set(id, call);
      if (message.usage) raiseUsage(transcript, call, usageOf(objectOf(message.usage)));
      return call;
    };
    return (event) => {
      const message = objectOf(event.message);
      if (event.type === "system") readSystem(transcript, event);
      else if (event.type === "user") readResults(transcript, message);
      else if (event.type === "assistant" && message.model === "<synthetic>") {
        if (event.error) transcript.retrying = apiFailure(event, contentText(message.content));
      } else if (event.type === "assistant") readBlocks(transcript, callOf(message), message);
      else if (event.type === "stream_event") {
        const part = objectOf(event.event);
        const speaker = stringOf(event.parent_tool_use_id);
        if (part.type === "message_start") streaming.set(speaker, callOf(objectOf(part.message)));
        const call = streaming.get(speaker);
        if (part.type === "message_delta" && call) raiseUsage(transcript, call, usageOf(objectOf(part.usage)));
      } else if (event.type === "result") {
        readEnd(transcript, event);
        reconcile(transcript, transcript.llmCalls.slice(reconciled), event);
        reconciled = transcript.llmCalls.length;
        calls.clear();
      }
    };
  },
};

function usageOf(usage: JsonObject): Usage {
  const cached = countAt(usage.cache_read_input_tokens);
  const cacheWrite = countAt(usage.cache_creation_input_tokens);
  const prompt = countAt(usage.input_tokens) + cached + cacheWrite;
  return { prompt, completion: countAt(usage.output_tokens), cached, cacheWrite };
}

/** Each line repeats or raises the token counts so far, so the highest is kept. */
function raiseUsage(transcript: Transcript, call: LlmCall, usage: Usage): void {
  call.latency_ms = 0;
  transcript.setUsage(call, {
    ...usage,
    prompt: Math.max(usage.prompt, call.prompt_tokens ?? 0),
    completion: Math.max(usage.completion, call.completion_tokens ?? 0),
  });
}

function apiFailure(event: JsonObject, message: string): Failure {
  const status = event.error === "authentication_failed" ? 401 : countAt(event.api_error_status ?? event.error_status);
  return modelFailure(message, status);
}

function readSystem(transcript: Transcript, event: JsonObject): void {
  if (event.subtype === "api_retry") {
    transcript.retrying = apiFailure(event, `${countAt(event.error_status) || "no answer:"} ${stringOf(event.error)}`);
  }
  if (event.subtype !== "init") return;
  transcript.model = stringOf(event.model);
  transcript.version = stringOf(event.claude_code_version) || undefined;
  transcript.session = stringOf(event.session_id) || undefined;
  transcript.resume();
}

function readBlocks(transcript: Transcript, call: LlmCall, message: JsonObject): void {
  for (const block of objectsOf(message.content)) {
    const name = stringOf(block.name);
    if (block.type === "text") transcript.addText(call, stringOf(block.text));
    if (block.type === "tool_use") transcript.startTool(call, stringOf(block.id), name, block.input, kindOf(name));
  }
}

function readResults(transcript: Transcript, message: JsonObject): void {
  if (transcript.llmCalls.length === 0) transcript.input ??= contentText(message.content) || undefined;
  for (const block of objectsOf(message.content)) {
    if (block.type !== "tool_result") continue;
    const text = contentText(block.content).replace(/^<tool_use_error>|<\/tool_use_error>$/g, "");
    const exit = block.is_error === true ? /^Exit code (\d+)\n?/.exec(text) : null;
    if (exit) transcript.endTool(stringOf(block.tool_use_id), text.slice(exit[0].length), Number(exit[1]));
    else transcript.endTool(stringOf(block.tool_use_id), text, block.is_error === true ? text : undefined);
  }
}

function readEnd(transcript: Transcript, event: JsonObject): void {
  transcript.finished = true;
  const errors = Array.isArray(event.errors) ? event.errors.map(stringOf).join("; ") : "";
  const message = errors || stringOf(event.result) || stringOf(event.subtype);
  // Claude Code reports a failed model call with the subtype "success" and `is_error` set.
  const isModelFault =
    event.subtype === "success" && /^(?:api_error|model_error|)$/.test(stringOf(event.terminal_reason));
  if (event.subtype === "error_max_turns") transcript.failure = { cause: "turns", message };
  else if (event.is_error === true && isModelFault) transcript.failure = apiFailure(event, message);
  else if (event.is_error === true || event.subtype !== "success") transcript.failure = { cause: "agent", message };
  else if (typeof event.result === "string") transcript.output = event.result;
  transcript.retrying = undefined;
}

/** A result's `usage` leaves out subagents and compactions, so we add up the figures for each model instead. */
function totalUsageOf(result: JsonObject): Usage {
  const models = objectsOf(Object.values(objectOf(result.model_usage_since_last_result)));
  if (models.length === 0) return usageOf(objectOf(result.usage));
  const sum = (key: string): number => models.reduce((total, model) => total + countAt(model[key]), 0);
  const [cached, cacheWrite] = [sum("cacheReadInputTokens"), sum("cacheCreationInputTokens")];
  return { prompt: sum("inputTokens") + cached + cacheWrite, completion: sum("outputTokens"), cached, cacheWrite };
}

/** The result event has the true totals. Tokens that no call accounts for are added to the last call. */
function reconcile(transcript: Transcript, calls: LlmCall[], event: JsonObject): void {
  const total = totalUsageOf(event);
  if (calls.length === 0 && total.prompt > 0) calls.push(transcript.totalsCall("anthropic"));
  const last = calls.at(-1);
  if (!last) return;
  const sum = (read: (call: LlmCall) => number | null | undefined): number =>
    calls.reduce((n, call) => n + (read(call) ?? 0), 0);
  for (const [key, reported] of [
    ["prompt_tokens", total.prompt],
    ["completion_tokens", total.completion],
    ["cached_tokens", total.cached],
    ["cache_write_tokens", total.cacheWrite],
  ] as const) {
    const missing = (reported ?? 0) - sum((call) => call[key]);
    if (missing > 0) last[key] = (last[key] ?? 0) + missing;
  }
  // Only the whole cost is given. Each call gets a share by its tokens, at the usual ratio of the prices.
  const weight = (call: LlmCall): number =>
    Math.max(0, (call.prompt_tokens ?? 0) - 0.9 * (call.cached_tokens ?? 0)) + 5 * (call.completion_tokens ?? 0);
  const [cost, whole] = [countAt(event.total_cost_usd) - transcript.sessionCost, sum(weight)];
  transcript.sessionCost += cost;
  if (cost <= 0 || whole <= 0) return;
  for (const call of calls) call.cost_usd = call === last ? 0 : roundUsd((cost * weight(call)) / whole);
  last.cost_usd = Math.max(0, roundUsd(cost - sum((call) => call.cost_usd)));
}
