// A baseline's file is laid out for `git diff`: each text stands once, and all that moves with an edit stands together.
// Saved runs hold baselines unpacked, so that they are whole by themselves.
import * as v from "valibot";
import { FORMAT_VERSION } from "../core/baseline.js";
import { HarnessError } from "../platform/errors.js";
import { prettyJson } from "../platform/files.js";
import { asText, isObject, type Json, type JsonObject } from "../platform/json.js";
import { BOOLEAN, JSON_VALUE, listOf, nullishEntries, OBJECTS, TEXT } from "../platform/schema.js";
import { mapCallIds } from "./call-ids.js";
import type { SharedFile, SharedFiles } from "./shared-files.js";
import { mapPrompts, SHARED_TABLE, type Shareable, withLabels, withSharedTexts } from "./shared-texts.js";
import { isFiguresLine, putFigures, STEP_LISTS, takeFigures } from "./step-figures.js";
import { validateStored } from "./stored-json.js";

export const PACKED_FIELDS = {
  shared_files: v.pipe(
    SHARED_TABLE,
    v.description("The file beside the baseline for each label, and what fills its gaps."),
  ),
  sharing_pending: v.pipe(
    BOOLEAN,
    v.description("The command that wrote it ended before it looked for texts to share."),
  ),
  step_figures: v.pipe(
    TEXT,
    v.check(isFiguresLine, "a line of figures"),
    v.description("The steps' tokens, costs and times. 'agentprdiff diff SUITE CASE' prints them."),
  ),
  timestamps: v.pipe(listOf(JSON_VALUE, "a list"), v.description("The timestamp of each model call.")),
  call_ids: v.pipe(
    listOf(JSON_VALUE, "a list"),
    v.description("The ids of requested tool calls. The calls hold indexes of this list."),
  ),
};
const PACKED = v.object(nullishEntries({ ...PACKED_FIELDS, ...v.entriesFromList(STEP_LISTS, OBJECTS) }));
type Packed = Partial<v.InferOutput<v.ObjectSchema<typeof PACKED_FIELDS, undefined>>>;
const TOTALS = ["total_cost_usd", "total_latency_ms", "total_prompt_tokens", "total_completion_tokens"];

/** A result up to this length is repeated in the message that carries it. */
const MAX_REPEATED_LENGTH = 80;

const looksPacked = (value: Json): boolean => isObject(value) && ("shared_file" in value || "result_of_tool" in value);

/** `left` are the texts that could be shared, and that none of `files` gives. */
export function packBaseline(
  stored: JsonObject,
  files: readonly SharedFile[],
): { packed: JsonObject; left: Shareable[] } {
  let isPackable = stored.format_version === FORMAT_VERSION;
  // What an agent sent must never be read back as one of our references.
  mapPrompts(stored.llm_calls as JsonObject[], (value) => (isPackable &&= !looksPacked(value)));
  if (!isPackable) return { packed: stored, left: [] };

  const { calls, coding, table, left } = withLabels(stored, files);
  const ids = new Map<Json, number>();
  const numbered = mapCallIds(calls, (id) => ids.get(id) ?? ids.set(id, ids.size).size - 1);
  const packed: JsonObject = { ...stored, llm_calls: withResultsOnce(numbered, stored.tool_calls as JsonObject[]) };
  if (coding !== undefined) packed.coding = coding;
  for (const list of STEP_LISTS)
    if (packed[list]) packed[list] = (packed[list] as JsonObject[]).map((step) => ({ ...step }));
  const figures = takeFigures(packed);
  for (const call of packed.llm_calls as Partial<JsonObject>[]) call.timestamp = undefined;
  const pick = (keys: string[]): JsonObject => Object.fromEntries(keys.map((key) => [key, packed[key] as Json]));
  const keys = Object.keys(packed).filter((key) => key !== "pair_id");
  // What an edit moves stands together, so that it makes one hunk. The keys that the Python tool has keep their order.
  const laidOut = {
    ...pick(keys.slice(0, keys.indexOf("total_cost_usd"))),
    shared_files: Object.keys(table).length > 0 ? table : undefined,
    ...pick(["pair_id", ...TOTALS]),
    step_figures: figures,
    ...packed,
    timestamps: calls.length > 0 ? calls.map(({ timestamp }) => timestamp) : undefined,
    call_ids: ids.size > 0 ? [...ids.keys()] : undefined,
  };
  return { packed: laidOut as JsonObject, left };
}

function withResultsOnce(calls: JsonObject[], tools: JsonObject[]): JsonObject[] {
  const places = new Map(tools.map(({ result }, at) => [asText(result), at] as const).reverse());
  return mapPrompts(calls, (value, role) => {
    const at = role && typeof value === "string" && value.length > MAX_REPEATED_LENGTH ? places.get(value) : undefined;
    return at === undefined ? value : { result_of_tool: at };
  });
}

/** Undoes `packBaseline`. It changes and reuses the objects of `json`. */
export function unpackBaseline(json: JsonObject, shared: SharedFiles): JsonObject {
  if (json.format_version !== FORMAT_VERSION || !Object.keys(PACKED_FIELDS).some((key) => key in json)) return json;
  validateStored(PACKED, json);
  const { step_figures: figures, timestamps, call_ids: ids, shared_files: table } = json as Packed;
  const stepsOf = (list: string): JsonObject[] => (json[list] ?? []) as JsonObject[];
  putFigures(json, figures ?? "");
  for (const [at, call] of stepsOf("llm_calls").entries()) call.timestamp ??= timestamps?.[at] ?? "";

  const results: string[] = [];
  const whole = mapPrompts(stepsOf("llm_calls"), (value) => {
    if (!isObject(value) || !("result_of_tool" in value)) return value;
    const at = value.result_of_tool;
    const tool = typeof at === "number" && stepsOf("tool_calls")[at];
    if (!tool) throw new HarnessError("llm_calls refers to the result of a tool call that it lacks");
    return (results[at] ??= asText(tool.result));
  });
  const named = mapCallIds(whole, (id) => {
    const found = typeof id === "number" ? ids?.[id] : id;
    if (found === undefined) throw new HarnessError("llm_calls refers to an id that call_ids lacks");
    return found;
  });
  const rest = Object.entries(json).filter(([key]) => !Object.hasOwn(PACKED_FIELDS, key));
  return { ...Object.fromEntries(rest), ...withSharedTexts(named, json.coding, table ?? {}, shared) };
}

// JSON has no line break inside a string, so these match only its structure.
const REFERENCE = /\{\n +"(?:same_as_call|reply_of_call|shared_file|result_of_tool)": .*(?:,\n.*[^[{\n]){0,2}?\n +\}/g;
const LIST_OF_IDS = /(?<=^ {2}"(?:timestamps|call_ids)": )\[\n[^\]]*\]/gm;

/** Indented JSON, in which each reference and each list of times or ids takes one line. */
export function baselineFileText(packed: JsonObject): string {
  return prettyJson(packed)
    .replace(REFERENCE, (reference) => reference.replace(/\n +/g, " "))
    .replace(LIST_OF_IDS, (list) => list.replace(/\n +/g, ""));
}
