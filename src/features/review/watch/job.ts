// A watcher and each run that it starts share a folder, which holds these files.
import { join } from "node:path";
import { fullName } from "../../../core/baseline.js";
import type { RunVerdict } from "../../../core/run.js";
import { readText, remove, writeAtomic } from "../../../platform/files.js";
import { logImports } from "./imports.js";

/** A finished run leaves this summary for the watcher. */
export interface RunSummary {
  id: string;
  /** These cases failed or had an error. */
  failed: string[];
  /** `accept` would take these cases. */
  acceptable: string[];
}

/** A run reports its root and suite files, because only the run reads the config, which may change. */
export interface WatchTargets {
  root: string;
  files: readonly string[];
}

export const importLog = (folder: string): string => join(folder, "imports.jsonl");
const casesFile = (folder: string): string => join(folder, "cases.json");
const targetsFile = (folder: string): string => join(folder, "targets.json");
const summaryFile = (folder: string): string => join(folder, "summary.json");

function readJson<Value>(path: string): Value | undefined {
  const text = readText(path);
  return text === undefined ? undefined : (JSON.parse(text) as Value);
}

export function postJob(folder: string, cases: readonly string[] | undefined): void {
  for (const file of [importLog, casesFile, summaryFile]) remove(file(folder));
  if (cases) writeAtomic(casesFile(folder), JSON.stringify(cases));
}

/** The run's process calls this. It returns the cases to run, or undefined for all of them. */
export function takeJob(folder: string): string[] | undefined {
  const cases = readJson<string[]>(casesFile(folder));
  logImports(importLog(folder));
  return cases;
}

export function postTargets(folder: string, targets: WatchTargets): void {
  writeAtomic(targetsFile(folder), JSON.stringify(targets));
}

export function readTargets(folder: string): WatchTargets | undefined {
  return readJson(targetsFile(folder));
}

export function postSummary(folder: string, { run, cases }: RunVerdict): void {
  const named = (wanted: typeof cases): string[] => wanted.map((verdict) => fullName(verdict.run));
  const summary: RunSummary = {
    id: run.id,
    failed: named(cases.filter(({ outcome }) => ["regression", "fail", "error"].includes(outcome))),
    acceptable: named(cases.filter(({ outcome, shown }) => shown && outcome !== "pass" && outcome !== "flaky")),
  };
  writeAtomic(summaryFile(folder), JSON.stringify(summary));
}

export function readSummary(folder: string): RunSummary | undefined {
  return readJson(summaryFile(folder));
}
