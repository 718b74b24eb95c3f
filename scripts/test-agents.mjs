// Installs the five coding agents and the Claude Agent SDK at pinned versions, and runs test/real-agents with
// loopback as the only network. Arguments go to Vitest: npm run test:agents -- conformance -t codex
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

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

function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { stdio: "inherit", ...options });
  if (error) console.error(`cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 2);
}

function install(cache) {
  const stamp = join(cache, "installed.json");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === JSON.stringify(PROGRAMS)) return;
  const dependencies = Object.fromEntries(Object.values(PROGRAMS).map(([name, version]) => [name, version]));
  mkdirSync(join(cache, "bin"), { recursive: true });
  writeFileSync(join(cache, "package.json"), JSON.stringify({ private: true, dependencies }));
  run("npm", ["install", "--prefix", cache, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
  for (const [name, [, , path]] of Object.entries(PROGRAMS)) {
    rmSync(join(cache, "bin", name), { force: true });
    symlinkSync(join("../node_modules", path), join(cache, "bin", name));
  }
  writeFileSync(stamp, JSON.stringify(PROGRAMS));
}

if (process.platform !== "linux") {
  console.error("The real agents are tested on Linux only, where a network namespace keeps them off the internet.");
  process.exit(2);
}
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const cache = process.env.AGENTPRDIFF_AGENTS_CACHE ?? "/var/tmp/agentprdiff-real-agents";
install(cache);

const vitest = [
  "node_modules/vitest/vitest.mjs",
  "run",
  "--config",
  "vitest.agents.config.ts",
  ...process.argv.slice(2),
];
const loopbackOnly = ["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--"];
const env = { ...process.env, AGENTPRDIFF_AGENTS_BIN: join(cache, "bin") };
run("bwrap", [...loopbackOnly, process.execPath, ...vitest], { env });
