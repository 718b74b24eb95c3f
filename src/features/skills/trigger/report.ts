import type { CaseRun, Run, Trial } from "../../../core/run.js";
import type { Sampler } from "../gate/samples.js";
import { aboutOf } from "../trial/about.js";
import { type AgentFacts, exceededRunBudget, isScored, type RunFacts, runFacts } from "../trial/run-facts.js";
import { type FiringRate, firingRate, firstLoadedCounts, type Loads, timesFired } from "./rates.js";
import { missedThresholds } from "./thresholds.js";

export interface PromptResult {
  prompt: string;
  should_trigger: boolean;
  fired: number;
  trials: number;
  /** It fired when it shouldn't, or didn't when it should, at least once. */
  wrong: boolean;
  /** This counts the trials by the skill that was loaded first, which is null if none was. */
  taken_by: ReturnType<typeof firstLoadedCounts>;
}

/** `--json` prints this report, and the terminal shows it. */
export interface TriggerReport {
  format_version: 1;
  skill: { name: string; path: string };
  rivals: string[];
  agent: AgentFacts;
  should_trigger: FiringRate;
  should_not_trigger: FiringRate;
  prompts: PromptResult[];
  prompts_file: string;
  missed_thresholds: string[];
  run: RunFacts;
}

/** A trial that ran out of turns or money is scored. One that crashed or hung before loading any skill is not. */
export function isScorable(trial: Trial): boolean {
  const { error, coding } = trial.trace;
  const ranOut = error?.startsWith("MaxTurnsError:") || exceededRunBudget(trial);
  return isScored(trial) && (error === null || ranOut || coding?.skills_used.length !== 0);
}

/** A trial passes if the skill fired when it should, or stayed quiet when it should not. */
export function triggerSampler(skill: string): Sampler {
  return (trial, { suite_name }) => {
    const fired = trial.trace.coding?.skills_used.includes(skill) ?? false;
    return isScorable(trial) ? { passed: fired === (suite_name === "should_trigger") } : undefined;
  };
}

export function triggerReport(run: Run, folder: string): TriggerReport {
  const about = aboutOf(run);
  const { subject, rivals = [], agent, prompts_file = "" } = about;
  const skill = { name: subject.name, path: subject.path };
  const loadsOf = ({ trials }: CaseRun): Loads =>
    trials.filter(isScorable).map(({ trace }) => trace.coding?.skills_used ?? []);
  const rateOf = (kind: string): FiringRate =>
    firingRate(skill.name, run.cases.filter((one) => one.suite_name === kind).map(loadsOf));
  const prompts = run.cases.map((one, at): PromptResult => {
    const loads = loadsOf(one);
    const [should, fired] = [one.suite_name === "should_trigger", timesFired(skill.name, loads)];
    return {
      prompt: about.prompts[at] ?? "",
      should_trigger: should,
      fired,
      trials: loads.length,
      wrong: fired !== (should ? loads.length : 0),
      taken_by: firstLoadedCounts(loads),
    };
  });
  const [wanted, unwanted] = [rateOf("should_trigger"), rateOf("should_not_trigger")];
  return {
    format_version: 1,
    skill,
    rivals,
    agent,
    should_trigger: wanted,
    should_not_trigger: unwanted,
    prompts,
    prompts_file,
    missed_thresholds: missedThresholds(about.thresholds ?? {}, wanted, unwanted),
    run: runFacts(run, { ...about, folder }, isScorable),
  };
}
