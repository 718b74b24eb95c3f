import type { TraceDiff } from "../compare/diff-types.js";
import type { JsonRequestChange } from "./json-types.js";

/** The requests that differ, with their fields, for scripts. */
export function requestChanges(diff: TraceDiff | undefined): JsonRequestChange[] {
  return (diff?.steps ?? []).flatMap(({ kind, status, name, tool, values }) =>
    kind === "http" && status !== "same"
      ? { request: name, status, tool: tool ?? null, fields: values.map(({ diff: _, ...field }) => field) }
      : [],
  );
}
