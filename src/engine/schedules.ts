import { hasRule, samplesOf } from "../compare/outcome.js";
import { expectationOf, isReplay, trialStatus } from "../core/run.js";
import type { ReplayMode } from "../core/transport.js";
import type { Gate } from "../stats/index.js";
import type { Schedule } from "./loop.js";
import type { PlannedCase, TrialRequest } from "./plan.js";

/** Some more trials of a case, under the first numbers that its finished ones leave free. */
export function moreTrials(plan: PlannedCase, count: number, mode: ReplayMode = "live"): TrialRequest[] {
  if (count <= 0) return [];
  const taken = new Set(plan.run.trials.map(({ index }) => index));
  const requests: TrialRequest[] = [];
  for (let index = 0; requests.length < count; index++) if (!taken.has(index)) requests.push({ plan, index, mode });
  return requests;
}

/** A schedule from one question: what does this case need next? It is asked first of a resumed case's trials, too. */
export function scheduleOf(plans: readonly PlannedCase[], next: Schedule["more"]): Schedule {
  const runnable = plans.filter(({ run }) => run.problem === undefined && run.skipped === undefined);
  return { first: runnable.flatMap(next), more: next };
}

/** Each case's repeats. A replay comes first, and is all there is to it unless it had to go live. */
export function plannedTrials(plan: PlannedCase, mode: ReplayMode): TrialRequest[] {
  const { trials, rules } = plan.run;
  const replays = mode === "replay" || (mode === "replay-or-live" && plan.recording !== undefined);
  if (replays && trials.length === 0) return moreTrials(plan, 1, mode);
  if (trials.length > 0 && trials.every(isReplay)) return [];
  return moreTrials(plan, rules.repeats - samplesOf(plan.run).length, mode === "replay" ? mode : "live");
}

/** After the planned trials, one more at a time for as long as the gate can't tell. */
export function gatedTrials(plan: PlannedCase, mode: ReplayMode, gate: Gate): TrialRequest[] {
  const planned = plannedTrials(plan, mode);
  const recorded = expectationOf(plan.run)?.noise;
  if (planned.length > 0 || !recorded || hasRule(plan.run.rules)) return planned;
  const statuses = samplesOf(plan.run).map(trialStatus);
  if (statuses.length === 0 || statuses.includes("unscored")) return [];
  const results = statuses.map((status) => status === "pass");
  return gate.decide(recorded, results, plan.run.rules.repeats) === "more"
    ? moreTrials(plan, 1, mode === "replay" ? mode : "live")
    : [];
}
