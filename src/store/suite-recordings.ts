import { join } from "node:path";
import { FORMAT_VERSION } from "../core/baseline.js";
import { prettyJson, readText, writeAtomic } from "../platform/files.js";
import type { JsonObject } from "../platform/json.js";
import { displayPath } from "../platform/paths.js";
import { suiteFolder } from "./names.js";
import { parseStored } from "./stored-json.js";

/** It lies beside the recordings of a suite's cases, none of whose names can start with `@`. */
export const SUITE_RECORDING_FILE = "@suite.json";

const pathOf = (folder: string, suiteName: string): string =>
  join(folder, suiteFolder(suiteName), SUITE_RECORDING_FILE);

export function readSuiteFile<Value>(
  folder: string,
  suiteName: string,
  decode: (json: JsonObject) => Value,
): Value | undefined {
  const path = pathOf(folder, suiteName);
  const text = readText(path);
  const advice = "Restore the file from git, or replace it with 'agentprdiff record'.";
  return text === undefined ? undefined : parseStored(text, { label: displayPath(path), advice }, decode);
}

export function writeSuiteFile(folder: string, suiteName: string, content: JsonObject): void {
  writeAtomic(pathOf(folder, suiteName), prettyJson({ format_version: FORMAT_VERSION, ...content }));
}
