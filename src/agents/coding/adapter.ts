import type { AgentAdapter } from "../../core/agent.js";
import { HarnessError } from "../../platform/errors.js";
import type { InternalOptions } from "./options.js";
import type { AgentName } from "./streams/transcript.js";

export const CODING_AGENT_NAMES: readonly AgentName[] = ["claude-code", "codex", "pi", "gemini", "opencode"];

const ALIASES: Record<string, AgentName> = { claude: "claude-code", claudecode: "claude-code", "gemini-cli": "gemini" };

/** The agent that an `--agent` flag names. */
export function codingAgentNamed(given: string): AgentName {
  const lower = given.toLowerCase();
  const name = CODING_AGENT_NAMES.find((known) => known === lower || known === ALIASES[lower]);
  if (name) return name;
  throw new HarnessError(`there is no coding agent '${given}'. Choose from ${CODING_AGENT_NAMES.join(", ")}.`);
}

/** A coding agent's adapter. It is cheap to make, even for each trial: sandboxes and versions are found once. */
export function codingAgent(given: string, options: InternalOptions = {}): AgentAdapter {
  const name = codingAgentNamed(given);
  return {
    kind: name,
    replayable: false,
    defaultTimeoutMs: 15 * 60_000,
    open: async (context) => (await import("./session.js")).openSession(name, options, context),
    asModel: {
      name: options.model ? `${name}/${options.model}` : name,
      complete: async (prompt, signal) => (await import("./as-model.js")).answerOnce(name, options, prompt, signal),
    },
  };
}
