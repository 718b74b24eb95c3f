import { askGate, type RunGate } from "../compare/case-gate.js";
import { samplesOf } from "../compare/outcome.js";
import { type CaseRun, heldTrial, isReplay, trialStatus } from "../core/run.js";
import type { ReplayMode } from "../core/transport.js";
import type { Schedule } from "./loop.js";
import { isRechecked, type PlannedCase, type TrialRequest } from "./planned-case.js";

/** Requests more trials of a case, with the lowest indexes that no finished trial has. */
export function moreTrials(planned: PlannedCase, count: number, mode: ReplayMode = "live"): TrialRequest[] {
  const taken = new Set(planned.run.trials.map(({ index }) => index));
  const requests: TrialRequest[] = [];
  for (let index = 0; requests.length < count; index++) if (!taken.has(index)) requests.push({ planned, index, mode });
  return requests;
}

export function isRunnable({ problem, skipped }: CaseRun): boolean {
  return problem === undefined && skipped === undefined;
}

/** Makes a schedule from a function that returns a case's next trials. It also chooses each case's first trials. */
export function scheduleOf(cases: readonly PlannedCase[], next: Schedule["more"]): Schedule {
  const runnable = cases.filter(({ run }) => isRunnable(run));
  // A case ends at a write that was held back, since further trials would be live and would send it.
  const more: Schedule["more"] = (planned) => (heldTrial(planned.run) ? [] : next(planned));
  return { first: runnable.flatMap(more), more };
}

/** Requests a case's repeats. A replay runs first, and is the only trial unless it had to call the model. */
export function plannedTrials(planned: PlannedCase, mode: ReplayMode): TrialRequest[] {
  const { trials, rules } = planned.run;
  const isStored = planned.recording !== undefined || (isRechecked(planned) && planned.run.baseline !== undefined);
  const replays = mode === "replay" || (mode === "replay-or-live" && isStored);
  if (replays && trials.length === 0) return moreTrials(planned, 1, mode);
  if (trials.length > 0 && trials.every(isReplay)) return [];
  return moreTrials(planned, rules.repeats - samplesOf(planned.run).length, mode === "replay" ? mode : "live");
}

/** Requests the planned trials, and then one more at a time until the gate can decide. */
export function gatedTrials(planned: PlannedCase, mode: ReplayMode, gate: RunGate): TrialRequest[] {
  const upFront = plannedTrials(planned, mode);
  const samples = samplesOf(planned.run);
  if (upFront.length > 0 || samples.some((trial) => trialStatus(trial) === "unscored")) return upFront;
  return askGate(planned.run, samples, gate).needsMore ? moreTrials(planned, 1, mode === "replay" ? mode : "live") : [];
}
