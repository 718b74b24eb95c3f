// Keeps the reason for each case that was removed on purpose, since its baseline is no longer there to hold one.
import { join } from "node:path";
import * as v from "valibot";
import { CASE_NAME, type CaseName, FORMAT_VERSION } from "../core/baseline.js";
import { prettyJson, readText, writeAtomic } from "../platform/files.js";
import { displayPath } from "../platform/paths.js";
import { TEXT } from "../platform/schema.js";
import { caseFile } from "./names.js";
import { parseStored, validateStored } from "./stored-json.js";

export const REMOVALS_FOLDER = "removed";

export const REMOVAL = v.object({
  ...CASE_NAME.entries,
  reason: TEXT,
  at: v.pipe(TEXT, v.description("The time tells it from an earlier branch's removal of the same case.")),
});
const ADVICE = "Delete the file, and run 'agentprdiff prune --reason' again.";

function parseRemoval(text: string, label: string): v.InferOutput<typeof REMOVAL> {
  return parseStored(text, { label, advice: ADVICE }, (stored) => validateStored(REMOVAL, stored));
}

export function readRemoval(root: string, name: CaseName): v.InferOutput<typeof REMOVAL> | undefined {
  const path = join(root, REMOVALS_FOLDER, caseFile(name));
  const text = readText(path);
  return text === undefined ? undefined : parseRemoval(text, displayPath(path));
}

/** Each case has a file of its own, so that two branches' removals merge with no conflict. */
export function writeRemoval(root: string, { suite_name, case_name }: CaseName, reason: string): void {
  const removal = { format_version: FORMAT_VERSION, suite_name, case_name, reason, at: new Date().toISOString() };
  writeAtomic(join(root, REMOVALS_FOLDER, caseFile(removal)), prettyJson(removal));
}
