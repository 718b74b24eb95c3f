import type { AgentName } from "../../importers/streams/transcript.js";
import { claudeCodeSpec } from "./claude-code.js";
import { codexSpec } from "./codex.js";
import { geminiSpec } from "./gemini.js";
import { opencodeSpec } from "./opencode.js";
import { piSpec } from "./pi.js";
import type { AgentSpec } from "./spec.js";

export const AGENT_SPECS: Readonly<Record<AgentName, AgentSpec>> = {
  "claude-code": claudeCodeSpec,
  codex: codexSpec,
  pi: piSpec,
  gemini: geminiSpec,
  opencode: opencodeSpec,
};
