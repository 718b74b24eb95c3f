// Valid YAML can still lose a part of what was typed. These are the ways in which it does.
import type * as Yaml from "yaml";
import { isObject, type Json } from "./json.js";

/** Says which part of an unquoted value YAML drops, if any. A comment has a space after its `#`, and an id has none. */
export function droppedText(node: Yaml.Scalar, text: string): string | undefined {
  if (node.type !== "PLAIN" || !node.range) return undefined;
  if (node.tag?.startsWith("!")) return "YAML reads a word that starts with '!' as a tag, and drops it";
  const [, end] = node.range;
  const isCut = /^[ \t]*#[^\s#]/.test(text.slice(end, end + 200)) && !/^(?:[\d.]+|true|false)$/.test(node.source ?? "");
  return isCut ? "YAML reads ' #' as the start of a comment, and drops the rest of the line" : undefined;
}

/** Finds a list that stands beside the ones that are read, and has items of their kind. */
export function strayList(fields: Record<string, unknown>, keys: readonly string[]): string | undefined {
  const items = keys.flatMap((key) => fields[key] ?? []) as Json[];
  return Object.keys(fields).find((key) => {
    const list = fields[key];
    if (keys.includes(key) || !Array.isArray(list) || list.length === 0) return false;
    // A list that is defined beside the others for its anchor is a part of their items.
    const isUsed = JSON.stringify(items).includes(JSON.stringify(list).slice(1, -1));
    return !isUsed && (items.length === 0 || isObject(list[0]) === isObject(items[0]));
  });
}

export function strayListAdvice(stray: string, wanted: string): string {
  return `the list '${stray}' would be ignored. Move its items to ${wanted}, or nest it under a key such as 'notes'`;
}
