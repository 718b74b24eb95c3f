import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CHECKOUT, project, scratchDir } from "../support/project.js";
import { baselineOf, suiteProject } from "../support/suites.js";

/** A baseline file's text. Its figures are `calls` times those of one model call. */
function baseline(name, { amount = 79.99, calls = 1, output = "Refunded", passed = true, ...rest } = {}) {
  const call = { provider: "openai", model: "m", input_messages: [], output_text: "ok", tool_calls: [] };
  const usage = { prompt_tokens: 90, completion_tokens: 10, cost_usd: 0.002, latency_ms: 1, timestamp: "" };
  const stored = {
    ...{ case_name: name, suite_name: "s", input: "Refund order 1", output },
    llm_calls: Array(calls).fill({ ...call, ...usage }),
    tool_calls: [{ name: "refund", arguments: { amount }, result: "done", latency_ms: 1, error: null }],
    ...{ total_cost_usd: 0.002 * calls, total_prompt_tokens: 90 * calls, total_completion_tokens: 10 * calls },
    ...{ total_latency_ms: 2, error: null, metadata: {}, run_id: "1", created_at: "", format_version: 1 },
    verdicts: [{ id: "c", name: "contains('refund')", passed }],
    ...rest,
  };
  return `${JSON.stringify(stored, null, 2)}\n`;
}

const files = (cases) =>
  Object.fromEntries(Object.entries(cases).map(([name, fields]) => [baselineOf(name), baseline(name, fields)]));
const PYTHON = { format_version: undefined, verdicts: undefined };
const asJson = async (app, args, options) => JSON.parse((await app.run(`${args} --json`, options)).stdout);

