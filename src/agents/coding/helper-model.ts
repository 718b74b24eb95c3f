import type { AgentAdapter } from "../../core/agent.js";
import { hasDefaultJudge, type Model, resolveModel } from "../../graders/judges/model.js";
import { adapterFor } from "./adapter.js";
import { AGENT_SPECS } from "./table.js";

/**
 * A model to judge or to write prompts: `provider:model`, a coding agent's name, or `agent` for the one on trial. With
 * no choice it is the environment's judge, and with a login but no API key, that agent.
 */
export function helperModel(choice: string | undefined, agent: AgentAdapter): Model {
  const word = choice?.toLowerCase() ?? (hasDefaultJudge() ? undefined : "agent");
  if (word === "agent" || word === agent.kind) return resolveModel(agent);
  const other = AGENT_SPECS.find(({ name }) => name === word);
  return resolveModel(other ? adapterFor(other) : choice);
}
