import { resolve } from "node:path";
import { agentNamed, codingAgent } from "../../agents/coding/table.js";
import { sandboxNamed } from "../../agents/sandbox/choose.js";
import { fullName } from "../../core/baseline.js";
import type { RunObserver, RunVerdict, Trial } from "../../core/run.js";
import type { Suite } from "../../core/suite.js";
import { runCheck } from "../../engine/baselines/check.js";
import { runAndJudge } from "../../engine/baselines/compared-run.js";
import { guarded, newRun } from "../../engine/baselines/plan-suites.js";
import { runRecord } from "../../engine/baselines/record.js";
import { loadEnvironment } from "../../engine/environment.js";
import { loadSuites } from "../../engine/load.js";
import { DEFAULT_ROOT, type RecordOptions } from "../../engine/options.js";
import { planCase } from "../../engine/plan-case.js";
import { plannedTrials, scheduleOf } from "../../engine/schedules.js";
import { definedCases, selectCases } from "../../engine/select.js";
import { createServices } from "../../engine/trial/prices.js";
import type { Model } from "../../graders/judges/model.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { headCommit } from "../../platform/git/head.js";
import { isFolder } from "../../platform/stat.js";
import { sum } from "../../stats/index.js";
import { diskBaselines } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import { admit } from "./admit.js";
import { successSource } from "./assertions.js";
import { addAdvice, chooseJudge } from "./judge.js";
import type { ProbeSettings } from "./options.js";
import { analyseProbe, type ProbeOutcome, type ProbeResult, type ProbeSubject } from "./result.js";
import { saveProbeResult } from "./saved-results.js";
import { labelOf, type Scenario } from "./scenarios.js";
import { caseNameOf, type ProbeConfig, probeSuites } from "./suite.js";
import { findLogin } from "./token.js";

/** The person at the terminal, if there is one. */
export interface ProbeHost {
  /** A benchmark leaves out what may not run, and goes on. */
  maySkip?: boolean;
  confirm?(question: string): Promise<boolean>;
  /** Called once the questions are asked, since until then Ctrl-C is theirs. */
  supervise?(): AbortSignal;
  observer?: RunObserver & { turn: ProbeConfig["onTurn"]; advising(name: string): void };
}

/** `trials` are by result. */
export type ProbeRuns = ProbeOutcome & { trials: Trial[][] };

/** Runs of a kind of their own never push out those of `check`, and `accept` or `--resume` never takes one. */
const KIND = "probe";

const NO_JUDGE =
  "No judge is set, so there is no advice. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or use the agent's own login: --judge agent.";

/** Runs scenarios on the trial loop, scores them, and saves each result. */
export async function runProbes(
  chosen: readonly Scenario[],
  settings: ProbeSettings,
  host: ProbeHost = {},
): Promise<ProbeRuns> {
  const mode = modeOf(settings);
  const { root = DEFAULT_ROOT } = settings;
  loadEnvironment();
  const { admitted, skipped } = await admit(chosen, {
    maySkip: host.maySkip ?? false,
    isContainer: sandboxNamed(settings.sandbox)?.kind === "docker",
    agrees: async (question) => settings.yes === true || ((await host.confirm?.(question)) ?? false),
  });
  const config = configOf(settings, host);
  const signal = host.supervise?.() ?? settings.signal ?? new AbortController().signal;
  const names = admitted.map((scenario) => fullName(caseNameOf(scenario)));
  const suites = probeSuites(admitted, config);
  const options = { ...settings, signal, repeats: settings.runs, suites, cases: names, kind: KIND };
  const verdict = await RUNNERS[mode](options, host.observer);

  const probes = verdict.cases.map((one) => {
    const scenario = admitted[names.indexOf(fullName(one.run))] as Scenario;
    return { result: analyseProbe(subjectOf(scenario, config.judge), one, verdict.run, mode), trials: one.run.trials };
  });
  const results = probes.map(({ result }) => result);
  const problems = [
    ...verdict.run.problems,
    ...(mode === "check" ? uncheckedBaselines(chosen, admitted, root) : []),
    ...(verdict.run.stopped ? [verdict.run.stopped.message] : []),
  ];
  const save = (result: ProbeResult): void => saveIfScored(root, result, problems);
  // Before the advice too, so that no wait for a judge can lose them.
  results.forEach(save);
  if (config.judge && !verdict.run.stopped) await advise(probes, config.judge, { ...settings, signal }, host, save);

  const notes = [...notesOf(verdict), ...(config.judge || settings.judge !== undefined ? [] : [NO_JUDGE])];
  // Only the gate says that something got worse. A low score alone is a finding.
  const code = mode === "probe" && verdict.exit_code === 1 ? 0 : verdict.exit_code;
  const exit_code = signal.aborted ? 130 : problems.length > 0 ? 2 : code;
  return {
    results,
    skipped,
    notes,
    problems: [...new Set(problems)],
    exit_code,
    trials: probes.map(({ trials }) => trials),
  };
}

