import { join } from "node:path";
import { FORMAT_VERSION } from "../core/baseline.js";
import type { CaseRun, Run, Trial } from "../core/run.js";
import { prettyJson, remove, writeAtomic, writeOutput } from "../platform/files.js";
import { fingerprint, type JsonObject, toJsonValue } from "../platform/json.js";
import { baselineText } from "./baseline-format.js";
import { caseFile } from "./names.js";
import { casesFile, DESIGN, HEADER, isRunFolder, savedTrialIndexes, trialFile } from "./runs.js";
import { encodeTrace } from "./trace-format.js";

/** The cases and their baselines go into a few large files, which is quicker than one each. */
const PART_LENGTH = 16 * 1024 * 1024;

/** What `caseText` writes in another form, or not at all. */
const APART = { trials: undefined, baseline: undefined, accepted: undefined, replayed_baseline: undefined };

/** Saves what is known before any trial. Until `saveEnd`, the run reads as unfinished. */
export function saveStart(folder: string, run: Run): void {
  // Text that is added to is copied only once, as it is written.
  const parts = [""];
  for (const one of run.cases) {
    if ((parts.at(-1) as string).length > PART_LENGTH) parts.push("");
    parts[parts.length - 1] += `${parts.at(-1) === "" ? "" : ",\n"}${caseText(one)}`;
  }
  for (const [at, cases] of parts.entries()) writeAtomic(join(folder, casesFile(at)), `{"cases":[\n${cases}\n]}\n`);
  if (run.design) {
    const design = toJsonValue({ format_version: FORMAT_VERSION, ...run.design }) as JsonObject;
    writeAtomic(join(folder, DESIGN), prettyJson({ ...design, checksum: fingerprint(design) }));
  }
  const message = "The run was killed before it finished. Finish it with --resume.";
  saveHeader(folder, { ...run, stopped: { cause: "unfinished", message } });
}

/** A trial's file is its trace, with the rest under `trial`. A torn one reads as a trial that never ended. */
export function saveTrial(folder: string, run: CaseRun, trial: Trial): void {
  const { trace } = trial;
  const stored: Record<string, unknown> = encodeTrace(trace);
  stored.format_version = FORMAT_VERSION;
  const fault = trial.fault && { ...trial.fault, transient: undefined, passing: trial.fault.transient };
  stored.trial = Object.assign({}, trial, { trace: undefined, fault });
  writeOutput(`${folder}/${trialFile(run, trial.index)}`, `${JSON.stringify(stored)}\n`);
}

/** Saves the trials that a run starts with. A resumed run's folder loses those that it dropped. */
export function saveGivenTrials(folder: string, run: Run): void {
  const saved = savedTrialIndexes(folder);
  for (const one of run.cases) {
    const onDisk = (saved.size > 0 && saved.get(caseFile(one))) || [];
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

function saveHeader(folder: string, { cases, design: _design, ...run }: Run): void {
  const endings = cases.map(({ problem, written }) => ({ problem, written }));
  writeAtomic(join(folder, HEADER), `${JSON.stringify({ format_version: FORMAT_VERSION, ...run, cases: endings })}\n`);
}

function caseText(run: CaseRun): string {
  const { baseline, accepted, replayed_baseline: replayed } = run;
  let text = JSON.stringify(Object.assign({}, run, APART)).slice(0, -1);
  if (baseline) text += `,"baseline":${baselineText(baseline)}`;
  if (replayed) text += `,"replayed_baseline":${baselineText(replayed)}`;
  if (accepted)
    text += `,"accepted":{"reason":${JSON.stringify(accepted.reason)},"baseline":${baselineText(accepted.baseline)}}`;
  return `${text}}`;
}
