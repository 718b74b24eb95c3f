// An MCP call is a tool call in the trace and a request in the recording, so a rule on its arguments must reach both.
import type { Mask } from "../../core/mask.js";
import { splitPath } from "../../redact/field-paths.js";

/** A recording doesn't know a call's index, so a path with one reaches every call, or none. */
function inRequests(path: string, widensIndex: boolean): string[] {
  const [list, ...rest] = splitPath(path);
  const isItem = rest[0] === "*" || (widensIndex && /^\d+$/.test(rest[0] ?? ""));
  const inCall = isItem ? rest.slice(1) : rest;
  return list === "tool_calls" && inCall[0] === "arguments" ? [["http_calls", "body", ...inCall].join(".")] : [];
}

export function withMcpMasks(masks: readonly Mask[]): Mask[] {
  return [...masks, ...masks.flatMap((mask) => inRequests(mask.field, true).map((field) => ({ ...mask, field })))];
}

export function withMcpIgnored(ignore: readonly string[]): string[] {
  return [...ignore, ...ignore.flatMap((path) => inRequests(path, false))];
}