describe("history", () => {
  test("of 30 commits it lists just those that changed the case, with no git process for each", async () => {
    const app = project();
    const changes = {
      0: {},
      11: { calls: 2, allowances: ["ignore output"] },
      23: { calls: 2, amount: 7999, passed: false, reason: "In cents" },
    };
    const hashes = Array.from({ length: 30 }, (_, at) => {
      app.write({ ...files({ other: { output: `v${at}` } }), ...(changes[at] && files({ a: changes[at] })) });
      return app.commit(`Commit ${at}`);
    });
    const { commits, trend } = await asJson(app, "history s a");
    expect(commits.map(({ commit }) => commit)).toEqual([hashes[23], hashes[11], hashes[0]]);
    expect(commits[0].changes[0]).toMatchObject({ status: "changed", reason: "In cents" });
    expect(commits[1].changes[0].allowances).toEqual({ added: ["ignore output"], removed: [] });
    expect(commits[1].delta).toEqual({ cost_usd: 0.002, tokens: 100, steps: 1 });
    expect(trend).toEqual({ cost_usd: [0.002, 0.004, 0.004], tokens: [100, 200, 200], steps: [2, 3, 3] });

    const { stdout } = await app.run("history S A");
    expect(stdout).toContain("refund: amount 79.99 → 7999");
    expect(stdout).toContain("contains('refund'): pass → fail");
    expect(stdout).toMatch(/allowance removed: ignore output.*allowance added: ignore output/s);
    expect(stdout).toMatch(/tokens +▁██ +100 → 200 \(\+100%\)/);

    const trace = join(app.home, "git-calls");
    app.git("config", "--global", "trace2.normalTarget", trace);
    const suite = await asJson(app, "history s");
    expect(suite.commits).toHaveLength(30);
    expect(suite.commits[0]).toMatchObject({ cases: 2, totals: { cost_usd: 0.006, tokens: 300, steps: 5 } });
    expect(readFileSync(trace, "utf8").match(/ start .*git/g).length).toBeLessThan(10);
    expect((await app.run("history s a --limit 1 -p")).stdout).toMatch(/First divergence.*3 commits.*2 older/s);
  });

  test("it follows a moved root, and shows a deletion and versions of the Python tool or of a bad merge", async () => {
    const app = project({ "old/baselines/s/a.json": baseline("a", PYTHON) });
    app.commit("Python");
    app.write({ "old/baselines/s/a.json": baseline("a") });
    app.commit("Ours");
    mkdirSync(app.path("app"));
    app.git("mv", "old", "app/.agentprdiff");
    const file = `app/${baselineOf("a")}`;
    app.write({ [file]: baseline("a", { amount: 5 }) });
    app.commit("Move");
    app.write({ [file]: "<<<<<<< HEAD\n" });
    app.commit("Conflict");
    app.write({ [file]: baseline("a") });
    app.commit("Mend \u001b[31m");
    rmSync(app.path(file));
    app.commit("Delete");

    const { commits, trend } = await asJson(app, "history s a", { cwd: "app" });
    expect(commits.map(({ changes }) => changes[0].status)).toEqual(
      "removed changed unreadable changed changed added".split(" "),
    );
    expect(commits[3].moved_from).toBe("old/baselines/s");
    expect(commits[3].changes[0].first_divergence).toContain("79.99 → 5");
    expect(commits[4].changes[0]).toMatchObject({ first_divergence: null, assertions: [] });
    expect(trend.tokens).toEqual([100, 100, 100, 100]);
    const { stdout, code } = await app.run("history s", { cwd: "app" });
    expect(stdout).toContain("a: unreadable: a.json: line 1 has a merge conflict marker.\n");
    expect(stdout).toContain("Mend \\e[31m");
    expect(code).toBe(0);
  });

  test("a branch's commit is compared with its own parent, and a merge counts only for what it did itself", async () => {
    const app = project(files({ a: {}, b: {} }));
    app.commit("Start");
    app.git("checkout", "-qb", "side");
    app.write(files({ a: { amount: 1 } }));
    app.commit("Side");
    app.git("checkout", "-q", "main");
    app.write(files({ b: { calls: 3 } }));
    app.commit("Main");
    app.git("merge", "-q", "side", "-m", "Merge");
    app.git("config", "log.showSignature", "true");

    expect((await asJson(app, "history s a")).commits.map(({ subject }) => subject)).toEqual(["Side", "Start"]);
    const { commits } = await asJson(app, "history s", { env: { GIT_DIR: "/nowhere" } });
    expect(commits[0]).toMatchObject({ subject: "Merge", changes: [], totals: { tokens: 400 } });
    expect(commits.find(({ subject }) => subject === "Side").delta.tokens).toBe(0);
  });

  test("a suite's history names a commit's first new cases, gives its changes by effect, and totals all", async () => {
    const app = project(files({ a: {}, b: {}, c: {}, d: {}, e: {}, f: {}, g: { calls: 2 } }));
    app.commit();
    const edited = { amount: 5, output: "Done" };
    app.write(files({ ...Object.fromEntries([..."abcde"].map((name) => [name, { output: "Done" }])), f: edited }));
    app.commit();
    const { stdout } = await app.run("history s");
    expect(stdout).toMatch(/e: added\n +… 2 more cases\n +7 cases · .* tokens 800/);
    expect(stdout).toMatch(
      /1 case acts differently · 6 act the same\n +f: refund: amount 79.99 → 5\n +5 cases: reworded\n +7 cases/,
    );
  });

  test("it says why there is none, and that a shallow clone's is cut short", async () => {
    const app = project(files({ a: {} }));
    expect(await app.run("history s a")).toMatchObject({ code: 2, stderr: expect.stringContaining("git init") });
    app.commit();
    app.commit();
    app.write(files({ fresh: {} }));
    expect((await app.run("history s fresh")).stderr).toContain("Commit it first.");
    expect(await app.run("history s z")).toMatchObject({ code: 2, stderr: expect.stringContaining("s/a, s/fresh") });
    app.git("clone", "-q", "--depth=1", `file://${app.dir}`, "clone");
    expect((await app.run("history s a", { cwd: "clone" })).stdout).toContain("git fetch --unshallow");
  });
});

