// Installs the five coding agents and the Claude Agent SDK at pinned versions, and runs test/real-agents with
// loopback as the only network. Arguments go to Vitest: npm run test:agents -- conformance -t codex
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { installFromNpm, installOnce, requireLinux, runVitestOffline } from "./outside-programs.mjs";

const CPU = process.arch;

/** Install scripts stay off, so native programs are taken straight from their platform's package. */
const PROGRAMS = {
  claude: ["@anthropic-ai/claude-code", "2.1.358", `@anthropic-ai/claude-code-linux-${CPU}/claude`],
  codex: ["@openai/codex", "0.177.3", ".bin/codex"],
  pi: ["@earendil-works/pi-coding-agent", "1.10.0", ".bin/pi"],
  gemini: ["@google/gemini-cli", "0.72.0", ".bin/gemini"],
  opencode: ["opencode-ai", "1.19.5", `opencode-linux-${CPU}/bin/opencode`],
  "claude-agent-sdk": ["@anthropic-ai/claude-agent-sdk", "0.3.358", "@anthropic-ai/claude-agent-sdk/sdk.mjs"],
  // Pi needs Node 22.19 or later.
  node: [`node-linux-${CPU}`, "22.24.0", `node-linux-${CPU}/bin/node`],
};

function install(cache) {
  installFromNpm(cache, Object.fromEntries(Object.values(PROGRAMS).map(([name, version]) => [name, version])));
  mkdirSync(join(cache, "bin"), { recursive: true });
  for (const [name, [, , path]] of Object.entries(PROGRAMS)) {
    rmSync(join(cache, "bin", name), { force: true });
    symlinkSync(join("../node_modules", path), join(cache, "bin", name));
  }
}

requireLinux();
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const cache = process.env.AGENTPRDIFF_AGENTS_CACHE ?? "/var/tmp/agentprdiff-real-agents";
installOnce(cache, PROGRAMS, install);
runVitestOffline("vitest.agents.config.ts", { AGENTPRDIFF_AGENTS_BIN: join(cache, "bin") });
