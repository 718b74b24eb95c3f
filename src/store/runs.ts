import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CaseRun, Design, Run, RunVariant, Trial } from "../core/run.js";
import { HarnessError, ignoreHarnessError } from "../platform/errors.js";
import { listFolder, readText } from "../platform/files.js";
import { fingerprint, type JsonObject } from "../platform/json.js";
import { displayPath } from "../platform/paths.js";
import { caseFile } from "./names.js";
import { decodeCases, decodeHeader, decodeTrial } from "./run-format.js";
import { withParts } from "./run-parts.js";
import { parseStored } from "./stored-json.js";

// No suite's folder can start with `@`, and no case's file can hold a `~`.
export const HEADER = "@run.json";
export const DESIGN = "@design.json";
export const PARTS = "@parts";
export const casesFile = (part: number): string => `@cases-${part}.json`;
export const trialFile = (run: CaseRun, index: number): string =>
  index === 0 ? caseFile(run) : caseFile(run).replace(/\.json$/, `~${index}.json`);

const RUN_NAME = /^\d{8}T\d{6}Z-\d{3}-([a-z]+)-[0-9a-f]+$/;
const ADVICE = "Run the command again; deleting a run's folder is always safe.";

/** Names sort by time. `kind` is the command, so that one command's runs never push out another's. */
export function newRunId(kind: string, now: Date): string {
  const stamp = now
    .toISOString()
    .replace(/[-:]/g, "")
    .replace(/\.(\d+)Z/, "Z-$1");
  return `${stamp}-${kind}-${randomBytes(3).toString("hex")}`;
}

export function kindOfRun(id: string): string {
  return RUN_NAME.exec(id)?.[1] ?? "";
}

export function runFolder(root: string, id: string): string {
  return join(root, "runs", id);
}

/** The folders of the saved runs of some kinds, newest first. */
export function listRuns(root: string, kinds: readonly string[]): string[] {
  return listFolder(join(root, "runs"))
    .filter((name) => kinds.includes(kindOfRun(name)))
    .reverse()
    .map((name) => runFolder(root, name));
}

export function isRunFolder(folder: string): boolean {
  return existsSync(join(folder, HEADER));
}

/** Says whether a test runner made the run. */
export function hasParts(folder: string): boolean {
  return listFolder(join(folder, PARTS)).length > 0;
}

function readPart<Value>(path: string, decode: (json: JsonObject) => Value): Value {
  const text = readText(path);
  if (text === undefined)
    throw new HarnessError(`${displayPath(path)} is missing, so the run can't be read. ${ADVICE}`);
  return parseStored(text, { label: displayPath(path), advice: ADVICE }, decode);
}

export function readRun(folder: string): Run {
  const header = readPart(join(folder, HEADER), decodeHeader);
  const endings = header.cases;
  let cases: CaseRun[] = [];
  for (let part = 0; cases.length < endings.length; part++)
    cases = cases.concat(readPart(join(folder, casesFile(part)), decodeCases));
  const { kind = kindOfRun(header.id), variants = variantsFromNames(kind, cases) } = header as Partial<Run>;
  const run = { ...header, kind, variants, design: readDesign(folder), cases };
  const saved = savedTrialIndexes(folder);
  for (const [at, one] of cases.entries()) {
    Object.assign(one, endings[at]);
    const indexes = saved.get(caseFile(one)) ?? [];
    one.trials = indexes.sort((a, b) => a - b).flatMap((index) => readTrial(join(folder, trialFile(one, index)), run));
  }
  const parts = listFolder(join(folder, PARTS)).map((name) => join(folder, PARTS, name));
  return parts.length > 0 ? withParts(run, parts.map(readRun)) : run;
}

/** A header that states no variants leaves them to be read from its suites' names. */
function variantsFromNames(kind: string, cases: readonly CaseRun[]): RunVariant[] {
  const suites = ["compare", "ab"].includes(kind) ? new Set(cases.map(({ suite_name }) => suite_name)) : [];
  return [...suites].map((suite_name) => {
    const [, varies, name = suite_name] = /^(.*) \[(.*)\]$/s.exec(suite_name) ?? [];
    return { name, suite_name, varies };
  });
}

export function readDesign(folder: string): Design | undefined {
  if (!existsSync(join(folder, DESIGN))) return undefined;
  return readPart(join(folder, DESIGN), ({ checksum, ...saved }) => {
    // Its options become flags that nothing checks again.
    if (checksum !== fingerprint(saved)) throw new HarnessError("it was changed");
    const { format_version: _version, ...design } = saved;
    return design as JsonObject & Design;
  });
}

export function savedTrialIndexes(folder: string): Map<string, number[]> {
  const indexes = new Map<string, number[]>();
  for (const suite of listFolder(folder)) {
    for (const file of listFolder(join(folder, suite))) {
      const [, name, index = "0"] = /^([^~]+)(?:~(\d+))?\.json$/.exec(file.normalize("NFC")) ?? [];
      const key = `${suite.normalize("NFC")}/${name}.json`;
      indexes.set(key, [...(indexes.get(key) ?? []), Number(index)]);
    }
  }
  return indexes;
}

function readTrial(path: string, run: Run): Trial[] {
  const trial = run.stopped ? ignoreHarnessError(() => readPart(path, decodeTrial)) : readPart(path, decodeTrial);
  return trial ? [trial] : [];
}
