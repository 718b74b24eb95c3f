import type { AgentAdapter } from "../../core/agent.js";
import { hasDefaultJudge, type Model, resolveModel } from "../../graders/judges/model.js";
import { CODING_AGENT_NAMES, codingAgent } from "./adapter.js";

/**
 * A model to judge or to write prompts: `provider:model`, a coding agent's name, or `agent` for the one on trial. With
 * no choice it is the environment's judge, and with a login but no API key, that agent.
 */
export function helperModel(choice: string | undefined, agent: AgentAdapter): Model {
  const word = choice?.toLowerCase() ?? (hasDefaultJudge() ? undefined : "agent");
  if (word === "agent" || word === agent.kind) return resolveModel(agent);
  const other = CODING_AGENT_NAMES.find((name) => name === word);
  return resolveModel(other ? codingAgent(other) : choice);
}
