import { basename, dirname, join } from "node:path";
import { readText, writeAtomic } from "../platform/files.js";
import type { JsonObject } from "../platform/json.js";
import { displayPath } from "../platform/paths.js";
import { readStored, writeStored } from "./changes.js";
import { suiteFolder } from "./names.js";
import { encodeRecording, parseRecording, requirePair } from "./pairs.js";

/** It lies beside the recordings of a suite's cases, none of whose names can start with `@`. */
export const SUITE_RECORDING_FILE = "@suite.json";

const fileOf = (suiteName: string): string => `${suiteFolder(suiteName)}/${SUITE_RECORDING_FILE}`;
const isInRoot = (folder: string): boolean => basename(folder) === "recordings";

/** `folder` is the root's `recordings`, or a saved run's folder. */
export function readSuiteFile<Value>(
  folder: string,
  suiteName: string,
  decode: (json: JsonObject) => Value,
): Value | undefined {
  const [file, path] = [fileOf(suiteName), join(folder, fileOf(suiteName))];
  const text = isInRoot(folder) ? readStored(dirname(folder), `recordings/${file}`) : readText(path);
  if (text === undefined) return undefined;
  let value: Value | undefined;
  const stored = parseRecording(text, displayPath(path), (json) => (value = decode(json)));
  requirePair(stored, displayPath(path), undefined);
  return value;
}

export function writeSuiteFile(folder: string, suiteName: string, content: JsonObject): void {
  const [file, { text }] = [fileOf(suiteName), encodeRecording(content)];
  if (isInRoot(folder)) writeStored(dirname(folder), `recordings/${file}`, text);
  else writeAtomic(join(folder, file), text);
}
