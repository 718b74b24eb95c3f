// Writes schemas/*.json from the valibot schemas in src/. With --check, fails if a file is out of date.
import { readFileSync, writeFileSync } from "node:fs";
import { toJsonSchema } from "@valibot/to-json-schema";
import { register } from "tsx/esm/api";
import * as v from "valibot";

register();
const { COUNT, NOISE } = await import("../src/core/baseline.ts");
const { CODING_RECORD, HTTP_CALL, LLM_CALL, MESSAGE, SPAN, TOOL_CALL, TRACE } = await import("../src/core/trace.ts");
const { AMOUNT, OBJECT, OBJECTS, STRINGS, wholeNumber } = await import("../src/platform/schema.ts");
const { JSON_CASE, JSON_DELTA, JSON_GRADER_RESULT, JSON_REPORT, JSON_TRACE, JSON_TRIAL } = await import(
  "../src/report/json-types.ts"
);
const { JSON_REVIEW, JSON_TEXT_DIFF, JSON_VALUE_CHANGE } = await import("../src/report/json-review.ts");
const { BASELINE_FIELDS } = await import("../src/store/baseline-format.ts");
const { HISTORY_FILE } = await import("../src/store/history/format.ts");
const { PACKED_FIELDS } = await import("../src/store/packed-baseline.ts");
const { REMOVAL } = await import("../src/store/removals.ts");

// A file differs from a trace in memory: its prompts refer to earlier ones (src/store/abridge.ts), and the Python
// tool kept messages and requested calls as the SDK gave them.
const index = wholeNumber(0);
const described = (schema, text) => v.pipe(schema, v.description(text));
const earlier_items = described(
  v.strictObject({ same_as_call: index, from: v.optional(index), count: index }),
  "Stands for count items of an earlier call's full list, from index from (default 0).",
);
const earlier_reply = described(
  v.strictObject({ reply_of_call: index, content: v.nullish(v.literal("")) }),
  "Stands for the assistant message that repeats an earlier call's output_text and tool_calls.",
);
const call_id = described(v.nullable(v.union([v.string(), index])), "An id, or its index in call_ids.");
const message = v.object({
  role: MESSAGE.entries.role,
  content: v.optional(described(v.unknown(), "It may be { shared_file: LABEL } or { result_of_tool: INDEX }.")),
  tool_call_id: v.optional(call_id),
  tool_calls: v.optional(v.array(v.unknown())),
});
// A step's figures are in step_figures, and its timestamp in timestamps (src/store/packed-baseline.ts).
const step = (schema) => v.partial(schema, ["latency_ms"]);
const tool_call = step(TOOL_CALL);
const llm_call = v.object({
  ...v.partial(step(LLM_CALL), ["prompt_tokens", "completion_tokens", "cost_usd", "timestamp"]).entries,
  input_messages: v.array(v.union([message, earlier_items, earlier_reply])),
  tool_calls: v.array(v.object({ ...LLM_CALL.entries.tool_calls.item.entries, id: v.optional(call_id) })),
  tools: v.optional(described(OBJECTS, "Tool definitions, or earlier_items or { shared_file: LABEL } in their place.")),
});
// The text of a tracked input may be in a shared file (src/store/shared-texts.ts).
const [tracked] = CODING_RECORD.entries.inputs.wrapped.pipe;
const input_text = v.optional(v.union([v.string(), v.object({ shared_file: v.string() })]));
const coding = v.object({
  ...CODING_RECORD.entries,
  inputs: v.optional(
    described(
      v.array(v.object({ ...tracked.item.entries, text: input_text })),
      "Without this list, what steered the agent is unknown.",
    ),
  ),
});

const FILES = {
  "baseline.schema.json": {
    title: "agentprdiff baseline",
    description:
      "What an agent did in one case. A file with no format_version was written by the Python tool. " +
      "Unknown keys are allowed, and survive a rewrite.",
    dependentRequired: { format_version: ["verdicts"] },
    schema: v.object({
      ...TRACE.entries,
      llm_calls: v.array(llm_call),
      tool_calls: v.array(tool_call),
      http_calls: v.optional(described(v.array(step(HTTP_CALL)), "Without this list the requests are unknown.")),
      coding: v.optional(coding),
      spans: v.optional(v.array(step(SPAN))),
      ...v.partial(v.object({ ...BASELINE_FIELDS, ...PACKED_FIELDS })).entries,
    }),
    definitions: {
      ...{ index, amount: AMOUNT, amount_or_unknown: TRACE.entries.total_cost_usd, strings: STRINGS },
      ...{ earlier_items, earlier_reply, message, llm_call, call_id, tool_call, coding, noise: NOISE },
    },
  },
  "evidence.schema.json": {
    title: "agentprdiff history file",
    description:
      "The counts that live runs leave for later ones. These files are in git, under refs/agentprdiff/evidence.",
    schema: HISTORY_FILE,
    // Its tables begin with a check of ours, which JSON Schema can't express.
    typeMode: "output",
  },
  "removal.schema.json": {
    title: "agentprdiff removal",
    description: "Why a case was removed. prune --reason writes it to removed/<suite>/<case>.json.",
    schema: v.object({ format_version: BASELINE_FIELDS.format_version, ...REMOVAL.entries }),
  },
  "report.schema.json": {
    title: "agentprdiff JSON report",
    description:
      "What --json-out writes. Keys may be added within a format_version, so unknown ones are allowed. " +
      "A figure of null is unknown or not measured.",
    schema: JSON_REPORT,
    definitions: {
      ...{ case: JSON_CASE, count: COUNT, trial: JSON_TRIAL },
      ...{ grader_result: JSON_GRADER_RESULT, delta: JSON_DELTA, trace: JSON_TRACE },
      ...{ review: JSON_REVIEW, text_diff: JSON_TEXT_DIFF, value_change: JSON_VALUE_CHANGE },
    },
  },
};

/** A maximum that only keeps out Infinity says nothing about JSON, which can't hold it. */
const withoutHugeMaximum = (key, value) => (key === "maximum" && value >= Number.MAX_SAFE_INTEGER ? undefined : value);

for (const [name, { schema, definitions, typeMode, ...heading }] of Object.entries(FILES)) {
  const { $schema, ...converted } = toJsonSchema(schema, {
    target: "draft-2020-12",
    definitions,
    typeMode,
    ignoreActions: ["check"],
    overrideSchema: ({ valibotSchema }) => (valibotSchema === OBJECT ? { type: "object" } : undefined),
  });
  const text = `${JSON.stringify({ $schema, ...heading, ...converted }, withoutHugeMaximum, 2)}\n`;
  const file = new URL(`../schemas/${name}`, import.meta.url);
  if (!process.argv.includes("--check")) writeFileSync(file, text);
  else if (readFileSync(file, "utf8") !== text) {
    console.error(`schemas/${name} is out of date. Run: npm run docs`);
    process.exitCode = 1;
  }
}
