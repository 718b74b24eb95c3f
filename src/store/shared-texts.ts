// Replaces a baseline's system prompts, tool definitions and tracked inputs by labels, which `shared_files` maps to files.
import * as v from "valibot";
import type { VolatileValue } from "../core/trace.js";
import { HarnessError } from "../platform/errors.js";
import { isObject, type Json, type JsonObject, parseEmbeddedJson } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { BOOLEAN, STRINGS, TEXT } from "../platform/schema.js";
import { SHARED_FILE } from "./names.js";
import { isOfKind, type SharedFile, type SharedFiles } from "./shared-files.js";
import { SharedFileError } from "./stored-json.js";
import { type Filling, fill, fixedLength, toTemplate, valuesFor } from "./templates.js";

const NAME = v.pipe(v.string(), v.regex(SHARED_FILE, "the name of a shared file"));
const FILLED = v.object({
  file: NAME,
  values: v.optional(STRINGS),
  volatile: v.optional(STRINGS),
  end: v.optional(TEXT),
  crlf: v.optional(BOOLEAN),
});
export const SHARED_TABLE = v.record(v.string(), v.union([NAME, FILLED], "a shared file"), "an object");
export type SharedTable = v.InferOutput<typeof SHARED_TABLE>;

/** A prompt of one line up to this length reads best where it is. */
const MAX_INLINE_LENGTH = 80;

/** A text that could lie in a shared file. */
export interface Shareable {
  kind: string;
  template: string;
  filling: Filling;
}

/** Maps the content of each message, and each tool definition. `role` is missing for a tool. */
export function mapPrompts(calls: JsonObject[], map: (value: Json, role?: Json) => Json): JsonObject[] {
  const ofMessage = (item: Json): Json => {
    if (!isObject(item) || item.role === undefined || item.content === undefined) return item;
    const content = map(item.content, item.role);
    return content === item.content ? item : { ...item, content };
  };
  return calls.map((call) => ({
    ...call,
    ...(Array.isArray(call.input_messages) && { input_messages: call.input_messages.map(ofMessage) }),
    ...(Array.isArray(call.tools) && { tools: call.tools.map((tool) => map(tool)) }),
  }));
}

/** Maps the text of each file that steered a coding agent. */
function mapInputs(coding: Json | undefined, map: (text: Json, path: string) => Json): Json | undefined {
  if (!isObject(coding) || !Array.isArray(coding.inputs)) return coding;
  const ofInput = (input: Json): Json =>
    isObject(input) && input.text !== undefined ? { ...input, text: map(input.text, String(input.path)) } : input;
  return { ...coding, inputs: coding.inputs.map(ofInput) };
}

const isInline = (text: string): boolean => text.length <= MAX_INLINE_LENGTH && !text.trim().includes("\n");

function shareableInput(text: Json, path: string): Shareable | undefined {
  if (typeof text !== "string" || isInline(text)) return undefined;
  const name = (path.match(/[\w-]+/g) ?? []).slice(-3).join("_");
  return { kind: `input-${name.slice(-64)}`, ...toTemplate(text, []) };
}

function shareable(value: Json, role: Json | undefined, { volatile }: JsonObject): Shareable | undefined {
  const dates = Array.isArray(volatile) ? (volatile as VolatileValue[]).map((one) => String(one?.value)) : [];
  if (role === undefined && isObject(value) && typeof value.name === "string") {
    // Each line of a description gets a line of the file.
    const text = stringifyJson(value, 2).replace(/\\./g, (found) => (found === "\\n" ? "\\n\n" : found));
    return { kind: `tool-${value.name.replace(/[^\w-]/g, "_").slice(0, 64)}`, ...toTemplate(text, dates) };
  }
  if ((role !== "system" && role !== "developer") || typeof value !== "string") return undefined;
  if (isInline(value)) return undefined;
  return { kind: "system", ...toTemplate(value, dates) };
}

/** Of the files that can give a text, it takes the one that holds most of it. */
function bestFit(text: Shareable, files: readonly SharedFile[]): SharedTable[string] | undefined {
  const fits = files.flatMap((file) => {
    const values = isOfKind(file, text.kind) && valuesFor(file.template, text.template);
    return values ? { file, values } : [];
  });
  const [best] = fits.sort((a, b) => fixedLength(b.file.template) - fixedLength(a.file.template));
  if (!best) return undefined;
  const filling = { ...(best.values.length > 0 && { values: best.values }), ...text.filling };
  return Object.keys(filling).length > 0 ? { file: best.file.name, ...filling } : best.file.name;
}

/** `left` are the texts that none of the files can give, and that so stay in the calls. */
export function withLabels(
  stored: JsonObject,
  files: readonly SharedFile[],
): { calls: JsonObject[]; coding: Json | undefined; table: SharedTable; left: Shareable[] } {
  const [entries, left] = [new Map<string, SharedTable[string]>(), [] as Shareable[]];
  const counts = new Map<string, number>();
  const labelled = (value: Json, text: Shareable | undefined): Json => {
    const entry = text && bestFit(text, files);
    if (text && !entry) left.push(text);
    if (!text || !entry) return value;
    const count = (counts.get(text.kind) ?? 0) + 1;
    counts.set(text.kind, count);
    const label = count > 1 ? `${text.kind} ${count}` : text.kind;
    entries.set(label, entry);
    return { shared_file: label };
  };
  const calls = mapPrompts(stored.llm_calls as JsonObject[], (value, role) =>
    labelled(value, shareable(value, role, stored)),
  );
  const coding = mapInputs(stored.coding, (text, path) => labelled(text, shareableInput(text, path)));
  // Prompts change most often, so they come last, next to the figures that change with them.
  const isPrompt = ([label]: [string, unknown]): number => Number(label.startsWith("system"));
  return { calls, coding, table: Object.fromEntries([...entries].sort((a, b) => isPrompt(a) - isPrompt(b))), left };
}

/** Undoes `withLabels`. */
export function withSharedTexts(
  calls: JsonObject[],
  coding: Json | undefined,
  table: SharedTable,
  shared: SharedFiles,
): JsonObject {
  const values = new Map(Object.entries(table).map(([label, entry]) => [label, sharedValue(entry, shared)]));
  const restored =
    (part: string) =>
    (value: Json): Json => {
      if (!isObject(value) || !("shared_file" in value)) return value;
      const found = values.get(value.shared_file as string);
      if (found === undefined) throw new HarnessError(`${part} has a label that shared_files lacks`);
      return found;
    };
  const inputs = mapInputs(coding, restored("coding.inputs"));
  return { llm_calls: mapPrompts(calls, restored("llm_calls")), ...(inputs !== undefined && { coding: inputs }) };
}

function sharedValue(entry: SharedTable[string], shared: SharedFiles): Json {
  const name = typeof entry === "string" ? entry : entry.file;
  const file = shared(name);
  if (typeof file === "string") {
    const cause = file === "missing" ? "is missing" : "was edited, by hand or by a merge";
    throw new SharedFileError(`its shared file ${name} ${cause}`, "");
  }
  const read = (filling: Filling): Json => {
    const text = fill(file.template, filling);
    const value = name.startsWith("@tool-") ? parseEmbeddedJson(text.replaceAll("\\n\n", "\\n")) : text;
    if (value === undefined) throw new HarnessError(`its shared file ${name} gives no tool definition`);
    return value;
  };
  return typeof entry === "string" ? ((file.value ??= read({})) as Json) : read(entry);
}
