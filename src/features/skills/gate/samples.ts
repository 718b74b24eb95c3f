import type { CaseRun, Trial } from "../../../core/run.js";
import type { Schedule } from "../../../engine/loop.js";
import type { PlannedCase } from "../../../engine/planned-case.js";
import { moreTrials } from "../../../engine/schedules.js";
import { hasRegressed, type Sample, skillGate } from "./decide.js";
import type { Standard } from "./standard.js";

/** Reads one trial of a case. It gives undefined for a trial that tells nothing about the skill. */
export type Sampler = (trial: Trial, of: CaseRun) => Sample | undefined;

export function samplesOf(one: CaseRun, sampler: Sampler): Sample[] {
  return one.trials.flatMap((trial) => sampler(trial, one) ?? []);
}

/** After the planned trials, this asks for one more of a case at a time, until the gate can decide. */
export function gatedTrials(cases: readonly PlannedCase[], standard: Standard, sampler: Sampler): Schedule["more"] {
  const planned = cases[0]?.run.rules.repeats ?? 1;
  const gate = skillGate(standard.cases, standard.alpha, planned);
  return (next) => {
    const samples = samplesOf(next.run, sampler);
    if (samples.length < next.run.trials.length) return [];
    if (gate.decide(cases.indexOf(next), samples).decision !== "more") return [];
    const all = cases.map(({ run }) => samplesOf(run, sampler));
    return hasRegressed(gate, all, planned) ? [] : moreTrials(next, 1);
  };
}
