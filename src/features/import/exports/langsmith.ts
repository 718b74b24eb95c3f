// Reads runs as LangSmith's API and SDKs give them, flat or under `child_runs`, and as its CLI exports them.

import type { JsonObject } from "../../../platform/json.js";
import { type Field, objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { fromLangChain } from "../logged/langchain.js";
import { type Kind, numberOf } from "../otlp/spans.js";
import { errorOf, loggedSpan, markOrphans, nanosecondsOf, parsed } from "./fields.js";
import type { ExportedSpan, ExportFormat } from "./format.js";

const KINDS = new Map<string, Kind>([
  ["llm", "model"],
  ["tool", "tool"],
  ["chain", "agent"],
  ["embedding", "aside"],
]);

export const langsmith: ExportFormat = {
  name: "langsmith",
  recognises: (run) => typeof run.run_type === "string" && typeof (run.id ?? run.run_id) === "string",
  spansOf: (run) => treeOf(run),
  finish: markOrphans,
};

function treeOf(run: JsonObject, parent?: ExportedSpan): ExportedSpan[] {
  const id = stringOf(run.id ?? run.run_id);
  const extra = objectOf(parsed(run.extra));
  const metadata = objectOf(extra.metadata ?? run.custom_metadata ?? run.metadata);
  const kind = KINDS.get(stringOf(run.run_type).toLowerCase()) ?? "other";
  const parameters = objectOf(extra.invocation_params);
  // A chain repeats the tokens of the runs below it, even where the export leaves those out.
  const model = kind === "model" && {
    "gen_ai.provider.name": metadata.ls_provider,
    "gen_ai.request.model":
      metadata.ls_model_name ?? parameters.model ?? parameters.model_name ?? objectOf(parsed(run.inputs)).model,
    ...usageOf(run, metadata),
  };
  const span = loggedSpan({
    id,
    parentId: stringOf(run.parent_run_id) || (parent?.span.id ?? ""),
    name: stringOf(run.name),
    start: nanosecondsOf(startOf(run)),
    end: nanosecondsOf(run.end_time),
    error: errorOf(run.error || (run.status === "error" ? "its status is error" : undefined)),
    kind,
    input: run.inputs,
    output: run.outputs,
    attributes: [
      model || {},
      { "session.id": metadata.thread_id ?? metadata.session_id ?? metadata.conversation_id },
      { langgraph_node: metadata.langgraph_node },
    ],
  });
  if (Array.isArray(run.child_run_ids)) span.childIds = run.child_run_ids.map(stringOf);
  if (run.status === "pending" || (run.end_time === null && !run.outputs && !span.error)) span.loss = "has not ended";
  const own = { traceId: parent?.traceId ?? (stringOf(run.trace_id) || id), span };
  return [own, ...objectsOf(run.child_runs).flatMap((child) => treeOf(child, own))];
}

/** `start_time` may be cut to milliseconds or seconds. The last part of `dotted_order` has it whole. */
function startOf({ dotted_order, start_time }: JsonObject): Field {
  const last = stringOf(dotted_order).split(".").at(-1) ?? "";
  const [, year, month, day, hour, minute, second, fraction] =
    /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{6})Z/.exec(last) ?? [];
  return year ? `${year}-${month}-${day}T${hour}:${minute}:${second}.${fraction}Z` : start_time;
}

/** The server adds up the counts, and writes 0 where it has none. An SDK's own dump has them only in the reply. */
function usageOf(run: JsonObject, metadata: JsonObject): Record<string, Field> {
  const outputs = objectOf(parsed(run.outputs));
  const [generation] = objectsOf([outputs.generations ?? []].flat(2));
  const stated = objectOf(
    metadata.usage_metadata ?? outputs.usage_metadata ?? fromLangChain(objectOf(generation?.message)).usage_metadata,
  );
  const totals = objectOf(run.token_usage ?? run);
  const input = objectOf(run.prompt_token_details ?? stated.input_token_details);
  return {
    "gen_ai.usage.input_tokens": totals.prompt_tokens || stated.input_tokens,
    "gen_ai.usage.output_tokens": totals.completion_tokens || stated.output_tokens,
    "gen_ai.usage.cache_read.input_tokens": input.cache_read,
    "gen_ai.usage.cache_write.input_tokens": input.cache_creation,
    "gen_ai.usage.reasoning.output_tokens": objectOf(run.completion_token_details ?? stated.output_token_details)
      .reasoning,
    "gen_ai.usage.cost": numberOf(objectOf(run.costs ?? run).total_cost) || undefined,
  };
}
