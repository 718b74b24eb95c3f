import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Machine, SkillLocation } from "../../../agents/coding/skill-rules.js";
import type { KnownAgent } from "../../../agents/coding/spec.js";
import { KNOWN_AGENTS } from "../../../agents/coding/table.js";

export type Warn = Machine["warn"];

export type Location = SkillLocation & { agent: KnownAgent };

/** Lists every folder in which an agent looks for skills, in each agent's order of precedence. */
export function agentLocations({ cwd, home, env }: Pick<Machine, "cwd" | "home" | "env">, warn: Warn): Location[] {
  const isRoot = (folder: string): boolean => existsSync(join(folder, ".git"));
  const ancestors = [cwd];
  for (let folder = cwd; !isRoot(folder) && dirname(folder) !== folder; folder = dirname(folder)) {
    ancestors.push(dirname(folder));
  }
  const machine = { cwd, home, env, warn, ancestors, repository: ancestors.some(isRoot) ? ancestors : [cwd] };
  return KNOWN_AGENTS.flatMap((agent) =>
    agent.skills.locations(machine).map((location) => ({ limits: agent.skills.limits, ...location, agent })),
  );
}
