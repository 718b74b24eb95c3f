import type { Machine, SkillLocation } from "../../../agents/coding/skill-rules.js";
import type { KnownAgent } from "../../../agents/coding/spec.js";
import { KNOWN_AGENTS } from "../../../agents/coding/table.js";
import { ancestorsOf, folderHolding, isWithin } from "../../../platform/paths.js";

export type Warn = Machine["warn"];

export type Location = SkillLocation & { agent: KnownAgent };

export function machineAt({ cwd, home, env }: Pick<Machine, "cwd" | "home" | "env">, warn: Warn): Machine {
  const top = folderHolding(".git", cwd);
  const ancestors = ancestorsOf(cwd)
    .filter((folder) => top === undefined || isWithin(top, folder))
    .reverse();
  return { cwd, home, env, warn, ancestors, repository: top === undefined ? [cwd] : ancestors };
}

/** Lists every folder in which an agent looks for skills, in each agent's order of precedence. */
export function agentLocations(where: Pick<Machine, "cwd" | "home" | "env">, warn: Warn): Location[] {
  const machine = machineAt(where, warn);
  return KNOWN_AGENTS.flatMap((agent) =>
    agent.skills.locations(machine).map((location) => ({ limits: agent.skills.limits, ...location, agent })),
  );
}
