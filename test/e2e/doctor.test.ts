import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { findExecutable } from "../../src/platform/process/executable.js";
import { project, scratchDir } from "../support/project.js";

const KEY = "a-key-that-must-not-be-shown";
const BASELINE = JSON.stringify({ suite_name: "s", case_name: "c", format_version: 1 });

/** A PATH with these stand-ins, and of this machine's programs only those that are named. */
function pathWith(scripts, real = ["git"]) {
  const bin = scratchDir();
  for (const name of real) symlinkSync(findExecutable(name), join(bin, name));
  for (const [name, script] of Object.entries(scripts))
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return bin;
}
const examine = async (app, args = "", options = {}) =>
  JSON.parse((await app.run(`doctor --json ${args}`, options)).stdout);
const byName = (list) => Object.fromEntries(list.map((one) => [one.name, one]));
const messages = (report) => report.findings.map(({ level, message }) => `${level}: ${message}`);

describe.skipIf(process.platform === "win32")("doctor, with stand-ins written for sh", () => {
  test("it tells agents, sandboxes, credentials and the judge, and shows no value", async () => {
    const PATH = pathWith({
      claude: 'echo "2.0.1 (Claude Code)"; echo "$ANTHROPIC_API_KEY" > seen',
      codex: "echo codex-cli 0.177.3",
      gemini: `printf 'bad key ${KEY} \\033[2J' >&2; exit 1`,
      "cursor-agent": "echo 2026.01.02-abc",
      docker: 'if [ "$1" = info ]; then echo "no daemon" >&2; exit 1; fi; echo Docker version 27.1.0',
      podman: "echo podman version 4.3.1",
    });
    const app = project({ ".env": `ANTHROPIC_API_KEY=${KEY}\n` }, { env: { PATH } });
    mkdirSync(join(app.home, ".codex"));
    writeFileSync(join(app.home, ".codex/auth.json"), "{}");
    const report = await examine(app);
    expect(byName(report.agents)).toMatchObject({
      "claude-code": { works: true, version: "2.0.1", credentials: ["ANTHROPIC_API_KEY"] },
      codex: { version: "0.177.3", credentials: [], login: ".codex/auth.json" },
      gemini: { installed: true, works: false, problem: expect.stringContaining("bad key <secret>") },
      pi: { installed: false },
      opencode: { installed: false },
      cursor: { version: "2026.01.02-abc", supported_for: ["skills scan"] },
      copilot: { installed: false },
    });
    expect(byName(report.sandboxes)).toMatchObject({
      docker: { works: false, version: "27.1.0" },
      bubblewrap: { installed: false },
    });
    expect(report).toMatchObject({
      default_sandbox: "podman",
      judge: { model: "anthropic:claude-haiku-4-5", problem: null },
      ok: true,
    });
    expect(byName(report.credentials)).toMatchObject({
      ANTHROPIC_API_KEY: { set: true },
      OPENAI_API_KEY: { set: false },
    });
    expect(app.read("seen")).toBe("\n");

    const shown = await app.run("doctor");
    expect(shown).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/✓ Claude Code +2.0.1 \(tested with [\s\S]*--pass-home .codex\/auth.json/),
    });
    for (const unsafe of [KEY, "\u001b"]) expect(shown.all).not.toContain(unsafe);
    expect(app.exists(".agentprdiff")).toBe(false);
  });

  test("a program that never answers is given up on, and a missing git and a mistyped judge are named", async () => {
    const PATH = pathWith({ pi: "exec sleep 600", podman: "exec sleep 600" }, ["sleep"]);
    const report = await examine(project({}, { env: { PATH, AGENTPRDIFF_JUDGE: "opnai" } }), "--timeout 300");
    expect(messages(report)).toEqual([
      expect.stringContaining("git is not on PATH"),
      "warning: pi is installed but does not work: it gave no answer in 300 ms",
      "warning: podman is installed but does not work: it gave no answer in 300 ms",
      expect.stringContaining("AGENTPRDIFF_JUDGE=opnai names no known provider"),
    ]);
  });

  test("a sound project has no findings, and each flaw of git or the root is one", async () => {
    const app = project(
      { ".agentprdiff/baselines/s/c.json": BASELINE, ".agentprdiff/.gitignore": "runs/\n" },
      { env: { PATH: pathWith({}) } },
    );
    app.commit();
    app.write({ ".agentprdiff/runs/probes/git/commit.json": "{}" });
    expect(await examine(app)).toMatchObject({
      ok: true,
      findings: [],
      root: { baselines: 1, runs: 0 },
      git: { has_commit: true },
    });

    app.commit("Second");
    app.git("clone", "-q", "--depth", "1", pathToFileURL(app.dir).href, "clone");
    app.write({
      "clone/.agentprdiff/baselines/s/broken.json": "<<<<<<< ours\n",
      "clone/.agentprdiff/baselines/s/.1.agentprdiff-tmp": "",
      "clone/.agentprdiff/recordings/s/gone.json": "{}",
    });
    const flawed = await examine(app, "", { cwd: "clone" });
    expect(flawed.ok).toBe(false);
    expect(messages(flawed)).toEqual([
      expect.stringMatching(/^error: .*broken.json: line 1 has a merge conflict marker/),
      expect.stringMatching(/leftovers are safe to delete.*\.1\.agentprdiff-tmp, .*gone.json/),
      expect.stringContaining("shallow"),
      "warning: 1 baseline to commit: .agentprdiff/baselines/s/broken.json.",
    ]);

    app.write({ ".gitignore": ".agentprdiff/\n" });
    expect(messages(await examine(app))).toEqual([
      expect.stringMatching(/^error: git ignores .*\.gitignore:1:\.agentprdiff\//),
    ]);
    app.write({ ".gitignore": "*.json\n!**/baselines/**\n!**/recordings/**\n" });
    expect((await examine(app)).findings).toEqual([]);
  });
});
