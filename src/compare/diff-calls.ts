import type { LlmCall, RequestedToolCall, ToolCall, Trace } from "../core/trace.js";
import { canonicalJson, type Json, type JsonObject, jsonEqual } from "../platform/json.js";
import type { Ledger } from "./diff-ledger.js";
import type { AlignedStep, TextChange, ValueChange } from "./diff-types.js";
import { valueChange } from "./diff-values.js";

export function diffToolCall(before: ToolCall | undefined, after: ToolCall | undefined, ledger: Ledger): ValueChange[] {
  if (!before || !after) return [valueChange("arguments", before?.arguments, after?.arguments)];
  return [
    ...ledger.values("arguments", before.arguments, after.arguments),
    ...ledger.values("error", before.error ?? undefined, after.error ?? undefined),
    ...ledger.values("result", before.result, after.result),
  ];
}

/** The model and its settings, where they differ for the first time. */
export function diffSettings(before: LlmCall, after: LlmCall, ledger: Ledger): ValueChange[] {
  const changes = [
    ...ledger.values("model", before.model, after.model),
    ...ledger.values("provider", before.provider, after.provider),
    ...ledger.values("parameters", before.parameters ?? {}, after.parameters ?? {}),
  ];
  const [old, now] = [before, after].map((call) => (call.tools ?? []).map(nameOf)) as [string[], string[]];
  if (jsonEqual(old.toSorted(), now.toSorted()) && !jsonEqual(old, now)) changes.push(valueChange("tools", old, now));
  return changes.filter(({ path, before: was, after: is }) => ledger.isNews(canonicalJson([path, was, is])));
}

export function diffToolDefinitions(before: LlmCall, after: LlmCall, ledger: Ledger): TextChange[] {
  if (jsonEqual(before.tools, after.tools)) return [];
  const [old, now] = [before, after].map((call) => new Map((call.tools ?? []).map((tool) => [nameOf(tool), tool])));
  return [...new Set([...(now?.keys() ?? []), ...(old?.keys() ?? [])])].flatMap((name) => {
    const [was = "", is = ""] = [old?.get(name), now?.get(name)];
    if (jsonEqual(was, is) || !ledger.isNews(canonicalJson(["tool", was, is]))) return [];
    return ledger.text(`tool definition ${name}`, was, is);
  });
}

function nameOf(tool: JsonObject): string {
  return String(tool.name ?? tool.type ?? "");
}

/** What a model answered, but for the tool calls that have rows of their own. */
export function diffReply(row: AlignedStep, before: Trace, after: Trace, ledger: Ledger): void {
  const [old, now] = [before.llm_calls[row.before ?? -1], after.llm_calls[row.after ?? -1]];
  const isOutput = (call: LlmCall | undefined, trace: Trace): boolean =>
    !call || (call === trace.llm_calls.at(-1) && call.output_text === trace.output);
  const [was, is] = [old?.output_text ?? "", now?.output_text ?? ""];
  if (!isOutput(old, before) || !isOutput(now, after)) row.texts.push(...ledger.text("reply", was, is));
  if (was !== is && row.status === "same") row.status = "changed";

  if (old && now && !jsonEqual(old.tool_calls, now.tool_calls)) {
    row.values.push(...ledger.values("tool_calls", neverRun(before, row.before), neverRun(after, row.after)));
  }
  row.values.push(
    ...ledger.values("provider_tools", old?.provider_tools, now?.provider_tools),
    ...ledger.values("error", old?.error, now?.error),
  );
}

function neverRun(trace: Trace, at = -1): Json[] {
  const ran = (asked: RequestedToolCall): boolean =>
    trace.tool_calls.some((call) => call.name === asked.name && (call.llm_call ?? at) === at);
  const asked = trace.llm_calls[at]?.tool_calls ?? [];
  return asked.filter((call) => !ran(call)).map((call) => ({ name: call.name, arguments: call.arguments }));
}
