import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Baseline, type CaseName, FORMAT_VERSION, type Recording } from "../core/baseline.js";
import {
  fileAction,
  listFolder,
  prettyJson,
  readText,
  remove,
  requireSizeWithinLimit,
  writeAtomic,
} from "../platform/files.js";
import { isObject, type JsonObject, sha256, tryParseJson } from "../platform/json.js";
import { displayPath } from "../platform/paths.js";
import { requirePromptsWithinLimit } from "./abridge.js";
import { encodeBaseline, parseBaseline } from "./baseline-format.js";
import { caseFile, foldCase, suiteFolder } from "./names.js";
import { markRecordingsGenerated } from "./root.js";
import { parseStored } from "./stored-json.js";
import { SUITE_RECORDING_FILE } from "./suite-recordings.js";

/** Baseline files by `<suite>/<case>.json`: those on the disk, or those of a git commit. */
export interface BaselineSource {
  files(): string[];
  text(file: string): string | undefined;
  /** How errors name a file. */
  label(file: string): string;
}

export function diskBaselines(root: string): BaselineSource {
  const folder = join(root, "baselines");
  const shown = displayPath(folder);
  return {
    files: () =>
      listFolder(folder).flatMap((suite) =>
        listFolder(join(folder, suite)).flatMap((file) => (file.endsWith(".json") ? [`${suite}/${file}`] : [])),
      ),
    text: (file) => readText(`${folder}/${file}`),
    label: (file) => `${shown}/${file}`,
  };
}

export function readBaseline(source: BaselineSource, file: string): Baseline | undefined {
  const text = source.text(file);
  return text === undefined ? undefined : parseBaseline(text, source.label(file));
}

/** Tells whether a baseline file has changed since a run read it, whatever git did to its line endings. */
export function stampOf(text: string | undefined): string | undefined {
  return text === undefined ? undefined : sha256(text.replaceAll("\r\n", "\n")).slice(0, 16);
}

/** `check` throws a HarnessError if the recording is malformed. */
export function readRecording(root: string, name: CaseName, check: (json: Recording) => void): Recording | undefined {
  const path = join(root, "recordings", caseFile(name));
  const text = readText(path);
  if (text === undefined) return undefined;
  const advice = "Restore the file from git, or replace it with 'agentprdiff record'.";
  return parseStored(text, { label: displayPath(path), advice }, ({ format_version: _version, ...recording }) => {
    check(recording);
    return recording;
  });
}

/** Writes a baseline and the recording of the same trial. Without a recording, it deletes the older one. */
export function writeBaseline(root: string, baseline: Baseline, recording: Recording | undefined): void {
  const file = caseFile(baseline.trace);
  const recordingPath = join(root, "recordings", file);
  const stored = encodeBaseline(baseline);
  const text = prettyJson(stored);
  const recorded = recording && prettyJson({ format_version: FORMAT_VERSION, ...recording });
  const path = join(root, "baselines", file);
  // A file that could never be read again must not replace one that can.
  fileAction("write", path, () => {
    requirePromptsWithinLimit(stored.llm_calls as JsonObject[]);
    for (const content of [text, recorded ?? ""]) requireSizeWithinLimit(Buffer.byteLength(content));
  });
  // The recording goes first: a kill between the two leaves the old baseline, which the next `record` replaces.
  if (recorded) {
    markRecordingsGenerated(root);
    writeAtomic(recordingPath, recorded);
  }
  writeAtomic(path, text, { durable: existsSync(path) });
  if (!recording) remove(recordingPath);
}

export function deleteBaseline(root: string, file: string): void {
  for (const folder of ["recordings", "baselines"]) {
    const suite = join(root, folder, file, "..");
    remove(join(root, folder, file));
    if (listFolder(suite).length === 0) remove(suite);
  }
  // The suite's own recording goes with its last case.
  const [baselines, recordings] = [join(root, "baselines", file, ".."), join(root, "recordings", file, "..")];
  if (!existsSync(baselines) && listFolder(recordings).join() === SUITE_RECORDING_FILE) remove(recordings);
}

/** The names of probes' suites start with this. They have baselines and no suite file. */
export const PROBE_SUITE_PREFIX = "probe-";

/** The files that belong to none of the given cases. A probe's file counts only if a given case is in its suite. */
export function unclaimedFiles(source: BaselineSource, cases: readonly CaseName[]): string[] {
  // A suite of the user's may have such a name too, so the file itself must show that a probe made it.
  const belongsToOtherProbe = (file: string): boolean => {
    if (!file.startsWith(PROBE_SUITE_PREFIX)) return false;
    const stored = tryParseJson(source.text(file) ?? "");
    const isByProbe = isObject(stored) && isObject(stored.coding) && isObject(stored.metadata) && stored.metadata.probe;
    return Boolean(isByProbe) && !cases.some((name) => file.startsWith(`${suiteFolder(name.suite_name)}/`));
  };
  const files = source.files().filter((file) => !belongsToOtherProbe(file));
  const listed = new Set(files.map((file) => file.normalize("NFC")));
  const claimed = new Set(cases.map(caseFile));
  // On a disk that ignores letter case, `Refund.json` is still the file of a case renamed to `refund`.
  const aliased = [...claimed].filter((file) => !listed.has(file) && source.text(file) !== undefined);
  const aliases = new Set(aliased.map(foldCase));
  return files.filter((file) => !claimed.has(file.normalize("NFC")) && !aliases.has(foldCase(file)));
}

/** The files in these cases' suites that belong to none of them. Other suites' files may be another command's. */
export function obsoleteFiles(source: BaselineSource, cases: readonly CaseName[]): string[] {
  const folders = new Set([...new Set(cases.map((name) => name.suite_name))].map(suiteFolder));
  return unclaimedFiles(source, cases).filter((file) => folders.has(file.slice(0, file.indexOf("/")).normalize("NFC")));
}

/** The names that a file holds, or else those that its path suggests. */
export function nameOfFile(source: BaselineSource, file: string): CaseName {
  const [suite_name = "", case_name = ""] = file.slice(0, -".json".length).split("/");
  const stored = tryParseJson(source.text(file) ?? "");
  const storedName = isObject(stored)
    ? { suite_name: String(stored.suite_name), case_name: String(stored.case_name) }
    : undefined;
  return storedName && caseFile(storedName) === file ? storedName : { suite_name, case_name };
}