describe("diff --against", () => {
  test("it shows what changed, came and went, and once what several cases changed alike", async () => {
    const app = project(files({ a: {}, b: {}, c: {}, gone: {}, same: {}, touched: {} }));
    app.commit();
    expect((await app.run("diff --against HEAD")).stdout).toContain("No difference");
    app.write(
      files({
        a: { amount: 7999 },
        b: { amount: 7999 },
        c: { passed: false },
        fresh: { input: "Hi" },
        touched: { run_id: "2" },
      }),
    );
    app.write({ [baselineOf("same")]: `\uFEFF${baseline("same").replaceAll("\n", "\r\n")}` });
    rmSync(app.path(baselineOf("gone")));

    const { stdout, code } = await app.run("diff --against main");
    expect(stdout).toMatch(/^1 case fails an assertion · 2 act differently · 3 act the same · 1 is new/);
    expect(stdout.match(/79.99 → 7999/g)).toHaveLength(1);
    expect(stdout).toMatch(/refund: amount 79.99 → 7999.*\n +s\/a, s\/b\n/);
    expect(stdout).toContain("contains('refund'): pass → fail");
    expect(stdout).toMatch(/s\/touched: rewritten, with the same behaviour/);
    expect(stdout).toContain("4 changed, 1 added, 1 removed, 1 unchanged.");
    expect(code).toBe(0);
    expect((await asJson(app, "diff --against main s gone")).cases).toMatchObject([{ status: "removed" }]);
  });

  test("it takes two refs or a merge base, and names what it can't find or read", async () => {
    const app = project(files({ a: {}, b: {} }));
    app.commit();
    app.git("branch", "side");
    app.write(files({ a: { amount: 1 } }));
    app.commit();
    app.git("checkout", "-q", "side");
    app.write(files({ b: { amount: 2 } }));
    const named = async (range) => (await asJson(app, `diff --against ${range}`)).cases.map((one) => one.case_name);
    expect(await Promise.all(["main", "main...", "side..main", "main...side"].map(named))).toEqual([
      ["a", "b"],
      ["b"],
      ["a"],
      [],
    ]);

    app.write({ [baselineOf("a")]: "{" });
    const runs = ["diff --against side", "diff --against nope", "diff --against main s z", "diff s"];
    const [broken, ref, name, usage] = await Promise.all(runs.map((args) => app.run(args)));
    expect([broken, ref, name, usage].map(({ code }) => code)).toEqual([2, 2, 2, 2]);
    expect(broken.stdout).toMatch(/79\.99 → 2.*a\.json: it is cut short/s);
    expect(ref.stderr).toContain("git knows no commit 'nope'");
    expect(name.stderr).toContain("There are: s/a, s/b.");
    expect(usage.stderr).toContain("--against REF");
  });
});

describe("init --git-diff", () => {
  test("git shows transcripts, a second call changes nothing, and a broken file shows as it is", async () => {
    const app = suiteProject(`agent: () => "Line one\\n" + env.WORD, cases: [{ name: "a", input: "Hi" }]`);
    await app.run("record", { env: { WORD: "old" } });
    app.write({ ".agentprdiff/.gitattributes": "*.md text" });
    app.commit();
    expect((await app.run("init --git-diff")).stdout).toContain("now show");
    const state = () => [app.read(".git/config"), app.read(".agentprdiff/.gitattributes")];
    const first = state();
    expect(first[1]).toBe("*.md text\nbaselines/**/*.json diff=agentprdiff\n");
    expect((await app.run("init --git-diff")).stdout).toContain("already show");
    expect(state()).toEqual(first);

    await app.run("record", { env: { WORD: "new" } });
    expect(app.git("diff", baselineOf("a"))).toContain("     Line one\n-    old\n+    new\n");
    app.write({ [baselineOf("a")]: '{ "cut' });
    app.commit();
    expect(app.git("log", "-p")).toMatch(/\+\{ "cut.*\+case s\/a/s);
  });

  test("it outlasts the copy that set it up, as npx's, and then finds the project's own install", async () => {
    const app = project({ [`my app/${baselineOf("a")}`]: baseline("a") });
    app.commit();
    const cache = join(scratchDir(), "it's _npx");
    for (const name of ["dist", "package.json"]) cpSync(join(CHECKOUT, name), join(cache, name), { recursive: true });
    symlinkSync(join(CHECKOUT, "node_modules"), join(cache, "node_modules"), "junction");
    await app.run("init --git-diff", { cwd: "my app", command: [process.execPath, join(cache, "dist/bin.cjs")] });
    expect(app.git("show")).toContain("+tool refund");

    rmSync(cache, { recursive: true });
    expect(app.git("show")).toContain('+  "case_name": "a"');
    mkdirSync(app.path("my app/node_modules"));
    symlinkSync(CHECKOUT, app.path("my app/node_modules/agentprdiff"), "junction");
    expect(app.git("show")).toContain("+tool refund");
  });
});
