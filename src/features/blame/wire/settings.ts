// Puts tool definitions and parameters back into a request's body.
import type { Change } from "../../../compare/parts/types.js";
import { isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { stringifyJson } from "../../../platform/long-numbers.js";
import { keyIn, type Layout } from "./layouts.js";

type Field = Json | undefined;

/**
 * Changes a live value as `after` differs from `before`. A trace leaves out credentials and masks secrets, so whatever
 * is alike in both is taken from the live value.
 */
function patched(live: Field, after: Field, before: Field): Field {
  if (stringifyJson(after) === stringifyJson(before)) return live;
  if (!isObject(live) || !isObject(after) || !isObject(before)) return before;
  const keys = [...Object.keys(before), ...Object.keys(live).filter((key) => !(key in before) && !(key in after))];
  const entries = keys.map((key) => [key, patched(live[key], after[key], before[key])]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function putParameterBack(
  body: JsonObject,
  layout: Layout,
  { name, before, after }: Extract<Change, { kind: "parameter" }>,
): void {
  const nests = ["generationConfig", "generation_config", "inferenceConfig", "toolConfig", "options"];
  const holds = (holder: Field): boolean => isObject(holder) && keyIn(holder, name) in holder;
  const nest = holds(body) ? undefined : (nests.find((key) => holds(body[key])) ?? layout.holderOf?.(name));
  const holder = nest === undefined ? body : (body[keyIn(body, nest)] = objectOf(body[keyIn(body, nest)]));
  const key = keyIn(holder, name);
  const value = patched(holder[key], after, before);
  if (value === undefined) delete holder[key];
  else holder[key] = value;
}

/** Formats keep a tool's name at its top, or one level down. A tool that the provider runs goes by its type or its key. */
function nameOf(tool: JsonObject): string {
  const named = [tool, ...Object.values(tool).map(objectOf)].find(({ name }) => typeof name === "string");
  return stringOf(
    named?.name ?? tool.type ?? Object.keys(tool)[0]?.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase()),
  );
}

export function putToolsBack(
  body: JsonObject,
  layout: Layout,
  changes: readonly Extract<Change, { kind: "tool" | "order" }>[],
): void {
  const tools = layout.tools(body);
  const restored: [number, JsonObject][] = [];
  for (const change of changes) {
    if (change.kind === "order") continue;
    const at = tools.findIndex((tool) => nameOf(tool) === objectOf(change.after ?? change.before).name);
    const like = tools[at] ?? tools[0];
    const [before, after] = [change.before, change.after].map((tool) =>
      isObject(tool) ? layout.tool(tool, like) : undefined,
    );
    if (after && at >= 0) tools.splice(at, 1, ...(before ? [patched(like, after, before) as JsonObject] : []));
    else if (!after && before && at < 0) restored.push([change.at, before]);
  }
  for (const [at, tool] of restored.sort(([a], [b]) => a - b)) tools.splice(at, 0, tool);
  for (const change of changes) {
    if (change.kind !== "order") continue;
    const rank = (tool: JsonObject): number =>
      change.before.indexOf(nameOf(tool)) + 1 || tools.length + change.before.length;
    tools.sort((a, b) => rank(a) - rank(b));
  }
  layout.setTools(body, tools);
}

/** Renames a tool wherever a request or a reply names it: in a choice of tool, a call or a result. */
export function withToolsRenamed(value: Json, names: ReadonlyMap<string, string>): Json {
  if (Array.isArray(value)) return value.map((item) => withToolsRenamed(item, names));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => {
    if (/^(name|toolName|tool_name)$/.test(key) && typeof item === "string") return [key, names.get(item) ?? item];
    // What is passed to a tool is the model's own, and may have a field called `name`.
    const isArguments = /^(args|arguments|input)$/.test(key) && isObject(item);
    return [key, isArguments ? item : withToolsRenamed(item, names)];
  });
  return Object.fromEntries(entries);
}
