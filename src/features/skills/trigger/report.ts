import type { CaseRun, Run, Trial } from "../../../core/run.js";
import { aboutOf } from "../trial/about.js";
import { type AgentFacts, isScored, passedRunBudget, type RunFacts, runFacts } from "../trial/run-facts.js";
import { type FiringRate, firingRate, type Loads, takers, timesFired } from "./rates.js";

export interface PromptResult {
  prompt: string;
  should_trigger: boolean;
  fired: number;
  trials: number;
  /** It fired when it shouldn't, or didn't when it should, at least once. */
  wrong: boolean;
  /** The skill that was loaded first. Null is none. */
  taken_by: ReturnType<typeof takers>;
}

/** What `--json` prints, and the terminal shows. */
export interface TriggerReport {
  format_version: 1;
  skill: { name: string; path: string };
  rivals: string[];
  agent: AgentFacts;
  should_trigger: FiringRate;
  should_not_trigger: FiringRate;
  prompts: PromptResult[];
  prompts_file: string;
  run: RunFacts;
}

/** An agent that ran out of turns or money has had its chance. One that crashed or hung before any skill has not. */
export function isScorable(trial: Trial): boolean {
  const { error, coding } = trial.trace;
  const ranOut = error?.startsWith("MaxTurnsError:") || passedRunBudget(trial);
  return isScored(trial) && (error === null || ranOut || coding?.skills_used.length !== 0);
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
      taken_by: takers(loads),
    };
  });
  return {
    format_version: 1,
    skill,
    rivals,
    agent,
    should_trigger: rateOf("should_trigger"),
    should_not_trigger: rateOf("should_not_trigger"),
    prompts,
    prompts_file,
    run: runFacts(run, { ...about, folder }, isScorable),
  };
}
