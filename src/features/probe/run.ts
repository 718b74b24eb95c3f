import { resolve } from "node:path";
import { agentNamed, codingAgent } from "../../agents/coding/table.js";
import { sandboxNamed, sandboxShowing } from "../../agents/sandbox/choose.js";
import { fullName } from "../../core/baseline.js";
import type { Run, RunObserver, RunVerdict, Trial } from "../../core/run.js";
import { checkPlan } from "../../engine/baselines/check.js";
import { planSuites } from "../../engine/baselines/plan-suites.js";
import { recordPlan } from "../../engine/baselines/record.js";
import { type Host, type RunContext, withContext } from "../../engine/context.js";
import { loadEnvironment } from "../../engine/environment.js";
import { loadSuites } from "../../engine/load.js";
import { createPlan, type Plan } from "../../engine/plan.js";
import { planCase } from "../../engine/plan-case.js";
import { carryOver, resumed } from "../../engine/resume.js";
import { designOf } from "../../engine/saved-options.js";
import { definedCases, selectCases } from "../../engine/select.js";
import type { Model } from "../../graders/judges/model.js";
import { catchHarnessError, HarnessError, isHarnessError } from "../../platform/errors.js";
import { fingerprint, toJsonValue } from "../../platform/json.js";
import { isFolder } from "../../platform/stat.js";
import { sum } from "../../stats/index.js";
import { diskBaselines } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import { admit } from "./admit.js";
import { successSource } from "./assertions.js";
import { addAdvice, chooseJudge } from "./judge.js";
import type { ProbeRequest, ProbeSettings } from "./options.js";
import { type About, type ProbeMode, probeOutcome } from "./outcome.js";
import type { ProbeOutcome, ProbeResult, ProbeSubject } from "./result.js";
import { savedResultOf, saveProbeResult } from "./saved-results.js";
import { benchmarkScenarios, findScenario, labelOf, type Scenario } from "./scenarios.js";
import { caseNameOf, type ProbeConfig, probeSuites } from "./suite.js";
import { findLogin } from "./token.js";

/** The command line passes these callbacks, to reach the person at the terminal. */
interface ProbeHost {
  confirm?(question: string): Promise<boolean>;
  /** It is called once the questions are asked, since until then Ctrl-C belongs to them. */
  supervise?(): Host;
  observer?: Partial<RunObserver> & { turn: ProbeConfig["onTurn"]; advising(name: string): void };
}

/** `trials` are in the order of the results. */
export type ProbeRuns = ProbeOutcome & { trials: Trial[][] };

/** Probes have their own kind of run, so that they never push out those of `check`, and `accept` ignores them. */
const KIND = "probe";

const NO_JUDGE =
  "No judge is set, so there is no advice. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or use the agent's own login: --judge agent.";

