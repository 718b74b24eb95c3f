import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { project, scratchDir } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { suiteFile } from "../support/suites.js";

const CASES = `cases: [{ name: "refund", input: "x", expect: [t.toolCalled("refund", { args: { amount: 79.99 } })] },
  { name: "refund_partial", input: "y" }]`;
const suite = (cases = CASES) => suiteFile(`agent, ${cases}`, { before: `import { agent } from "../agent.js";` });

/** Each trial costs a cent. `amount` is an expression, in which `trial` is known. */
const agent = (amount = "79.99", { before = "", note = "" } = {}) => `${before}
  export async function agent(input, { trace, trial }) {
    trace.recordLlmCall({ model: "m", output_text: ${JSON.stringify(note)}, prompt_tokens: 1, completion_tokens: 1, cost_usd: 0.01 });
    trace.recordToolCall({ name: "refund", arguments: { amount: ${amount} } });
    return "Done";
  }`;

/** A repository with a commit for each of `versions`: files to write, or the agent's text. */
function repository(versions, files = {}) {
  const tmp = scratchDir();
  const app = project({ "suites/s.mjs": suite(), ...files }, { env: { TMPDIR: tmp, TMP: tmp, TEMP: tmp } });
  const commit = (version, at) => {
    app.write(typeof version === "string" ? { "agent.js": version } : version);
    return app.commit(`Commit ${at}`);
  };
  const hashes = versions.map(commit);
  const args = (more = "") => `bisect --case refund --good ${hashes[0]} ${more}`;
  return {
    ...app,
    hashes,
    args,
    leftovers: () => readdirSync(tmp).filter((name) => name.startsWith("agentprdiff-")),
    /** All of the user's that a search could disturb. */
    state: () => [
      readFileSync(app.path(".git/index")).toString("hex"),
      ...[["for-each-ref"], ["worktree", "list"], ["reflog"], ["config", "--local", "-l"]].map((words) =>
        app.git(...words),
      ),
      readdirSync(app.path(".git")).filter((name) => /^(BISECT|worktrees)/.test(name)),
      app.list(".").filter((file) => !file.startsWith(".git/")),
    ],
    async bisect(more, options) {
      const words = Array.isArray(more) ? [...args("--json").split(" "), ...more] : args(`--json ${more ?? ""}`);
      const result = await app.run(words, options);
      if (result.stdout === "") throw new Error(result.stderr);
      return { ...result, ...JSON.parse(result.stdout) };
    },
  };
}

test("of 30 commits it names the bad one, for an agent that fails 1 trial in 10 by chance, and disturbs nothing", async () => {
  const before = `import { createHash } from "node:crypto";
    const isUnlucky = (seed) => createHash("sha256").update(seed).digest().readUInt32BE() % 10 === 0;`;
  // Besides chance, the first trial of the search's first good commit fails.
  const amount = (at) =>
    at >= 19 ? "7999" : `isUnlucky("${at}/" + trial) || (${at === 14} && trial === 0) ? 0 : 79.99`;
  const app = repository(
    Array.from({ length: 30 }, (_, at) => `${agent(amount(at), { before, note: at < 5 ? "a" : "b" })} // ${at}`),
  );
  app.write({ "agent.js": "not committed (", "staged.txt": "", ".git/hooks/post-checkout": "#!/bin/sh\nexit 1\n" });
  chmodSync(app.path(".git/hooks/post-checkout"), 0o755);
  app.git("add", "staged.txt");
  const state = app.state();

  const hook = { GIT_DIR: app.path(".git"), GIT_INDEX_FILE: app.path(".git/index") };
  const saved = join(scratchDir(), "result.json");
  const { stdout, stderr, code } = await app.run(app.args(`${app.path("suites/s.mjs")} --json-out ${saved}`), {
    env: hook,
  });
  expect(JSON.parse(readFileSync(saved, "utf8")).first_bad_commit).toBe(app.hashes[19]);
  expect(stdout).toContain(`${app.hashes[19]} is the first bad commit for s/refund`);
  expect(stdout).toContain("First divergence: step 2: `refund.amount` 79.99 → 7999");
  const [, passed, trials] = /good +\w+ +(\d+)\/(\d+) +Commit 14/.exec(stderr);
  expect(Number(passed)).toBeLessThan(Number(trials));
  expect(code).toBe(0);
  expect(app.state()).toEqual(state);
  expect(app.read("agent.js")).toBe("not committed (");
  expect(app.leftovers()).toEqual([]);
});

