// Where each agent finds what steers it besides skills. test/real-agents/skills-scan.test.ts checks the real agents.
import { join } from "node:path";
import type { Machine } from "../../../../agents/coding/skill-rules.js";

/** A `document` is a plugin's file for people, such as its README, and a `resource` is any other that is read on demand. */
export type FileKind = "instructions" | "command" | "subagent" | "settings" | "script" | "resource" | "document";

/** Of several names in a list, the agent reads only the first that exists. */
export type Names = readonly (string | readonly string[])[];

export interface AgentPlaces {
  agent: string;
  /** This is the agent's own folder in a project. */
  folder: string;
  userFolder(machine: Pick<Machine, "home" | "env">): string;
  /** These instruction files stand in a project's folders. */
  instructions: Names;
  /** These stand in the user's folder. Default: the same names. */
  userInstructions?: Names;
  /** These settings stand in a project's root. */
  settings?: readonly string[];
  /** The agent's own folder, in a project or the user's, may hold these files and folders. */
  contents: Readonly<Record<string, FileKind>>;
  /** The agent replaces an `@path` in its instructions with that file. */
  hasImports?: boolean;
  /** The model is told of each command, as it is of a skill. */
  listsCommands?: boolean;
}

export const AGENT_PLACES: readonly AgentPlaces[] = [
  {
    agent: "claude-code",
    folder: ".claude",
    userFolder: ({ home, env }) => env.CLAUDE_CONFIG_DIR || join(home, ".claude"),
    instructions: [["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"], "CLAUDE.local.md"],
    userInstructions: [],
    settings: [".mcp.json", ".claude-plugin/marketplace.json"],
    contents: {
      "CLAUDE.md": "instructions",
      rules: "instructions",
      commands: "command",
      agents: "subagent",
      "output-styles": "resource",
      hooks: "script",
      "settings.json": "settings",
      "settings.local.json": "settings",
    },
    hasImports: true,
    listsCommands: true,
  },
  {
    agent: "codex",
    folder: ".codex",
    userFolder: ({ home, env }) => env.CODEX_HOME || join(home, ".codex"),
    instructions: [["AGENTS.override.md", "AGENTS.md"]],
    contents: {
      prompts: "command",
      agents: "subagent",
      hooks: "script",
      "hooks.json": "settings",
      "config.toml": "settings",
    },
  },
  {
    agent: "pi",
    folder: ".pi",
    userFolder: ({ home, env }) => env.PI_CODING_AGENT_DIR || join(home, ".pi/agent"),
    instructions: [["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"]],
    contents: {
      "SYSTEM.md": "instructions",
      "APPEND_SYSTEM.md": "instructions",
      prompts: "command",
      extensions: "script",
      "settings.json": "settings",
      "mcp.json": "settings",
    },
  },
  {
    agent: "gemini",
    folder: ".gemini",
    userFolder: ({ home, env }) => join(env.GEMINI_CLI_HOME || home, ".gemini"),
    instructions: ["GEMINI.md"],
    contents: { commands: "command", agents: "subagent", hooks: "script", "settings.json": "settings" },
    hasImports: true,
  },
  {
    agent: "opencode",
    folder: ".opencode",
    userFolder: ({ home, env }) =>
      env.OPENCODE_CONFIG_DIR || join(env.XDG_CONFIG_HOME || join(home, ".config"), "opencode"),
    instructions: [["AGENTS.md", "CLAUDE.md", "CONTEXT.md"]],
    userInstructions: ["AGENTS.md"],
    settings: ["opencode.json", "opencode.jsonc"],
    contents: {
      ...{ command: "command", commands: "command", agent: "subagent", agents: "subagent" },
      ...{ plugin: "script", plugins: "script", tool: "script", tools: "script" },
      ...{ "opencode.json": "settings", "opencode.jsonc": "settings" },
    },
  },
  {
    agent: "cursor",
    folder: ".cursor",
    userFolder: ({ home }) => join(home, ".cursor"),
    instructions: ["AGENTS.md", ".cursorrules"],
    userInstructions: [],
    contents: {
      ...{ rules: "instructions", commands: "command", agents: "subagent", hooks: "script" },
      ...{ "hooks.json": "settings", "mcp.json": "settings" },
    },
  },
  {
    agent: "copilot",
    folder: ".github",
    userFolder: ({ home }) => join(home, ".copilot"),
    instructions: ["AGENTS.md"],
    userInstructions: [],
    settings: [".vscode/mcp.json"],
    contents: {
      ...{ "copilot-instructions.md": "instructions", instructions: "instructions" },
      ...{ prompts: "command", agents: "subagent", hooks: "script", "mcp-config.json": "settings" },
    },
  },
];

/** No search enters these folders, since what they hold is not the project's own. */
export const PACKAGES: RegExp = /^(?:\.git|\.agentprdiff|node_modules|site-packages)$/;

const MARKDOWN = /\.mdc?$/i;
const SETTINGS_FILE = /\.jsonc?$/i;

/** Returns the kind of a file that lies in a folder of this kind. */
export function kindIn(folder: FileKind, file: string): FileKind {
  if (SETTINGS_FILE.test(file)) return folder === "resource" ? folder : "settings";
  if (folder === "script") return MARKDOWN.test(file) ? "resource" : folder;
  return MARKDOWN.test(file) || (folder !== "instructions" && file.endsWith(".toml")) ? folder : "resource";
}

/** Tells what a file or folder is by its name alone, for a path that the user gave. */
export function kindOfName(name: string): FileKind | undefined {
  if (AGENT_PLACES.some(({ instructions }) => instructions.flat().includes(name))) return "instructions";
  if (AGENT_PLACES.some(({ settings }) => settings?.includes(name))) return "settings";
  // Many projects have a folder of tools or plugins that no agent loads.
  if (/^(?:tool|plugin|extension)s?$/.test(name)) return undefined;
  return AGENT_PLACES.find(({ contents }) => Object.hasOwn(contents, name))?.contents[name];
}
