import type { InternalOptions } from "../../agents/coding/options.js";
import { agentNamed, codingAgent } from "../../agents/coding/table.js";
import { currentTrial } from "../../capture/current-trial.js";
import type { AgentAdapter, AgentSession, TrialContext } from "../../core/agent.js";
import { type CaseName, fullName } from "../../core/baseline.js";
import { type Case, type Suite, suite } from "../../core/suite.js";
import type { Model } from "../../graders/judges/model.js";
import { PROBE_SUITE_PREFIX } from "../../store/baselines.js";
import { probeAssertions, strictScript } from "./assertions.js";
import { measureFriction } from "./friction.js";
import { limitsFor } from "./limits.js";
import { labelOf, ownScenarioFiles, type Scenario, scenarioNames } from "./scenarios.js";
import { CLAIM_REQUEST } from "./score.js";
import { checkToolStarts, pathToProjectTool } from "./tool.js";

/** This is far past the worst score's 18 turns, so that it only ends an agent that is lost. */
const DEFAULT_MAX_TURNS = 50;

/** All the scenarios of a run share these settings. */
export interface ProbeConfig {
  agent: string;
  options: InternalOptions;
  workDir: string | undefined;
  tokenFiles: readonly string[];
  judge: Model | undefined;
  isCheck: boolean;
  onTurn(name: string, trial: number, turns: number): void;
}

export function caseNameOf({ tool, name }: Pick<Scenario, "tool" | "name">): CaseName {
  return { suite_name: PROBE_SUITE_PREFIX + tool, case_name: name };
}

/** Makes a suite for each tool. It lists the scenarios that won't run too, or their baselines would be obsolete. */
export function probeSuites(scenarios: readonly Scenario[], config: ProbeConfig): Suite[] {
  return [...new Set(scenarios.map(({ tool }) => tool))].map((tool) => {
    const own = scenarios.filter((scenario) => scenario.tool === tool);
    const others = scenarioNames(tool).filter((name) => !own.some((scenario) => scenario.name === name));
    return suite({
      name: caseNameOf({ tool, name: "" }).suite_name,
      agent: agentFor(own, config),
      workspace: config.workDir,
      // A task that the agent never managed is a low score, and no worse than its baseline.
      allowKnownFailures: true,
      // Two runs on one account would meet each other's changes.
      concurrency: own.some(({ acts_on }) => acts_on) ? 1 : undefined,
      cases: [...own.map((scenario) => caseOf(scenario, config)), ...others.map((name) => ({ name, input: "" }))],
    });
  });
}

function caseOf(scenario: Scenario, { judge, isCheck }: ProbeConfig): Case {
  return {
    name: scenario.name,
    description: scenario.description,
    input: `${scenario.prompt}\n\n${CLAIM_REQUEST}`,
    setup: scenario.setup && strictScript(scenario.setup),
    // What a setup does to an account is not in the copy that later runs get.
    cacheSetup: scenario.cache_setup ?? scenario.acts_on === undefined,
    services: scenario.services,
    expect: probeAssertions(scenario, judge, isCheck),
  };
}

/** Makes one adapter for a suite, which opens each trial with its own scenario's settings. */
function agentFor(scenarios: readonly Scenario[], config: ProbeConfig): AgentAdapter {
  const byName = new Map(scenarios.map((scenario) => [fullName(caseNameOf(scenario)), scenario]));
  return {
    ...codingAgent(config.agent),
    open(context) {
      const name = currentTrial()?.name ?? "";
      return openTrial(byName.get(name) as Scenario, name, config, context);
    },
  };
}

async function openTrial(
  scenario: Scenario,
  name: string,
  config: ProbeConfig,
  context: TrialContext,
): Promise<AgentSession> {
  for (const key of scenario.unknownKeys ?? []) {
    context.note(`${labelOf(scenario)} has the key '${key}', which is no setting, and was ignored.`);
  }
  const own = config.options.sandbox?.kind === "docker" ? undefined : pathToProjectTool(scenario.program);
  const session = await codingAgent(config.agent, {
    ...config.options,
    model: scenario.model,
    maxTurns: scenario.max_turns ?? DEFAULT_MAX_TURNS,
    ...limitsFor(agentNamed(config.agent), scenario, (text) => context.note(text)),
    hostPrograms: [own?.executable ?? scenario.program],
    env: own && { PATH: own.path },
    hide: [...config.tokenFiles, ...ownScenarioFiles()],
    files: config.workDir === undefined ? {} : { ".agentprobe": null },
    onTurn: ({ trial, turns }) => config.onTurn(name, trial, turns),
  }).open(context);
  return {
    workspace: session.workspace,
    send: (input, history) => session.send(input, history),
    close: async () => session.close?.(),
    async finish() {
      await session.finish?.();
      // A baseline is rewritten when its metadata differs, so recording a better run raises the bar.
      const { recorder } = context;
      const friction = measureFriction({ tool_calls: recorder.toolCalls() }, scenario.program);
      const kinds = friction.filter(({ on_tool }) => on_tool).map(({ kind }) => kind);
      recorder.metadata.probe = { turns: recorder.llmCalls.length, friction: kinds.sort() };
      if (session.workspace) await checkToolStarts(scenario.program, recorder.toolCalls(), session.workspace);
    },
  };
}
