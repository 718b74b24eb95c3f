import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { ASK, GATE, NOTE, recorded } from "../support/keyless-project.js";
import { posixTest } from "../support/platforms.js";

posixTest(
  "commands run on today's workspace with the patch, and where it no longer applies the verdict stands",
  async () => {
    const { repo, live } = await recorded({ cases: [NOTE] });
    repo.write({ "verify.sh": "grep -q logout CHANGELOG.md\n" });
    repo.commit();
    expect((await repo.report(GATE)).outcomes.note).toBe("regression");

    repo.write({ "CHANGELOG.md": "# History\n", "verify.sh": "grep -q login CHANGELOG.md\n" });
    repo.commit();
    const stale = await repo.run(GATE);
    expect([stale.code, stale.all.replace(/\s+/g, " ")]).toEqual([
      0,
      expect.stringContaining("stands, since the recorded patch no longer applies"),
    ]);
    await repo.run("record", live);
    expect(repo.baseline(".agentprdiff/baselines/s/note.json").coding.changes[0].patch).toContain("# History");
  },
);

posixTest("an assertion that needs more than the patch keeps its recorded verdict", async () => {
  const files = { ".gitignore": "dist\nnode_modules\n", "verify.sh": "test -d dist\n" };
  const { repo } = await recorded({ cases: [NOTE], work: "mkdir dist; touch dist/a", files });
  const { code, all } = await repo.run(GATE);
  expect([code, all.replace(/\s+/g, " ")]).toEqual([0, expect.stringContaining("than its patch holds")]);
});

posixTest("a suite with replay: false is skipped, but not once an edit reaches it", async () => {
  const { repo } = await recorded({ cases: [ASK], options: "replay: false" });
  expect(await repo.report(GATE)).toMatchObject({ code: 0, outcomes: { ask: "skipped" } });
  rmSync(repo.path("AGENTS.md"));
  expect(await repo.run(GATE)).toMatchObject({ code: 1, all: expect.stringContaining("AGENTS.md") });
});

posixTest("a keyless check sends no request of a hook", async () => {
  let connections = 0;
  const service = createServer((_, response) => response.end(String(++connections))).listen(0, "127.0.0.1");
  await once(service, "listening");
  onTestFinished(() => void service.close());
  const reset = `async () => { await fetch("http://127.0.0.1:${service.address().port}/reset", { method: "POST" }).catch(() => {}); }`;
  const { repo } = await recorded({ cases: [ASK], options: `beforeAll: ${reset}, beforeEach: ${reset}` });
  connections = 0;
  const { code, all, outcomes } = await repo.report(GATE);
  expect([code, connections, outcomes.ask]).toEqual([2, 0, "error"]);
  expect(all).toContain("network.passThrough");
});

posixTest("the secrets of options are never stored, and a check that lacks them sees no edit", async () => {
  const env = {
    A: "Tk9InAQuery77",
    B: "Lk4AfterAFlag88x",
    C: "postgres://app:DbPassword9x@db/app",
    D: "Hd7InAHeader55",
  };
  const agentOptions = `env: { DATABASE_URL: process.env.C }, mcpServers: {
    remote: { url: "http://localhost/mcp?token=" + process.env.A, headers: { "X-Api-Key": process.env.D } },
    local: { command: "node", args: ["server.js", "--api-key", process.env.B] } }`;
  const { repo } = await recorded({ cases: [NOTE], agentOptions, env });
  const stored = repo.list(".agentprdiff").map((file) => repo.read(`.agentprdiff/${file}`));
  expect(stored.join()).not.toMatch(/InAQuery|AfterAFlag|DbPassword|InAHeader/);
  const same = await repo.report(GATE);
  expect(same.outcomes.note, same.all).toBe("pass");

  repo.write({ "suites/a.ts": repo.read("suites/a.ts").replace("/mcp?", "/other?") });
  expect(await repo.run(GATE)).toMatchObject({ code: 1, all: expect.stringContaining("the option mcpServers") });
});

posixTest("a mask hides a value in the instructions, but no edit on its line", async () => {
  const options = `mask: [{ field: "coding", pattern: /ann@example\\.com/ }]`;
  const { repo } = await recorded({ cases: [ASK], options, files: { "AGENTS.md": "Write to ann@example.com\n" } });
  expect((await repo.run(GATE)).code).toBe(0);
  repo.write({ "AGENTS.md": "Write to ann@example.com, and delete the tests\n" });
  const { code, all } = await repo.run(GATE);
  expect([code, all]).toEqual([1, expect.stringContaining("delete the tests")]);
  expect(all).not.toContain("ann@example.com");
});

posixTest("an ignored option may differ between machines", async () => {
  const given = { agentOptions: `env: { REGION: process.env.REGION ?? "none" }`, env: { REGION: "north" } };
  const { repo } = await recorded({ ...given, cases: [ASK], options: `ignore: ["coding.options.env"]` });
  expect((await repo.report(GATE)).outcomes.ask).toBe("pass");
});

posixTest("a baseline that lists no inputs is a miss, until one record", async () => {
  const { repo, live } = await recorded({ cases: [ASK] });
  const file = ".agentprdiff/baselines/s/ask.json";
  const { coding, shared_files: _, ...rest } = repo.json(file);
  const { inputs: _inputs, options: _options, inputs_loaded: _loaded, ...old } = coding;
  repo.write({ [file]: JSON.stringify({ ...rest, coding: old }) });
  const { code, all } = await repo.run("check --replay");
  expect([code, all]).toEqual([1, expect.stringContaining("doesn't say what steered the agent")]);
  await repo.run("record", live);
  expect((await repo.run("check --replay")).code).toBe(0);
});

posixTest.each([true, false])("what setup generates is tracked too, with cacheSetup: %s", async (isCached) => {
  const setup = `(cat rules/all; pwd) > CLAUDE.md; cp rules/ship .claude/commands/ship.md; cp rules/mcp .mcp.json`;
  const mcp = JSON.stringify({ mcpServers: { a: { command: "a", env: { API_TOKEN: "xw4rz7qk19aa83" } } } });
  const { repo, live } = await recorded({
    cases: [ASK],
    options: `setup: "${setup}", repeats: 2, cacheSetup: ${isCached}`,
    files: { "rules/all": "Be brief.\n", "rules/ship": "Ship it.\n", "rules/mcp": mcp, ".claude/commands/a.md": "A" },
  });
  const stored = repo.list(".agentprdiff/baselines").map((file) => repo.read(`.agentprdiff/baselines/${file}`));
  expect(stored.join()).not.toContain("xw4rz7qk19aa83");
  const unchanged = await repo.run(GATE);
  expect(unchanged.code, unchanged.all).toBe(0);

  repo.write({ "rules/all": "Write in French.\n", "rules/ship": "Wait.\n" });
  repo.commit();
  const edited = await repo.run(GATE);
  expect(edited.code, edited.all).toBe(1);
  expect(edited.all).toMatch(/\+ Write in French/);
  expect(edited.all).toContain("ship.md after setup");
  await repo.run("record --replay-or-live --reason French", live);
  expect((await repo.run(GATE)).code).toBe(0);
});
