import { FIELD_ORDER } from "../core/field-order.js";
import type { LlmCall, RequestedToolCall, ToolCall, Trace } from "../core/trace.js";
import { canonicalJson, type Json, type JsonObject, jsonEqual } from "../platform/json.js";
import type { DiffCollector } from "./diff-collector.js";
import type { AlignedStep, TextChange, ValueChange } from "./diff-types.js";
import { valueChange } from "./diff-values.js";
import { withSpelling } from "./number-spelling.js";

export function diffToolCall(
  before: ToolCall | undefined,
  after: ToolCall | undefined,
  collector: DiffCollector,
): ValueChange[] {
  if (!before || !after) return [valueChange("arguments", before?.arguments, after?.arguments)];
  return [
    ...collector.values("agent", before.agent, after.agent),
    ...collector.values("namespace", before.namespace, after.namespace),
    ...collector.values("server", before.server, after.server),
    ...collector.values("arguments", before.arguments, after.arguments),
    ...collector.values("error", before.error ?? undefined, after.error ?? undefined),
    ...withSpelling(collector.values("result", before.result, after.result), before.result, after.result),
  ];
}

/** Compares the model and its settings. Each change is reported only where it first appears. */
export function diffSettings(before: LlmCall, after: LlmCall, collector: DiffCollector): ValueChange[] {
  const changes = [
    ...collector.values("agent", before.agent, after.agent),
    ...collector.values("model", before.model, after.model),
    ...collector.values("provider", before.provider, after.provider),
    ...collector.values("parameters", before.parameters ?? {}, after.parameters ?? {}).filter(isNoEcho),
  ];
  const [old, now] = [before, after].map((call) => (call.tools ?? []).map(nameOf)) as [string[], string[]];
  if (jsonEqual(old.toSorted(), now.toSorted()) && !jsonEqual(old, now)) changes.push(valueChange("tools", old, now));
  return changes.filter(({ path, before: was, after: is }) => collector.isFirstTime(canonicalJson([path, was, is])));
}

/** A field that was added or removed is a change already, so the order of fields is one only where they are the same. */
function isNoEcho({ path, before, after }: ValueChange): boolean {
  const fieldsOf = (order: Json | undefined): string[] => String(order).split(", ").sort();
  return !path.endsWith(`.${FIELD_ORDER}`) || jsonEqual(fieldsOf(before), fieldsOf(after));
}

export function diffToolDefinitions(before: LlmCall, after: LlmCall, collector: DiffCollector): TextChange[] {
  if (jsonEqual(before.tools, after.tools)) return [];
  const [old, now] = [before, after].map((call) => new Map((call.tools ?? []).map((tool) => [nameOf(tool), tool])));
  return [...new Set([...(now?.keys() ?? []), ...(old?.keys() ?? [])])].flatMap((name) => {
    const [was = "", is = ""] = [old?.get(name), now?.get(name)];
    if (jsonEqual(was, is) || !collector.isFirstTime(canonicalJson(["tool", was, is]))) return [];
    return collector.text(`tool definition ${name}`, was, is);
  });
}

function nameOf(tool: JsonObject): string {
  return String(tool.name ?? tool.type ?? "");
}

/** Compares what a model answered, apart from the tool calls, which have rows of their own. */
export function diffReply(row: AlignedStep, before: Trace, after: Trace, collector: DiffCollector): void {
  const [old, now] = [before.llm_calls[row.before ?? -1], after.llm_calls[row.after ?? -1]];
  const isOutput = (call: LlmCall | undefined, trace: Trace): boolean =>
    !call || (call === trace.llm_calls.at(-1) && call.output_text === trace.output);
  const [was, is] = [old?.output_text ?? "", now?.output_text ?? ""];
  if (!isOutput(old, before) || !isOutput(now, after)) row.texts.push(...collector.text("reply", was, is));
  if (was !== is && row.status === "same") row.status = "changed";

  if (old && now && !jsonEqual(old.tool_calls, now.tool_calls)) {
    row.values.push(...collector.values("tool_calls", neverRun(before, row.before), neverRun(after, row.after)));
  }
  row.values.push(
    ...collector.values("provider_tools", old?.provider_tools, now?.provider_tools),
    ...collector.values("error", old?.error, now?.error),
  );
}

function neverRun(trace: Trace, at = -1): Json[] {
  const ran = (asked: RequestedToolCall): boolean =>
    trace.tool_calls.some((call) => call.name === asked.name && (call.llm_call ?? at) === at);
  const asked = trace.llm_calls[at]?.tool_calls ?? [];
  return asked.filter((call) => !ran(call)).map((call) => ({ name: call.name, arguments: call.arguments }));
}
