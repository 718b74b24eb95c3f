import { accessOf, networkOf } from "../../../agents/coding/access.js";
import { adapterFor } from "../../../agents/coding/adapter.js";
import { checkAgentOptions } from "../../../agents/coding/check-options.js";
import { type Installation, installationOf } from "../../../agents/coding/installation.js";
import type { InternalOptions } from "../../../agents/coding/options.js";
import type { AgentSpec } from "../../../agents/coding/spec.js";
import { agentNamed } from "../../../agents/coding/table.js";
import type { AgentAdapter } from "../../../core/agent.js";
import type { AgentFacts } from "./run-facts.js";
import { chosenSandbox, type SandboxOptions } from "./sandbox.js";

export interface AgentOptions extends SandboxOptions {
  /** Default: Claude Code. */
  agent?: string;
  model?: string;
  baseUrl?: string;
  apiKeyEnv?: string;
  maxTurns?: number;
  /** Default: `model` for a flagged skill, and else `open`. */
  network?: InternalOptions["network"];
}

/** This coding agent has a way to log in, and has been seen to start. */
export interface ReadyAgent {
  spec: AgentSpec;
  installation: Installation;
  facts: AgentFacts;
  adapter(more?: InternalOptions): AgentAdapter;
}

/** Finds what would stop every trial, before any time or money is spent. */
export async function readyAgent(
  given: AgentOptions,
  { runsTests, isFlagged }: { runsTests: boolean; isFlagged: boolean },
): Promise<ReadyAgent> {
  const spec = agentNamed(given.agent);
  const { model = spec.defaultModel, baseUrl, apiKeyEnv, maxTurns, passEnv, passHome } = given;
  const { network = isFlagged ? "model" : undefined } = given;
  const sandbox = await chosenSandbox(given, { runsTests });
  const options = { model, baseUrl, apiKeyEnv, maxTurns, passEnv, passHome, sandbox, network };
  checkAgentOptions(spec, options);
  accessOf(spec, options);
  const needs = {
    command: spec.command,
    npm: spec.npm,
    hostPrograms: [],
    network: networkOf(options),
    baseDir: process.cwd(),
  };
  const installation = await installationOf(spec, sandbox, needs, given.allowUnsandboxed ?? false);
  const { version } = installation;
  return {
    spec,
    installation,
    facts: { name: spec.name, title: spec.title, version, model: model ?? null, sandbox: installation.sandbox.name },
    adapter: (more) => adapterFor(spec, { ...options, ...more }),
  };
}
