import * as v from "valibot";
import type { AgentAdapter } from "../../core/agent.js";
import { readOptions } from "../../platform/schema.js";
import { AGENT_OPTIONS, type CodingAgentOptions, type InternalOptions } from "./options.js";
import type { AgentSpec } from "./spec.js";

/** Only the names are checked here. The values are checked when a trial opens, together with the flags. */
const PUBLIC_OPTIONS = v.entriesFromList(Object.keys(AGENT_OPTIONS), v.unknown());

/** Names the public function that makes an agent's adapter: `claudeCode` for `claude-code`. */
export function factoryName({ name }: AgentSpec): string {
  return name.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
}

export type AgentFactory = (options?: CodingAgentOptions) => AgentAdapter;

/** Makes an agent's public function, which refuses the options that are not public. */
export function factoryFor(spec: AgentSpec): AgentFactory {
  return (options = {}) => {
    readOptions(factoryName(spec), PUBLIC_OPTIONS, options);
    return adapterFor(spec, { ...options, tracksInputs: true });
  };
}

/** An adapter is cheap to make, even for each trial, since sandboxes and versions are looked up only once. */
export function adapterFor(spec: AgentSpec, options: InternalOptions = {}): AgentAdapter {
  return {
    kind: spec.name,
    replayable: false,
    defaultTimeoutMs: 15 * 60_000,
    open: async (context) => (await import("./session.js")).openSession(spec, options, context),
    ...(options.tracksInputs && {
      withoutAgent: {
        inputs: async (context) => (await import("./without-agent.js")).todaysInputs(spec, options, context),
        open: async (context, changes) =>
          (await import("./without-agent.js")).openPatched(spec, options, context, changes),
      },
    }),
    asModel: {
      name: options.model ? `${spec.name}/${options.model}` : spec.name,
      complete: async (prompt, signal) => (await import("./as-model.js")).answerOnce(spec, options, prompt, signal),
    },
  };
}