/** Runs scenarios on the engine, scores them, and saves each result. */
export async function runProbes(given: ProbeRequest, host: ProbeHost = {}): Promise<ProbeRuns> {
  const { options: settings, earlier } = resumed(KIND, given, {
    prefer: ({ tool, scenario }) =>
      given.all ? tool === undefined : tool === (given.tool ?? tool) && scenario === (given.scenario ?? scenario),
  });
  // What the command names is never replaced by what the earlier run had, or a check could pass without looking at it.
  if (given.all) settings.tool = undefined;
  if (given.scenario !== undefined) settings.isBenchmark = false;
  const { tool, scenario, isBenchmark = false } = settings;
  const chosen = isBenchmark || tool === undefined ? benchmarkScenarios(tool) : [findScenario(tool, scenario)];
  const mode = modeOf(settings);
  loadEnvironment();
  const { admitted, skipped } = await admit(chosen, {
    maySkip: isBenchmark,
    isContainer: sandboxNamed(settings.sandbox)?.kind === "docker",
    agrees: async (question) => settings.yes === true || ((await host.confirm?.(question)) ?? false),
  });
  const config = configOf(settings, host);
  const subjects = admitted.map((one) => subjectOf(one, config.judge));
  const setUp = [mode, config.agent, config.workDir, config.judge?.name, settings.sandbox];
  const texts = admitted.map((one) => ({ ...one, path: undefined }));
  const design = designOf(
    {
      fingerprint: fingerprint(toJsonValue([setUp, texts])),
      fingerprint_of: "scenario, agent, judge, sandbox, work folder or mode",
      about: { mode, subjects, skipped } satisfies About,
    },
    settings,
  );
  const cases = admitted.map((one) => fullName(caseNameOf(one)));
  const options = { ...settings, repeats: settings.runs, suites: probeSuites(admitted, config), cases };

  return withContext({ ...options, ...host.supervise?.(), observer: host.observer }, async (context) => {
    if (mode === "check") context.problems.push(...uncheckedBaselines(chosen, admitted, context.root));
    const verdict = await runScenarios(mode, design, earlier, context);
    const outcome = probeOutcome(verdict);
    const { results, notes, problems } = outcome;
    const trials = verdict.run.cases.map((one) => one.trials);
    const save = (result: ProbeResult): void => saveResult(context.root, result, problems);
    // They are saved before the advice too, so that no wait for a judge can lose them.
    results.forEach(save);
    if (config.judge && !verdict.run.stopped) await advise({ results, trials }, config.judge, context, host, save);
    if (!config.judge && settings.judge === undefined) notes.push(NO_JUDGE);
    const exit_code = context.signal.aborted ? 130 : problems.length > 0 ? 2 : outcome.exit_code;
    return { ...outcome, problems: [...new Set(problems)], exit_code, trials };
  });
}

/** A plain probe reads no baseline. */
async function runScenarios(
  mode: ProbeMode,
  design: Run["design"],
  earlier: Run | undefined,
  context: RunContext,
): Promise<RunVerdict> {
  const { options } = context;
  const withoutBaselines = async (): Promise<Plan> => {
    const selected = selectCases(definedCases(await loadSuites(options, context)), options, []);
    return createPlan({ kind: KIND, design, cases: selected.map((one) => planCase(one, options)) }, context);
  };
  const plan = await (mode === "probe" ? withoutBaselines() : planSuites({ kind: KIND, mode, design }, context));
  if (earlier) await carryOver(plan, earlier, context);
  return (mode === "record" ? recordPlan : checkPlan)(plan, context);
}

function modeOf({ record, check, force }: ProbeSettings): ProbeMode {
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
  const options = { credential, sandbox: sandboxShowing(settings.sandbox, settings.readable) };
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

/** An unscored result never replaces a scored one. Otherwise it is saved, so that reports count it. */
function saveResult(root: string, result: ProbeResult, problems: string[]): void {
  if (result.score === null && savedResultOf(root, result)?.score) return;
  const error = catchHarnessError(() => saveProbeResult(root, result));
  if (isHarnessError(error)) problems.push(error.message);
}

async function advise(
  { results, trials }: Pick<ProbeRuns, "results" | "trials">,
  judge: Model,
  { signal, throttle, options: { budgetUsd = Number.POSITIVE_INFINITY } }: RunContext,
  { observer }: ProbeHost,
  save: (result: ProbeResult) => void,
): Promise<void> {
  for (const [at, result] of results.entries()) {
    if (result.score === null || signal.aborted) continue;
    const spent = sum(results.map((one) => (one.cost_usd ?? 0) + (one.judge_cost_usd ?? 0)));
    if (spent >= budgetUsd) result.advice_error = "No advice: the budget is spent.";
    else {
      observer?.advising(labelOf({ tool: result.tool, name: result.scenario }));
      await addAdvice(result, trials[at] ?? [], judge, { signal, fetch: throttle.fetcher(signal) });
    }
    save(result);
  }
}
