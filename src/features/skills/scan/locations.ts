import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { pluginLocations } from "./plugins.js";

export const AGENTS = ["claude-code", "codex", "gemini", "opencode", "cursor", "copilot", "pi"] as const;
export type AgentName = (typeof AGENTS)[number];

export type Warn = (message: string) => void;

/** A folder in which an agent looks for skills. */
export interface Location {
  folder: string;
  agent: AgentName;
  scope: "user" | "project" | "plugin";
  /** Its skills are named `plugin:skill`. */
  plugin?: string;
}

type Place = Omit<Location, "agent">;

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
export function agentLocations({ cwd, home, env }: Machine, warn: Warn): Location[] {
  const { folders: above, inRepository } = foldersAbove(cwd);
  const toRoot = inRepository ? above : [cwd];
  const at = (scope: Location["scope"], parents: string[]): Place[] =>
    parents.map((parent) => ({ scope, folder: join(parent, "skills") }));
  const user = (...parents: string[]): Place[] => at("user", parents);
  const project = (folders: string[], ...names: string[]): Place[] =>
    at(
      "project",
      folders.filter((folder) => folder !== home).flatMap((folder) => names.map((name) => join(folder, name))),
    );
  const own = (name: string): string => join(home, name);
  const claude = env.CLAUDE_CONFIG_DIR || own(".claude");
  const plugins = env.CLAUDE_CODE_PLUGIN_CACHE_DIR || join(claude, "plugins");
  const codex = env.CODEX_HOME || own(".codex");
  const gemini = env.GEMINI_CLI_HOME || home;
  const withSingular = (places: Place[]): Place[] =>
    places.flatMap((place) => [place, { ...place, folder: join(dirname(place.folder), "skill") }]);
  const openCode = join(env.XDG_CONFIG_HOME || own(".config"), "opencode");

  const byAgent: Record<AgentName, Place[][]> = {
    "claude-code": [user(claude), project(above, ".claude"), pluginLocations(claude, plugins, toRoot, warn)],
    codex: [
      project(toRoot, ".agents", ".codex"),
      user(own(".agents"), codex, "/etc/codex"),
      [{ scope: "user", folder: join(codex, "skills/.system") }],
    ],
    gemini: [
      project([cwd], ".agents", ".gemini"),
      user(join(gemini, ".agents"), join(gemini, ".gemini")),
      at("plugin", subfolders(join(gemini, ".gemini/extensions"))),
    ],
    opencode: [
      withSingular(user(env.OPENCODE_CONFIG_DIR || openCode, openCode)),
      withSingular(project(above, ".opencode")),
      project(above, ".claude", ".agents"),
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
