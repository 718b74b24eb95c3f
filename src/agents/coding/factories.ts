import type { AgentAdapter } from "../../core/agent.js";
import { requireOptions, requireText, textList } from "../../platform/arguments.js";
import { HarnessError } from "../../platform/errors.js";
import type { BubblewrapOptions, DockerOptions, SandboxChoice } from "../sandbox/sandbox.js";
import { codingAgent } from "./adapter.js";
import type { CodingAgentOptions } from "./options.js";

const AGENT_OPTIONS: readonly (keyof CodingAgentOptions)[] = [
  ...(["model", "baseUrl", "apiKeyEnv", "maxTurns", "allowedTools", "permissionMode", "mcpServers", "env"] as const),
  ...(["executable", "sandbox", "skillsFrom", "passEnv", "passHome"] as const),
];

function adapter(name: string, options: CodingAgentOptions): AgentAdapter {
  requireOptions(name, options, AGENT_OPTIONS);
  return codingAgent(name, options);
}

/** Claude Code. It takes `ANTHROPIC_API_KEY` or `CLAUDE_CODE_OAUTH_TOKEN`, and runs Haiku by default. */
export function claudeCode(options: CodingAgentOptions = {}): AgentAdapter {
  return adapter("claudeCode", options);
}

/** Codex. It takes `OPENAI_API_KEY`. */
export function codex(options: CodingAgentOptions = {}): AgentAdapter {
  return adapter("codex", options);
}

/** Pi, on `provider/model`, or on any OpenAI-compatible `baseUrl`. It needs a `model`. */
export function pi(options: CodingAgentOptions = {}): AgentAdapter {
  return adapter("pi", options);
}

/** Gemini CLI. It takes `GEMINI_API_KEY`. */
export function gemini(options: CodingAgentOptions = {}): AgentAdapter {
  return adapter("gemini", options);
}

/** OpenCode, on `provider/model`, or on any OpenAI-compatible `baseUrl`. It needs a `model`. */
export function opencode(options: CodingAgentOptions = {}): AgentAdapter {
  return adapter("opencode", options);
}

/** A container, under Docker or Podman. With no `image`, one that has the agent is built and kept. */
export function docker(options: DockerOptions = {}): SandboxChoice {
  requireOptions("docker", options, ["image", "baseImage", "agentVersion", "engine", "network", "args"]);
  const { args = [], ...names } = options;
  textList("docker", "flags as args", args, { mayBeEmpty: true });
  for (const [key, value] of Object.entries(names)) if (value !== undefined) requireText("docker", key, value);
  if (options.image && (options.baseImage || options.agentVersion)) {
    throw new HarnessError(
      "docker: baseImage and agentVersion are for an image that is built. Leave them out, or image.",
    );
  }
  return { ...options, kind: "docker" };
}

/** Linux only. The agent sees this machine's programs, but not the user's HOME, and writes only its own folders. */
export function bubblewrap(options: BubblewrapOptions = {}): SandboxChoice {
  requireOptions("bubblewrap", options, ["hide", "readable"]);
  for (const [key, paths = []] of Object.entries(options)) {
    textList("bubblewrap", `paths as ${key}`, paths, { mayBeEmpty: true });
  }
  return { ...options, kind: "bubblewrap" };
}

/** No isolation: the agent works on a copy, with a scratch HOME, but has all the user's rights. */
export function local(): SandboxChoice {
  return { kind: "local" };
}
