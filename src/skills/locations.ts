import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { pluginLocations } from "./plugins.js";

export const AGENTS = ["claude-code", "codex", "gemini", "opencode", "cursor", "copilot", "pi"] as const;
export type AgentName = (typeof AGENTS)[number];

/** A folder in which an agent looks for skills. */
export interface Location {
  folder: string;
  agent: AgentName;
  scope: "user" | "project" | "plugin";
  /** Its skills are named `plugin:skill`. */
  plugin?: string;
}

export interface Machine {
  cwd: string;
  home: string;
  env: Readonly<Record<string, string | undefined>>;
}

/** The working folder and those above it, up to the repository's root; outside one, up to the disk's. */
function foldersAbove(cwd: string): { folders: string[]; inRepository: boolean } {
  const folders: string[] = [];
  for (let folder = cwd; ; folder = dirname(folder)) {
    folders.push(folder);
    const inRepository = existsSync(join(folder, ".git"));
    if (inRepository || dirname(folder) === folder) return { folders, inRepository };
  }
}

/** Everywhere that the agents look. For one agent, an earlier location wins a name from a later one. */
export function agentLocations({ cwd, home, env }: Machine, warn: (message: string) => void): Location[] {
  const { folders: above, inRepository } = foldersAbove(cwd);
  const toRoot = inRepository ? above : [cwd];
  const at = (scope: Location["scope"], parents: string[]): Omit<Location, "agent">[] =>
    parents.map((parent) => ({ scope, folder: join(parent, "skills") }));
  const user = (...parents: string[]): Omit<Location, "agent">[] => at("user", parents);
  const project = (folders: string[], ...names: string[]): Omit<Location, "agent">[] =>
    at(
      "project",
      folders.filter((folder) => folder !== home).flatMap((folder) => names.map((name) => join(folder, name))),
    );
  const own = (name: string): string => join(home, name);
  const claude = env.CLAUDE_CONFIG_DIR || own(".claude");
  const gemini = env.GEMINI_CLI_HOME || home;
  const withSingular = (places: Omit<Location, "agent">[]): Omit<Location, "agent">[] =>
    places.flatMap((place) => [place, { ...place, folder: join(dirname(place.folder), "skill") }]);
  const openCode = join(env.XDG_CONFIG_HOME || own(".config"), "opencode");

  const byAgent: Record<AgentName, Omit<Location, "agent">[][]> = {
    "claude-code": [user(claude), project(above, ".claude"), pluginLocations(claude, toRoot, warn)],
    codex: [project(toRoot, ".agents", ".codex"), user(own(".agents"), env.CODEX_HOME || own(".codex"), "/etc/codex")],
    gemini: [
      project([cwd], ".agents", ".gemini"),
      user(join(gemini, ".agents"), join(gemini, ".gemini")),
      at("plugin", subfolders(join(gemini, ".gemini/extensions"))),
    ],
    opencode: [
      withSingular(user(openCode)),
      withSingular(project(toRoot, ".opencode")),
      project(toRoot, ".claude", ".agents"),
      withSingular(user(own(".opencode"))),
      user(own(".claude"), own(".agents")),
    ],
    cursor: [
      project(toRoot, ".cursor", ".agents", ".claude", ".codex"),
      user(...[".cursor", ".agents", ".claude", ".codex"].map(own)),
    ],
    copilot: [project(toRoot, ".github", ".claude", ".agents"), user(own(".copilot"), own(".agents"))],
    pi: [
      project([cwd], ".pi"),
      project(above, ".agents"),
      user(env.PI_CODING_AGENT_DIR || own(".pi/agent"), own(".agents")),
    ],
  };
  return AGENTS.flatMap((agent) => byAgent[agent].flat().map((location) => ({ ...location, agent })));
}

function subfolders(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}