test("a commit that recorded its own break is still bad, and one that doesn't load is skipped", async () => {
  const cases = `cases: [{ name: "refund", input: "x", expect: [t.sameToolCalls()] }]`;
  const app = repository([], { "suites/s.mjs": suite(cases), "agent.js": agent() });
  await app.run("record");
  app.hashes.push(app.commit("Good"));
  for (const text of ["export const agent = (", agent()]) {
    app.write({ "agent.js": text });
    app.hashes.push(app.commit());
  }
  app.write({ "agent.js": agent("7999") });
  await app.run("record");
  const bad = app.commit("Break and record");
  app.write({ ".agentprdiff/baselines/s/refund.json": "<<<<<<<" });
  app.commit();
  expect(await app.bisect("-n 1")).toMatchObject({
    code: 0,
    suite_name: "s",
    case_name: "refund",
    first_bad_commit: bad,
  });

  app.git("checkout", "-q", app.hashes[1]);
  app.git("checkout", bad, "--", "agent.js");
  const next = app.commit();
  const { code, suspects, tested } = await app.bisect("-n 1");
  expect(suspects.map(({ commit }) => commit).sort()).toEqual([app.hashes[1], next].sort());
  expect(tested.at(-1)).toMatchObject({ mark: "skip", skipped_reason: expect.stringContaining("suites/s.mjs: ") });
  expect(code).toBe(2);
});

test("a commit gets the user's packages and .env, but its own copy of a workspace package", async () => {
  const key = "sk-test-0123456789abcdefghijklmnop";
  const before = `import { readFileSync } from "node:fs"; import one from "@acme/one"; import price from "price";
    if (!readFileSync(".env", "utf8").includes(process.env.OPENAI_API_KEY)) throw new Error("no key");`;
  const price = (text) => ({ "packages/price/index.js": `export default ${text};` });
  const app = repository([price("79.99"), price("79.99 + 0"), price("7999"), price("7999 + 0")], {
    ".gitignore": "node_modules\n.env\n",
    "app/.env": `OPENAI_API_KEY=${key}\n`,
    "app/suites/s.mjs": suite(),
    "app/agent.js": agent("price * one", { before }),
    "app/node_modules/@acme/one/index.js": "module.exports = 1;",
  });
  mkdirSync(app.path("node_modules"));
  symlinkSync(app.path("packages/price"), app.path("node_modules/price"), "junction");
  expect((await app.bisect("-n 1", { cwd: "app" })).first_bad_commit).toBe(app.hashes[2]);

  // As `npm ci` does, and a script that starts a .env.
  const setup = `rm -rf node_modules/* ../node_modules/*; echo OPENAI_API_KEY=$OPENAI_API_KEY >> .env`;
  expect((await app.bisect(["-n", "1", "--setup", setup], { cwd: "app" })).first_bad_commit).toBe(app.hashes[2]);
  expect(app.exists("app/node_modules/@acme/one/index.js")).toBe(true);
  expect(app.read("app/.env")).toBe(`OPENAI_API_KEY=${key}\n`);
  const failed = await app.run([...app.args().split(" ").slice(0, -1), "--setup", "echo $OPENAI_API_KEY; exit 3"], {
    cwd: "app",
  });
  expect(failed.stderr).toContain("--setup ended with exit code 3");
  expect(failed.all).not.toContain(key);
});

test("a tracked .env and the config are each commit's own", async () => {
  const app = repository([{ ".env": "AMOUNT=79.99" }, { ".env": "AMOUNT=7999" }], {
    "agentprdiff.config.mjs": `export default { files: ["evals"] };`,
    "evals/s.mjs": suite(),
    "suites/s.mjs": "not this one",
    "agent.js": agent("Number(process.env.AMOUNT)"),
  });
  expect((await app.bisect("-n 1")).first_bad_commit).toBe(app.hashes[1]);
});

test("--setup builds each commit afresh, --overlay brings a newer suite, and --strict finds any change", async () => {
  const source = (note) => ({ "source.txt": agent("79.99", { note }) });
  const app = repository([source("a"), { "other.txt": "" }, source("b"), { "more.txt": "" }]);
  app.write({ "fresh/s.mjs": suite() });
  const words = [
    "fresh",
    "--overlay",
    "fresh",
    "--strict",
    "-n",
    "1",
    "--setup",
    "test ! -e agent.js && cp source.txt agent.js",
  ];
  expect(await app.bisect(words)).toMatchObject({
    first_bad_commit: app.hashes[2],
    first_divergence: expect.stringContaining("reply"),
  });
});

