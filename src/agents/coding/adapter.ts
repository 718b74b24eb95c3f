import type { AgentAdapter } from "../../core/agent.js";
import { requireOptions } from "../../platform/arguments.js";
import type { CodingAgentOptions, InternalOptions } from "./options.js";
import type { AgentSpec } from "./spec.js";

const AGENT_OPTIONS: readonly (keyof CodingAgentOptions)[] = [
  ...(["model", "baseUrl", "apiKeyEnv", "maxTurns", "allowedTools", "permissionMode", "mcpServers", "env"] as const),
  ...(["executable", "sandbox", "skillsFrom", "passEnv", "passHome"] as const),
];

/** The name of the public function that makes an agent's adapter: `claudeCode` for `claude-code`. */
export function factoryName({ name }: AgentSpec): string {
  return name.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
}

export type AgentFactory = (options?: CodingAgentOptions) => AgentAdapter;

/** Makes an agent's public function, which refuses the options that are not public. */
export function factoryFor(spec: AgentSpec): AgentFactory {
  return (options = {}) => {
    requireOptions(factoryName(spec), options, AGENT_OPTIONS);
    return adapterFor(spec, options);
  };
}

/** An adapter is cheap to make, even for each trial, since sandboxes and versions are looked up only once. */
export function adapterFor(spec: AgentSpec, options: InternalOptions = {}): AgentAdapter {
  return {
    kind: spec.name,
    replayable: false,
    defaultTimeoutMs: 15 * 60_000,
    open: async (context) => (await import("./session.js")).openSession(spec, options, context),
    asModel: {
      name: options.model ? `${spec.name}/${options.model}` : spec.name,
      complete: async (prompt, signal) => (await import("./as-model.js")).answerOnce(spec, options, prompt, signal),
    },
  };
}
