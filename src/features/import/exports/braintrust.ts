// Reads the rows of Braintrust's logs and experiments, one for each span.

import { objectOf, stringOf, without } from "../../../platform/json-fields.js";
import type { Kind } from "../otlp/spans.js";
import { errorOf, loggedSpan, markOrphans, nanosecondsOf, parsed, withoutScorers } from "./fields.js";
import type { ExportFormat } from "./format.js";

const KINDS = new Map<string, Kind>([
  ["llm", "model"],
  ["tool", "tool"],
  ...["score", "automation", "facet", "preprocessor", "classifier", "review"].map((type) => [type, "scorer"] as const),
]);

export const braintrust: ExportFormat = {
  name: "braintrust",
  recognises: (row) => typeof row.span_id === "string" && typeof row.root_span_id === "string",
  spansOf(row) {
    const [about = {}, metadata = {}, metrics = {}] = [row.span_attributes, row.metadata, row.metrics].map((given) =>
      objectOf(parsed(given)),
    );
    const name = stringOf(about.name);
    const stated = about.purpose === "scorer" ? "scorer" : (KINDS.get(stringOf(about.type)) ?? "agent");
    // The wrappers give a request for embeddings the type of a model call.
    const kind = stated === "model" && /^(Embedding|Moderation|(do)?[eE]mbed(Many)?)$/.test(name) ? "aside" : stated;
    const model = {
      "gen_ai.provider.name": metadata.provider,
      "gen_ai.request.model": objectOf(metadata.invocation_params).model ?? metadata.model ?? row.model,
      "gen_ai.usage.input_tokens": metrics.prompt_tokens,
      "gen_ai.usage.output_tokens": metrics.completion_tokens,
      "gen_ai.usage.cache_read.input_tokens": metrics.prompt_cached_tokens,
      "gen_ai.usage.cache_write.input_tokens": metrics.prompt_cache_creation_tokens,
      "gen_ai.usage.reasoning.output_tokens": metrics.completion_reasoning_tokens,
      "gen_ai.usage.cost": metrics.estimated_cost || undefined,
    };
    // The Responses API takes its system prompt apart from the input, and the wrapper logs that with the settings.
    const isResponses = kind === "model" && (typeof metadata.instructions === "string" || /\bresponses\./.test(name));
    const request = without({ model: metadata.model, instructions: metadata.instructions, input: row.input });
    const input = isResponses ? request : row.input;
    const span = loggedSpan({
      id: stringOf(row.span_id),
      parentId: stringOf([row.span_parents ?? []].flat()[0]),
      name,
      start: nanosecondsOf(metrics.start ?? row.created),
      end: nanosecondsOf(metrics.end),
      error: errorOf(row.error),
      kind,
      // A traced function logs the list of its arguments.
      input: kind !== "model" && Array.isArray(input) && input.length === 1 ? input[0] : input,
      output: row.output,
      attributes: [
        kind === "model" ? model : {},
        { "session.id": metadata.session_id ?? metadata.thread_id },
        { langgraph_node: objectOf(metadata.metadata ?? metadata).langgraph_node },
        // A span that came over OpenTelemetry keeps its attributes among the metadata.
        Object.fromEntries(Object.entries(metadata).filter(([key]) => /^(gen_ai|llm|ai|openinference)\./.test(key))),
      ],
    });
    return [{ traceId: stringOf(row.root_span_id), span }];
  },
  finish: (spans) => markOrphans(withoutScorers(spans)),
};
