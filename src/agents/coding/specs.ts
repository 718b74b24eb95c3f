import { claudeCodeSpec } from "./claude-code/index.js";
import { codexSpec } from "./codex/index.js";
import { geminiSpec } from "./gemini/index.js";
import { opencodeSpec } from "./opencode/index.js";
import { piSpec } from "./pi/index.js";
import type { AgentSpec } from "./spec.js";
import type { AgentName } from "./streams/transcript.js";

export const AGENT_SPECS: Readonly<Record<AgentName, AgentSpec>> = {
  "claude-code": claudeCodeSpec,
  codex: codexSpec,
  pi: piSpec,
  gemini: geminiSpec,
  opencode: opencodeSpec,
};
