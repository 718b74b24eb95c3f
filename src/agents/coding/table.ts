import type { AgentAdapter } from "../../core/agent.js";
import { HarnessError } from "../../platform/errors.js";
import { joinWords } from "../../platform/text.js";
import { adapterFor } from "./adapter.js";
import { claudeCodeSpec } from "./claude-code/index.js";
import { codexSpec } from "./codex/index.js";
import { copilot } from "./copilot/index.js";
import { cursor } from "./cursor/index.js";
import { geminiSpec } from "./gemini/index.js";
import { opencodeSpec } from "./opencode/index.js";
import type { InternalOptions } from "./options.js";
import { piSpec } from "./pi/index.js";
import type { AgentSpec, KnownAgent } from "./spec.js";

/** The coding agents that we can run. The first is the default. */
export const AGENT_SPECS: readonly AgentSpec[] = [claudeCodeSpec, codexSpec, piSpec, geminiSpec, opencodeSpec];

/** We can't run these agents, but `skills scan` and `doctor` know them. */
export const SCAN_ONLY_AGENTS: readonly KnownAgent[] = [cursor, copilot];

export const KNOWN_AGENTS: readonly KnownAgent[] = [...AGENT_SPECS, ...SCAN_ONLY_AGENTS];

const NAMES = AGENT_SPECS.map(({ name }) => name);

export const AGENT_FLAG_HELP: string = joinWords([`${NAMES[0]} (default)`, ...NAMES.slice(1)], "or");

/** Lists agents in a sentence, such as "Codex, Pi and OpenCode". */
export function titlesOf(agents: readonly KnownAgent[]): string {
  return joinWords(agents.map(({ title }) => title));
}

/** Finds the agent that an `--agent` flag names. */
export function agentNamed(given = NAMES[0] as string): AgentSpec {
  const spec = AGENT_SPECS.find(({ name, aliases = [] }) => [name, ...aliases].includes(given.toLowerCase()));
  if (spec) return spec;
  throw new HarnessError(`there is no coding agent '${given}'. Choose from ${NAMES.join(", ")}.`);
}

export function codingAgent(name: string, options: InternalOptions = {}): AgentAdapter {
  return adapterFor(agentNamed(name), options);
}
