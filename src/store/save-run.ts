import { join } from "node:path";
import { type Baseline, FORMAT_VERSION } from "../core/baseline.js";
import type { CaseRun, Run, Trial } from "../core/run.js";
import { prettyJson, remove, writeAtomic, writeOutput } from "../platform/files.js";
import { fingerprint, type JsonObject, toJsonValue } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { encodeBaseline } from "./baseline-format.js";
import { caseFile } from "./names.js";
import { casesFile, DESIGN, HEADER, isRunFolder, savedTrialIndexes, trialFile } from "./runs.js";
import { encodeTrace } from "./trace-format.js";

/** The cases and their baselines are split into files of about this size, since a very large one could not be read. */
const PART_LENGTH = 16 * 1024 * 1024;

/** Saves what is known before any trial. Until `saveEnd`, the run reads as unfinished. */
export function saveStart(folder: string, run: Run): void {
  let part = { texts: [] as string[], length: 0 };
  const parts = [part];
  for (const one of run.cases) {
    if (part.length > PART_LENGTH) parts.push((part = { texts: [], length: 0 }));
    const text = caseText(one);
    part.texts.push(part.length === 0 ? "" : ",\n", text);
    part.length += text.length;
  }
  for (const [at, { texts }] of parts.entries())
    writeAtomic(join(folder, casesFile(at)), bytesOf(['{"cases":[\n', ...texts, "\n]}\n"]));
  if (run.design) {
    const design = toJsonValue({ format_version: FORMAT_VERSION, ...run.design }) as JsonObject;
    writeAtomic(join(folder, DESIGN), prettyJson({ ...design, checksum: fingerprint(design) }));
  }
  const message = "The run was killed before it finished. Finish it with --resume.";
  saveHeader(folder, { ...run, stopped: { cause: "unfinished", message } });
}

/** A trial's file is its trace, with the rest under `trial`. A torn one reads as a trial that never ended. */
export function saveTrial(folder: string, run: CaseRun, trial: Trial): void {
  const fault = trial.fault && { ...trial.fault, transient: undefined, passing: trial.fault.transient };
  const rest = Object.assign({}, trial, { trace: undefined, fault });
  const stored = Object.assign(encodeTrace(trial.trace), { format_version: FORMAT_VERSION, trial: rest });
  writeOutput(`${folder}/${trialFile(run, trial.index)}`, bytesOf([stringifyJson(stored), "\n"]));
}

/** Saves the trials that a run starts with. A resumed run's folder loses those that it dropped. */
export function saveGivenTrials(folder: string, run: Run): void {
  const saved = savedTrialIndexes(folder);
  for (const one of run.cases) {
    const onDisk = saved.get(caseFile(one)) ?? [];
    for (const index of onDisk)
      if (!one.trials.some((trial) => trial.index === index)) remove(join(folder, trialFile(one, index)));
    for (const trial of one.trials) if (!onDisk.includes(trial.index)) saveTrial(folder, one, trial);
  }
}

export function saveEnd(folder: string, run: Run): void {
  // Runs that began later have pushed this one out while it ran.
  if (!isRunFolder(folder)) {
    saveStart(folder, run);
    saveGivenTrials(folder, run);
  }
  saveHeader(folder, run);
}

/** Joining the texts first would make one more copy of a large trace. */
function bytesOf(texts: readonly string[]): Buffer {
  const bytes = Buffer.allocUnsafe(texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0));
  let at = 0;
  for (const text of texts) at += bytes.write(text, at);
  return bytes;
}

function saveHeader(folder: string, { cases, design: _design, ...run }: Run): void {
  const endings = cases.map(({ problem, written, blocking_changes }) => ({ problem, written, blocking_changes }));
  writeAtomic(join(folder, HEADER), `${stringifyJson({ format_version: FORMAT_VERSION, ...run, cases: endings })}\n`);
}

function encodeInRun(baseline: Baseline): object {
  return { ...encodeBaseline(baseline), suite_varies: baseline.suite_varies };
}

function caseText({ trials: _trials, baseline, accepted, replayed_baseline: replayed, ...run }: CaseRun): string {
  return stringifyJson({
    ...run,
    baseline: baseline && encodeInRun(baseline),
    replayed_baseline: replayed && encodeInRun(replayed),
    accepted: accepted && { ...accepted, baseline: encodeInRun(accepted.baseline) },
  });
}