function modeOf({ record, check, force }: ProbeSettings): keyof typeof RUNNERS {
  if (record && check) throw new HarnessError("--record and --check can't be used together. Choose one.");
  if (force && !record) throw new HarnessError("--force rewrites a baseline, so it needs --record.");
  return record ? "record" : check ? "check" : "probe";
}

/** A skipped scenario may have got worse, and a green check would say that it has not. */
function uncheckedBaselines(chosen: readonly Scenario[], admitted: readonly Scenario[], root: string): string[] {
  const disk = diskBaselines(root);
  return chosen
    .filter((scenario) => !admitted.includes(scenario) && disk.text(caseFile(caseNameOf(scenario))) !== undefined)
    .map((scenario) => `${labelOf(scenario)} has a baseline and was skipped, so it was not checked.`);
}

function configOf(settings: ProbeSettings, { observer }: ProbeHost): ProbeConfig {
  const { workDir, model, passEnv, passHome } = settings;
  if (workDir !== undefined && !isFolder(workDir)) {
    throw new HarnessError(`--work-dir ${workDir} is no folder. Name the one that each run is to get a copy of.`);
  }
  const agent = agentNamed(settings.agent).name;
  const { credential, files } = findLogin(agent, settings.oauthTokenFile);
  const options = { credential, sandbox: sandboxNamed(settings.sandbox) };
  return {
    agent,
    options,
    workDir: workDir === undefined ? undefined : resolve(workDir),
    tokenFiles: files,
    judge: chooseJudge(settings.judge, codingAgent(agent, { ...options, model, passEnv, passHome })),
    isCheck: settings.check === true,
    onTurn: (...progress) => observer?.turn(...progress),
  };
}

type Runner = (options: RecordOptions & { suites: Suite[] }, observer?: RunObserver) => Promise<RunVerdict>;

/** With no baseline. */
const runAlone: Runner = (options, observer) =>
  guarded(async (problems) => {
    const run = newRun("check", options, problems, KIND);
    const selected = selectCases(definedCases(await loadSuites(options)), options, []);
    const plans = selected.map((one, position) => planCase(one, position, options));
    run.cases = plans.map((plan) => plan.run);
    run.commit = await headCommit();
    const { root = DEFAULT_ROOT } = options;
    const session = { root, run, plans, services: createServices(options), options, earlier: undefined };
    return runAndJudge(
      session,
      scheduleOf(plans, (plan) => plannedTrials(plan, "live")),
      observer,
    );
  });

const RUNNERS = {
  probe: runAlone,
  record: runRecord,
  check: (options, observer) => runCheck("check", options, observer),
} satisfies Record<string, Runner>;

function subjectOf(scenario: Scenario, judge: Model | undefined): ProbeSubject {
  return {
    tool: scenario.tool,
    scenario: scenario.name,
    program: scenario.program,
    description: scenario.description ?? null,
    complexity: scenario.complexity ?? null,
    scenario_version: scenario.version ?? null,
    scenario_created: scenario.created ?? null,
    expected_turns: scenario.expected_turns ?? null,
    success_source: successSource(scenario, judge),
  };
}

/** A probe that could not be scored leaves the last good result in place. */
function saveIfScored(root: string, result: ProbeResult, problems: string[]): void {
  try {
    if (result.score !== null) saveProbeResult(root, result);
  } catch (error) {
    if (!isHarnessError(error)) throw error;
    problems.push(error.message);
  }
}

async function advise(
  probes: readonly { result: ProbeResult; trials: Trial[] }[],
  judge: Model,
  settings: ProbeSettings & { signal: AbortSignal },
  { observer }: ProbeHost,
  save: (result: ProbeResult) => void,
): Promise<void> {
  const { signal, budgetUsd = Number.POSITIVE_INFINITY } = settings;
  const { throttle, fetch } = createServices(settings);
  const access = { signal, fetch: (url: string, init: RequestInit) => throttle.send(() => fetch(url, init), signal) };
  for (const { result, trials } of probes) {
    if (result.score === null || signal.aborted) continue;
    const spent = sum(probes.map((one) => (one.result.cost_usd ?? 0) + (one.result.judge_cost_usd ?? 0)));
    if (spent >= budgetUsd) result.advice_error = "No advice: the budget is spent.";
    else {
      observer?.advising(labelOf({ tool: result.tool, name: result.scenario }));
      await addAdvice(result, trials, judge, access);
    }
    save(result);
  }
}

function notesOf({ run, cases, suite_test }: RunVerdict): string[] {
  const notes = run.cases.flatMap(({ trials }) => trials.flatMap((trial) => trial.notes ?? []));
  if (suite_test?.regressed) notes.push("Taken together, the scenarios did worse than their baselines predict.");
  if (
    run.mode === "check" &&
    cases.some(({ regressed, run: { baseline } }) => regressed && baseline && !baseline.noise)
  ) {
    notes.push(
      "Against a baseline of one run, any worse run is a regression. Record the noise too: --record --runs 5.",
    );
  }
  return [...new Set(notes)];
}
