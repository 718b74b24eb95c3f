import { basename, join } from "node:path";
import { type AgentFactory, factoryFor } from "../adapter.js";
import { scalarText } from "../skill-file.js";
import { OBSTACLES, projectSkills, userSkills, waitsForFile } from "../skill-rules.js";
import { type AgentSpec, flag, type LaunchRequest, mapServers } from "../spec.js";
import { pluginSkills, serverNames } from "./plugins.js";
import { claudeCodeStream } from "./stream.js";

const KEY_VARIABLES = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN"];
const LONGEST_SKILL_DESCRIPTION = 1536;
const MCP_FILE = ".claude/agentprdiff-mcp.json";

/** These built-in tools ask for permission. */
const GUARDED_TOOLS = ["Bash", "Read", "Edit", "Write", "NotebookEdit", "Skill", "WebFetch", "WebSearch"];

export const claudeCodeSpec: AgentSpec = {
  name: "claude-code",
  aliases: ["claude", "claudecode"],
  title: "Claude Code",
  command: "claude",
  npm: { name: "@anthropic-ai/claude-code", version: "2.1.358" },
  credentialVariables: KEY_VARIABLES,
  loginFile: ".claude/.credentials.json",
  defaultModel: "haiku",
  permissionModes: ["default", "acceptEdits", "plan", "bypassPermissions"],
  toolNames: { shell: "Bash", read: "Read", write: "Write", edit: "Edit", skill: "Skill" },
  acceptsToolRules: true,
  limitsTurns: true,
  skillFolders: [".claude/skills"],
  skillHome: ".claude/skills",
  skills: {
    locations(machine) {
      const { home, env, ancestors } = machine;
      const config = env.CLAUDE_CONFIG_DIR || join(home, ".claude");
      return [...userSkills(config), ...projectSkills(home, ancestors, ".claude"), ...pluginSkills(config, machine)];
    },
    limits: { depth: 1 },
    hidden: [OBSTACLES.manualOnly, waitsForFile("paths")],
    shadows: true,
    keyOf: ({ folder }) => basename(folder),
    descriptionOf({ description, fields, body }) {
      const parts = [description || /\S.*/.exec(body)?.[0], scalarText(fields.when_to_use)];
      return parts.filter(Boolean).join(" - ").slice(0, LONGEST_SKILL_DESCRIPTION);
    },
  },
  instructionFile: "CLAUDE.md",
  fallbackInstructionFile: "AGENTS.md",
  steering: { instructions: ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"], folders: [".claude"], files: [".mcp.json"] },
  skillInvocation: /^\s*\/([\w:.-]+)/g,
  pluginHome: (folder) => `agent-plugins/${basename(folder)}`,
  stream: claudeCodeStream,
  endpoint: () => ({
    keyVariables: KEY_VARIABLES,
    baseUrlVariable: "ANTHROPIC_BASE_URL",
    vendorUrl: "https://api.anthropic.com",
  }),
  launch(request) {
    const { key, mcpServers } = request;
    const hasServers = Object.keys(mcpServers).length > 0;
    const servers = mapServers(mcpServers, (server) => ({ type: "url" in server ? "http" : "stdio", ...server }));
    return {
      args: [
        // Only partial messages have each call's true count of output tokens.
        ...["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
        ...flag("--model", request.model),
        ...flag("--max-turns", request.maxTurns),
        ...flag("--mcp-config", hasServers ? `${request.home}/${MCP_FILE}` : undefined),
        ...request.plugins.flatMap((folder) => ["--plugin-dir", folder]),
        ...permissionArgs(request),
      ],
      resumeArgs: ["--continue"],
      env: {
        ...(key && { [key.value.startsWith("sk-ant-oat") ? "CLAUDE_CODE_OAUTH_TOKEN" : key.variable]: key.value }),
        ANTHROPIC_BASE_URL: request.baseUrl ?? request.vendorUrl,
        // At another URL than Anthropic's, Claude Code would leave out the features that a gateway may lack.
        _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL: request.vendorUrl && "1",
        // The default of 10 retries waits three minutes for an endpoint that is down.
        CLAUDE_CODE_MAX_RETRIES: "5",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        DISABLE_AUTOUPDATER: "1",
        DISABLE_TELEMETRY: "1",
      },
      homeFiles: { ...(hasServers && { [MCP_FILE]: { mcpServers: servers } }) },
    };
  },
};

/** Claude Code. It takes `ANTHROPIC_API_KEY` or `CLAUDE_CODE_OAUTH_TOKEN`, and runs Haiku by default. */
export const claudeCode: AgentFactory = factoryFor(claudeCodeSpec);

function permissionArgs(request: LaunchRequest): string[] {
  const { allowedTools, permissionMode, isRoot, note } = request;
  const bypasses = permissionMode === "bypassPermissions";
  if (allowedTools) {
    // Rules such as `Bash(git *)` limit nothing under bypassPermissions, so we use dontAsk, which refuses the rest.
    const builtIn = allowedTools.filter((tool) => !tool.startsWith("mcp__")).map((tool) => tool.split("(")[0]);
    return [
      ...["--permission-mode", bypasses ? "dontAsk" : permissionMode, "--tools", [...new Set(builtIn)].join(",")],
      ...(allowedTools.length > 0 ? ["--allowedTools", allowedTools.join(",")] : ["--strict-mcp-config"]),
    ];
  }
  if (!bypasses || !isRoot) return ["--permission-mode", permissionMode];
  note("Claude Code refuses bypassPermissions as root, so it ran in dontAsk mode, with its tools allowed by name.");
  const tools = [...GUARDED_TOOLS, ...serverNames(request).map((name) => `mcp__${name.replace(/[^\w-]/g, "_")}`)];
  return ["--permission-mode", "dontAsk", "--allowedTools", tools.join(",")];
}
