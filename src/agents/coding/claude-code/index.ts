import { type AgentSpec, flag, type LaunchRequest, mapServers } from "../spec.js";
import { claudeCodeStream } from "./stream.js";

const KEY_VARIABLES = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN"];
const MCP_FILE = ".claude/agentprdiff-mcp.json";

/** The built-in tools that ask for permission. */
const GUARDED_TOOLS = ["Bash", "Read", "Edit", "Write", "NotebookEdit", "Skill", "WebFetch", "WebSearch"];

export const claudeCodeSpec: AgentSpec = {
  name: "claude-code",
  title: "Claude Code",
  command: "claude",
  npm: { name: "@anthropic-ai/claude-code", version: "2.1.358" },
  credentialVariables: KEY_VARIABLES,
  loginFile: ".claude/.credentials.json",
  defaultModel: "haiku",
  permissionModes: ["default", "acceptEdits", "plan", "bypassPermissions"],
  toolNames: { shell: "Bash", read: "Read", write: "Write", edit: "Edit", skill: "Skill" },
  limitsTurns: true,
  skillFolders: [".claude/skills"],
  skillHome: ".claude/skills",
  instructionFile: "CLAUDE.md",
  stream: claudeCodeStream,
  endpoint: () => ({ keyVariables: KEY_VARIABLES, baseUrlVariable: "ANTHROPIC_BASE_URL" }),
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
        ...permissionArgs(request),
      ],
      resumeArgs: ["--continue"],
      env: {
        ...(key && { [key.value.startsWith("sk-ant-oat") ? "CLAUDE_CODE_OAUTH_TOKEN" : key.variable]: key.value }),
        ANTHROPIC_BASE_URL: request.baseUrl,
        // Its default of 10 waits three minutes for an endpoint that is down.
        CLAUDE_CODE_MAX_RETRIES: "5",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        DISABLE_AUTOUPDATER: "1",
        DISABLE_TELEMETRY: "1",
      },
      homeFiles: { ...(hasServers && { [MCP_FILE]: { mcpServers: servers } }) },
    };
  },
};

function permissionArgs({ allowedTools, permissionMode, mcpServers, isRoot, note }: LaunchRequest): string[] {
  const bypasses = permissionMode === "bypassPermissions";
  if (allowedTools) {
    // A rule such as `Bash(git *)` limits nothing under the bypass, so what is not listed is refused instead.
    const builtIn = allowedTools.filter((tool) => !tool.startsWith("mcp__")).map((tool) => tool.split("(")[0]);
    return [
      ...["--permission-mode", bypasses ? "dontAsk" : permissionMode, "--tools", [...new Set(builtIn)].join(",")],
      ...(allowedTools.length > 0 ? ["--allowedTools", allowedTools.join(",")] : ["--strict-mcp-config"]),
    ];
  }
  if (!bypasses || !isRoot) return ["--permission-mode", permissionMode];
  note("Claude Code refuses bypassPermissions as root, so it ran in dontAsk mode, with its tools allowed by name.");
  const tools = [...GUARDED_TOOLS, ...Object.keys(mcpServers).map((name) => `mcp__${name}`)];
  return ["--permission-mode", "dontAsk", "--allowedTools", tools.join(",")];
}
