import type { Run, SuiteTest } from "../../../core/run.js";
import { aboutOf, type Subject } from "../trial/about.js";
import { type AgentFacts, type RunFacts, runFacts } from "../trial/run-facts.js";
import { type Measure, skillGate } from "./decide.js";
import type { RecordedCase } from "./record.js";
import { type Sampler, samplesOf } from "./samples.js";
import type { Standard } from "./standard.js";

type Counts = Pick<RecordedCase, "trials" | "passed" | "fired">;

export interface CheckedCase {
  name: string;
  /** A case is `undecided` if it lacks the trials that the gate asked for. */
  outcome: "regression" | "undecided" | "held";
  worse: Measure[];
  recorded: Counts;
  now: Counts;
}

/** `--check --json` prints this report. */
export interface CheckReport extends Omit<Standard, "cases"> {
  format_version: 1;
  kind: string;
  verdict: "pass" | "regression" | "unaccepted" | "none";
  subject: Subject;
  agent: AgentFacts;
  cases: CheckedCase[];
  /** These test all the cases together. */
  overall: (SuiteTest & { measure: Measure })[];
  missed_thresholds: string[];
  cautions: string[];
  run: RunFacts;
}

export function checkReport(
  run: Run,
  { folder, standard, sampler }: { folder: string; standard: Standard; sampler: Sampler },
  missed_thresholds: string[] = [],
): CheckReport {
  const about = aboutOf(run);
  const gate = skillGate(standard.cases, standard.alpha, run.cases[0]?.rules.repeats ?? 1);
  const samples = run.cases.map((one) => samplesOf(one, sampler));
  const cases = standard.cases.map(({ name, trials, passed, fired }, at): CheckedCase => {
    const own = samples[at] ?? [];
    const times = (measure: Measure): number => own.filter((sample) => sample[measure]).length;
    const { decision, worse } = gate.decide(at, own);
    return {
      name,
      outcome: ({ regression: "regression", more: "undecided", settled: "held" } as const)[decision],
      worse,
      recorded: { trials, passed, fired },
      now: { trials: own.length, passed: times("passed"), fired: fired === undefined ? undefined : times("fired") },
    };
  });
  const overall = gate.testAll(samples);
  const has = (outcome: CheckedCase["outcome"]): boolean => cases.some((one) => one.outcome === outcome);
  const isWorse = has("regression") || overall.some(({ regressed }) => regressed);
  const isOpen = has("undecided") || run.stopped !== undefined;
  const failure = missed_thresholds.length > 0 ? "regression" : standard.unaccepted.length > 0 ? "unaccepted" : "pass";
  const scored = new Set(run.cases.flatMap((one) => one.trials.filter((trial) => sampler(trial, one))));
  return {
    format_version: 1,
    kind: run.kind,
    verdict: isWorse ? "regression" : isOpen ? "none" : failure,
    subject: about.subject,
    agent: about.agent,
    ...standard,
    cases,
    overall,
    missed_thresholds,
    cautions: about.cautions ?? [],
    run: runFacts(run, { ...about, folder }, (trial) => scored.has(trial)),
  };
}

export function checkExitCode({ verdict, run }: CheckReport): number {
  if (run.stopped?.cause === "interrupt") return 130;
  return verdict === "pass" ? 0 : verdict === "none" ? 2 : 1;
}