test("it refuses ends that would blame an innocent commit, and says what to do", async () => {
  const app = repository([agent(), agent("trial === 2 ? 0 : 79.99"), agent("7999"), agent("7999 + 0"), agent()]);
  const [first, rare, bad, worse] = app.hashes;
  const refusals = {
    [`--case refund --good ${first} -n 1`]: "s/refund passes at --bad",
    [`--case refund --good ${bad} --bad ${worse} -n 1`]: "s/refund already fails at --good",
    [`--case refund --good ${first} --bad ${rare}`]: "passed 20/20 at --good",
    [`--case refund --good ${bad} --bad ${first}`]: "Swap them",
    [`--case ref* --good ${first}`]: "Choose from: s/refund, s/refund_partial",
    "--case refund --good nope": "git knows no commit 'nope'",
    "--case refund": "needs --case and --good",
  };
  for (const [args, message] of Object.entries(refusals)) {
    expect(await app.run(`bisect ${args}`)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  expect(app.leftovers()).toEqual([]);
});

test("--budget and --max-runs count over all commits, and it says where to go on", async () => {
  const app = repository(Array.from({ length: 9 }, (_, at) => `${agent(at < 7 ? "79.99" : "7999")} // ${at}`));
  const spent = await app.bisect("--budget 0.155");
  expect(spent).toMatchObject({ code: 2, trials: 15, cost_usd: 0.15, first_bad_commit: null });
  expect(spent.stopped).toMatchObject({
    good: app.hashes[4],
    bad: app.hashes[8],
    message: expect.stringContaining("$0.1550"),
  });
  const { stdout } = await app.run(app.args("--max-runs 2 -n 1"));
  expect(stdout).toMatch(/--max-runs allows 2 trials.*2 trials at 2 commits.*To continue from here: --good/s);
});

test("--good may be on another branch, and a known failure doesn't count", async () => {
  const known = CASES.replace("expect: [", `allowKnownFailures: true, expect: [t.contains("never"), `);
  const app = repository([agent()], { "suites/s.mjs": suite(known) });
  await app.run("record");
  app.commit();
  app.git("checkout", "-qb", "side");
  app.write({ "agent.js": agent("7999") });
  const bad = app.commit("Break");
  app.git("checkout", "-q", "main");
  app.hashes[0] = app.commit("Main goes on");
  expect((await app.bisect("--bad side -n 1")).first_bad_commit).toBe(bad);
});

test("--replay calls no model, and passes over a commit whose recording is stale", async () => {
  const model = await startScriptedModel(() => ({ text: "79.99" }));
  const asking = (prompt, factor) => `export async function agent(input, { trace }) {
    const body = JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content: "${prompt}" }] });
    const reply = await (await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body })).json();
    trace.recordToolCall({ name: "refund", arguments: { amount: reply.choices[0].message.content * ${factor} } });
  }`;
  const app = repository([], { "agent.js": asking("Old", 1) });
  const record = () => app.run("record --case s/refund", { env: model.env });
  await record();
  app.hashes.push(app.commit());
  app.write({ "agent.js": asking("New", 1) });
  app.commit("Reword");
  app.commit("Still stale");
  await record();
  app.commit("Record");
  app.write({ "agent.js": asking("New", 100) });
  const bad = app.commit("Break");
  const result = await app.bisect("--replay", { env: { OPENAI_BASE_URL: model.env.OPENAI_BASE_URL } });
  expect(result).toMatchObject({ first_bad_commit: bad, cost_usd: 0 });
  expect(result.tested[2]).toMatchObject({ mark: "skip", skipped_reason: expect.stringContaining("replay missed") });
  expect(model.requests).toHaveLength(2);
});

test("a limit of Infinity is none", async () => {
  const app = repository([agent(), agent("7999")]);
  expect((await app.bisect("-n 1 --budget Infinity --timeout Infinity")).first_bad_commit).toBe(app.hashes[1]);
});

test("a commit whose agent never gives way is bad", async () => {
  const app = repository([agent(), agent("(() => { for (;;); })()")]);
  expect((await app.bisect("-n 2 --timeout 1200 --concurrency 1")).tested[1]).toMatchObject({ mark: "bad", trials: 2 });
});

test.skipIf(process.platform === "win32")(
  "Ctrl-C leaves nothing behind, and the next search clears up after a kill",
  async () => {
    const started = join(scratchDir(), "started");
    const before = `import { writeFileSync } from "node:fs";`;
    const slow = `await new Promise((done) => { writeFileSync(${JSON.stringify(started)}, "" + process.pid); setTimeout(done, 60_000); })`;
    const app = repository([agent(), agent(slow, { before })]);
    const state = app.state();

    const killed = app.start(app.args("-n 1 --setup true"));
    await vi.waitFor(() => expect(readFileSync(started, "utf8")).not.toBe(""), 60_000);
    killed.child.kill("SIGKILL");
    process.kill(Number(readFileSync(started, "utf8")), "SIGKILL");
    await killed.done;
    rmSync(started);

    const running = app.start(app.args("-n 1"));
    await vi.waitFor(() => expect(readFileSync(started, "utf8")).not.toBe(""), 60_000);
    running.child.kill("SIGINT");
    expect(await running.done).toMatchObject({ code: 130, stdout: expect.stringContaining("Interrupted") });
    expect(() => process.kill(Number(readFileSync(started, "utf8")), 0)).toThrow();
    expect(app.state()).toEqual(state);
    expect(app.leftovers()).toEqual([]);
  },
);
