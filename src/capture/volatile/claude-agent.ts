import type { VolatileValue } from "../../core/trace.js";

/** The model may pass these to a tool, so each must map back to the live one. */
const PATTERNS: [kind: string, pattern: RegExp][] = [
  ["id", /(?<=agentId: |<task-id>|in background with ID: )[\da-z]{7,20}\b/g],
  ["temporary folder", /(?<=output_file: |<output-file>|being written to: )\S+(?=[\\/]tasks[\\/]\w+\.output)/g],
  ["memory folder", /(?<=memory (?:system )?at `)[^`]+(?=[\\/]memory[\\/]?`)/g],
];

/** Nearly no text has any of them, and one search spares it the rest. */
const ANY = /agentId: |<task-id>|with ID: |output_file: |<output-file>|written to: | at `/;

/** Finds the ids and folders that the Claude Agent SDK's program makes up, whose source we can't watch. */
export function claudeAgentValuesIn(text: string): VolatileValue[] {
  if (!ANY.test(text)) return [];
  return PATTERNS.flatMap(([kind, pattern]) => (text.match(pattern) ?? []).map((value) => ({ value, kind })));
}
