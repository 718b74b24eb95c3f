import type { AgentAdapter } from "../../core/agent.js";
import { hasDefaultJudge, type Model, resolveModel } from "../../graders/judges/model.js";
import { adapterFor } from "./adapter.js";
import { AGENT_SPECS } from "./table.js";

/**
 * Picks a model to judge or to write prompts. `choice` is `provider:model`, a coding agent's name, or `agent` for the
 * one on trial. The default is the environment's judge, or that agent where there is no API key.
 */
export function helperModel(choice: string | undefined, agent: AgentAdapter): Model {
  const word = choice?.toLowerCase() ?? (hasDefaultJudge() ? undefined : "agent");
  if (word === "agent" || word === agent.kind) return resolveModel(agent);
  const other = AGENT_SPECS.find(({ name }) => name === word);
  return resolveModel(other ? adapterFor(other) : choice);
}
