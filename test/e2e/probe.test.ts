import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test, vi } from "vitest";
import { probeProject, scenario } from "../support/probe-project.js";
import { CHECKOUT, scratchDir } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const REPO = "setup: git init -q && touch a && git add a\nverify: git log --oneline";
const COMMIT = "git commit -qm first";
const TYPO = "git commit --mesage first";
const ADVICE = {
  summary: "It went <b>well</b>.",
  friction: ["The error is long."],
  improvements: ["Suggest --message."],
};

const kinds = (result) => result.friction.map(({ kind, subject }) => `${kind} ${subject}`);
const onPosix = describe.skipIf(process.platform === "win32");

/** Answers a question of success with `passed`, and any other with `advice`. */
async function judgeModel({ passed = true, advice = { text: JSON.stringify(ADVICE) } } = {}) {
  const model = await startScriptedModel(({ messages }) =>
    messages.at(-1).content.includes("Rubric:")
      ? { text: JSON.stringify({ reason: "I saw the steps.", passed }) }
      : advice,
  );
  return { ...model, env: { OPENAI_BASE_URL: model.env.OPENAI_BASE_URL, OPENAI_API_KEY: model.env.OPENAI_API_KEY } };
}

onPosix("probe test", () => {
  test("--json leaves stdout to the results, and --resume finishes a stopped probe", async () => {
    const app = probeProject({ "scenarios/git/first.txt": scenario(REPO, COMMIT) });
    const { code, stdout, stderr } = await app.probe("test git -s first -n 2 --max-runs 1 --verbose --json");
    expect([code, JSON.parse(stdout).results[0].scenario]).toEqual([2, "first"]);
    expect(stderr).toContain("Stopped early");
    expect(stderr).toContain("Finish the run with --resume.");

    expect((await app.probe("test --resume --judge agent")).stderr).toContain("had another scenario, agent, judge");
    const rest = await app.probeJson("test --resume");
    expect([rest.code, rest.result.scored_runs, rest.result.run_id]).toEqual([
      0,
      2,
      JSON.parse(stdout).results[0].run_id,
    ]);
    expect([rest.stderr.includes("run 1:"), rest.stderr.includes("run 2:")]).toEqual([false, true]);
    expect((await app.probe("test --resume")).stderr).toContain("nothing to resume");
  });

  test("--resume never takes a run of other scenarios than the command names", async () => {
    const app = probeProject({
      "scenarios/git/a.txt": scenario(REPO, COMMIT),
      "scenarios/ls/b.txt": scenario("", "ls"),
    });
    await app.probe("benchmark --all --max-runs 1");
    await app.probe("benchmark git -n 2 --max-runs 1");
    const all = await app.probeJson("benchmark --all --resume");
    expect([all.code, all.report.results.map(({ tool }) => tool)]).toEqual([0, ["git", "ls"]]);

    const refusals = {
      "test git -s typo --resume": "git has: a",
      "benchmark git --all --resume": "either a tool or --all",
    };
    for (const [args, message] of Object.entries(refusals)) {
      expect(await app.probe(args), args).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    }
    await app.probe("benchmark git -n 2 --max-runs 1 --keep-runs 1");
    expect((await app.probe("benchmark --all --resume")).stderr).toContain("had another scenario");
  });

  test("reports count a scenario whose setup failed, and that failure never replaces a score", async () => {
    const files = Object.fromEntries(["a", "b"].map((name) => [`scenarios/git/${name}.txt`, scenario(REPO, COMMIT)]));
    const broken = scenario("setup: exit 3", COMMIT);
    const app = probeProject({ ...files, "scenarios/git/c.txt": broken });
    const { code, report } = await app.probeJson("benchmark git");
    const saved = async () => JSON.parse((await app.run("probe report --format json")).stdout);
    expect([code, report.tools[0].scenarios, await saved()]).toEqual([2, 3, report]);
    expect(await app.run("report")).toMatchObject({ code: 2, stdout: expect.stringMatching(/git\/a +AX score A/) });
    expect((await app.run("report probe --format html")).stdout).toContain("Agent experience");

    app.write({ "scenarios/git/a.txt": broken });
    await app.probe("test git -s a");
    expect((await saved()).results.map(({ score }) => score)).toEqual(["A", "A", null]);
  });

  test("scores a run, and shows each friction point with its command", async () => {
    const app = probeProject({
      "scenarios/git/first.txt": scenario(
        `${REPO}\nexpected_turns: 1-2\ncomplexity: simple`,
        TYPO,
        "git commit -h",
        COMMIT,
      ),
    });
    const { code, stdout, stderr, result } = await app.probeJson("test git --scenario first --verbose");
    expect(code).toBe(0);
    expect(result).toMatchObject({ score: "A", success: true, success_source: "verify", cost_usd: 0.04, advice: null });
    expect(kinds(result)).toEqual(["unknown_flag --mesage", "retry git commit", "help_lookup git commit"]);
    expect(stdout).toMatch(/git\/first {2}AX score A\n.*did the task in 4 turns, and met 3 friction points/);
    expect(stdout).toMatch(
      /Unknown flag: --mesage \(turn 1\)\n +\$ git commit --mesage first\n +error: unknown option/,
    );
    expect(stdout).toMatch(/Top improvements\n +1\. Accept `--mesage` as an alias/);
    expect(stdout).toMatch(/Turns +4; expected 1–2 \(simple\): 2 over\n +Duration +\d.*\n +Cost +\$0\.0400/);
    expect(stdout).toMatch(/── run 1 ──[\s\S]*tool Bash[\s\S]*usage: git commit/);
    expect(stderr).toMatch(/git\/first: turn 1, \d+[\s\S]*turn 4, \d+/);
    expect(app.list(".agentprdiff/baselines")).toEqual([]);
    expect((await app.run("accept")).code).toBe(2);
  });

  test("hands the agent its scenario's settings, and a copy of the work folder", async () => {
    const settings = "model: opus\nmax_turns: 7\npermission_mode: acceptEdits\nallowed_tools: [Bash, Read]";
    const app = probeProject({
      "scenarios/cat/look.txt": scenario(settings, "cat given.txt", "echo $AGENT_ARGS", "touch made.txt"),
      "fixture/given.txt": "from the fixture",
    });
    const { stdout } = await app.probe("test cat --scenario LOOK.txt --work-dir fixture --verbose");
    expect(stdout).toContain("from the fixture");
    expect(stdout).toContain("--model opus --max-turns 7 --permission-mode acceptEdits --tools Bash,Read");
    expect(stdout).toContain("file added: made.txt");
    expect(app.list("fixture")).toEqual(["given.txt"]);
  });

  test("several runs add the turn range, consistency and friction that recurs", async () => {
    const app = probeProject({
      "scenarios/git/first.txt": scenario(REPO, `$12 ${TYPO}`, "$1 git stauts", `$12 ${COMMIT}`),
    });
    const { stdout, result } = await app.probeJson(
      "test git --scenario first --runs 3 --concurrency 1 --pass-env STARTS",
    );
    expect(result).toMatchObject({ score: "C", success: false, successes: 2, turns: { min: 1, max: 4 } });
    expect(stdout).toContain("Unknown flag: --mesage (recurs in 2 of 3 runs)");
    expect(stdout).toContain("Unknown command: git stauts (in 1 of 3 runs)");
    expect(stdout).toMatch(/Success +2 of 3 \(67%\), by verify\n +Agent's claim +success in 3 of 3, wrongly in 1/);
    expect(stdout).toMatch(/the runs ended differently.*\n +Turns +mean 2\.7, range 1–4/);
  });

  test("a command that outlasts the trial is a hang, and the score is F", async () => {
    const app = probeProject({ "scenarios/sleep/wait.txt": scenario("verify: 'true'", "sleep 60") });
    const { code, result } = await app.probeJson("test sleep --scenario wait --timeout 4000");
    expect([code, result.score, kinds(result)]).toEqual([0, "F", ["hanging_prompt sleep"]]);
  });

  test("a refused login has no score, and leaves the last result in place", async () => {
    const app = probeProject({ "scenarios/ls/list.txt": scenario("", "ls") });
    await app.probe("test ls --scenario list");
    const saved = app.read(".agentprdiff/runs/probes/ls/list.json");
    const env = { LOGIN: "refused" };
    const { code, stdout } = await app.probe(
      "test ls --scenario list --runs 2 --concurrency 1 --judge none --pass-env LOGIN",
      { env },
    );
    expect(code).toBe(2);
    expect(stdout).toMatch(/ls\/list {2}not scored[\s\S]*could not log in/);
    expect(app.read(".agentprdiff/runs/probes/ls/list.json")).toBe(saved);
  });

  test("Ctrl-C keeps the runs that finished", async () => {
    const app = probeProject({ "scenarios/ls/list.txt": scenario("", "ls", "$2 sleep 60") });
    const { child, seen, done } = app.startProbe("test ls --scenario list --runs 2 --concurrency 1 --pass-env STARTS");
    await vi.waitFor(() => expect(seen.stderr).toContain("run 2: turn 2"), 60_000);
    child.kill("SIGINT");
    const { code, all } = await done;
    expect(code).toBe(130);
    expect(all).toContain("Finish the run with --resume.");
    expect(app.json(".agentprdiff/runs/probes/ls/list.json")).toMatchObject({ scored_runs: 1, score: "A" });
  });

  test("bad input is refused before any agent starts", async () => {
    const app = probeProject({ "scenarios/ls/list.txt": "List.", "scenarios/ls/bad.txt": "---\nverfy: x\n---\nList." });
    const refusals = {
      "test git --scenario ../ls/list": "none of that name is shipped. git has: commit, merge-conflict",
      "test nothing --scenario x": "Write a task into scenarios/nothing/NAME.txt",
      "test ls": "ls has: bad, list",
      "test ls --scenario bad": "scenarios/ls/bad.txt: there is no setting 'verfy'",
      "test ls --scenario list --work-dir package.json/x": "--work-dir package.json/x is no folder",
      "test ls --scenario list --record --check --json-out old.json": "can't be used together",
      "test ls --scenario list --judge fake": "keyword stand-in",
      "test vercel --scenario build-local": "vercel is not on PATH",
      benchmark: "either a tool or --all",
    };
    app.write({ "old.json": "{}" });
    for (const [args, message] of Object.entries(refusals)) {
      expect(await app.probe(args), args).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    }
    expect([app.exists(".agentprdiff"), app.exists("old.json")]).toEqual([false, false]);
  });
});

onPosix("success and advice", () => {
  test("verify outranks the judge, which adds advice under its template's version", async () => {
    const judge = await judgeModel();
    const app = probeProject({ "scenarios/git/first.txt": scenario(REPO, TYPO) }, judge.env);
    const { code, stdout, result } = await app.probeJson("test git --scenario first");
    expect([code, result.score, judge.requests.length]).toEqual([0, "F", 1]);
    expect(stdout).toMatch(/Success +no, by verify\n +Agent's claim +success, which is wrong/);
    expect(stdout).toContain("1. Suggest --message.");
    expect(judge.requests[0].messages.at(-1).content).toContain(TYPO);
    const { advice, judge_cost_usd } = app.json(".agentprdiff/runs/probes/git/first.json");
    expect(advice).toEqual({ ...ADVICE, judge: "openai:gpt-4o-mini", template_version: 1 });
    expect(judge_cost_usd).toBeGreaterThan(0);
  });

  test("with no verify the judge decides, and advice that can't be read loses nothing", async () => {
    const judge = await judgeModel({ passed: false, advice: { text: "Looks fine!" } });
    const app = probeProject({ "scenarios/ls/list.txt": scenario("", "ls") }, judge.env);
    const { code, stdout, result } = await app.probeJson("test ls --scenario list --record");
    expect(result).toMatchObject({ score: "F", success_source: "judge", advice: null });
    expect([code, result.runs[0].reason]).toEqual([0, "judge: I saw the steps."]);
    expect(stdout).toContain("warning: No advice from openai:gpt-4o-mini");
    const still = await app.probeJson("test ls --scenario list --check");
    expect([still.code, still.result.check.outcome]).toEqual([0, "fail"]);
    const unjudged = await app.probe("test ls --scenario list --check --judge none");
    expect(unjudged).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("a judge decided the baseline's success"),
    });
  });

  test("a judge that is down gives no score, rather than the agent's word", async () => {
    const model = await startScriptedModel(() => ({ status: 401 }));
    const app = probeProject({ "scenarios/ls/list.txt": scenario("", "ls") }, model.env);
    const { code, result } = await app.probeJson("test ls --scenario list");
    expect([code, result.score]).toEqual([2, null]);
  });

  test("the agent can advise too, on its own login", async () => {
    const app = probeProject({ "scenarios/ls/list.txt": scenario("verify: 'true'", "ls") });
    const { result } = await app.probeJson("test ls --scenario list --judge agent");
    expect(result).toMatchObject({
      judge_cost_usd: 0.01,
      advice: { judge: "claude-code", summary: "Judged by the agent." },
    });
  });
});

onPosix("probe --record and --check", () => {
  test("a tool that gets harder to use is a regression, and an unchanged one leaves no diff", async () => {
    const app = probeProject({
      "scenarios/ship/go.txt": scenario("verify: test -f shipped", "ship --fast", "test -f shipped || ship"),
      "scenarios/ship/other.txt": scenario("", "ship"),
    });
    app.install("ship", "touch shipped");
    expect((await app.probe("benchmark ship --record")).stdout).toContain("Baseline of ship/go: recorded");
    app.commit();
    expect((await app.probe("test ship --scenario go --record")).stdout).toContain("ship/go: unchanged");
    expect(await app.probe("test ship --scenario go --check")).toMatchObject({ code: 0 });
    expect(app.status()).toBe("");
    expect(app.list(".agentprdiff/runs").filter((file) => /-(check|record)-/.test(file))).toEqual([]);

    app.install("ship", '[ -z "$1" ] || { echo "error: unknown flag: $1"; exit 2; }; touch shipped');
    const rougher = await app.probeJson("test ship --scenario go --check");
    expect([rougher.code, rougher.result.success, rougher.result.check.outcome]).toEqual([1, true, "regression"]);
    expect(rougher.stdout).toMatch(/friction_no_worse\(\): 0 → 2 friction points.*unknown flag in ship --fast/);

    app.install("ship", "true");
    const broken = await app.probeJson("test ship --scenario go --check");
    expect([broken.code, broken.result.check.reasons]).toEqual([1, ["task_done(by=verify): exit code 1"]]);
    const { stdout } = await app.run(`report ${broken.result.run_id}`);
    expect(stdout).toContain("task_done");
    expect(stdout).not.toMatch(/obsolete|agentprdiff (check|accept)/);
  });

  test("more turns are a regression, and recording fewer raises the bar", async () => {
    const app = probeProject({ "scenarios/ls/list.txt": scenario("verify: 'true'", "$13 ls", "$13 ls", "ls") });
    const probe = (flag) => app.probeJson(`test ls --scenario list --pass-env STARTS ${flag}`);
    await probe("--record");
    expect((await probe("--record")).result.written).toBe("updated");
    const { code, result } = await probe("--check");
    expect([code, result.check.reasons]).toEqual([1, ["turns_no_worse(): 2 → 4 turns, limit 3"]]);
  });

  test("against several recorded runs, the gate asks for more before it calls one bad run a regression", async () => {
    const app = probeProject({ "scenarios/ls/list.txt": scenario("verify: 'true'", "$4 ls --lnog", "ls") });
    await app.probe("test ls --scenario list --pass-env STARTS --record --runs 3");
    const { code, result } = await app.probeJson("test ls --scenario list --pass-env STARTS --check");
    expect([code, result.check.outcome]).toEqual([0, "flaky"]);
    expect(result.runs.length).toBeGreaterThan(1);
  });
});

onPosix("probe benchmark and probe report", () => {
  test("a benchmark tabulates each tool, and the report has it in three formats", async () => {
    const hostile = "ls '<script>alert(1)</script>|@someone'";
    const app = probeProject({
      "scenarios/git/good.txt": scenario(REPO, COMMIT),
      "scenarios/git/endless.txt": scenario(`${REPO}\nmax_turns: 1`, "git status", COMMIT),
      "scenarios/git/half.txt": scenario("verify: |\n  test -f missing\n  true", "git --version"),
      "scenarios/ls/claimed.txt": scenario("", hostile),
      "scenarios/ls/admitted.txt": scenario("", "ls", "say RESULT: failure"),
    });
    const { code, stdout, report } = await app.probeJson("benchmark --all");
    const today = report.tools[0].date.slice(0, 10);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      new RegExp(
        `Tool +Scenarios +Passing +Failing +Success rate +Date\ngit +3 +1 +2 +33% +${today}\nls +2 +1 +1 +50%`,
      ),
    );
    expect(stdout).toMatch(/ls\/claimed +A \(unverified\)/);
    expect(stdout).toContain("the agent did not finish in 1 turn");

    const markdown = (await app.run("probe report")).stdout;
    expect(markdown).toContain(`| git | 3 | 1 | 2 | 33% | ${today} |`);
    expect(JSON.parse((await app.run("probe report --format json")).stdout)).toEqual(report);
    await app.run("probe report --format html --output out/ax.html");
    expect(app.read("out/ax.html")).toContain("&lt;script&gt;alert(1)");
    expect(markdown + app.read("out/ax.html")).not.toContain("<script>");

    app.write({ ".agentprdiff/runs/probes/git/good.json": '{ "tool": "git" }' });
    const damaged = await app.run("probe report");
    expect(damaged).toMatchObject({ code: 2, stderr: expect.stringContaining("git/good.json: scenario is missing") });
    expect(damaged.stdout).toContain("## ls/claimed");
    expect((await app.run("probe report --root elsewhere")).stderr).toContain("there are no probe results");
  });

  test("a scenario that acts on an account runs only with the user's word", async () => {
    const app = probeProject({
      "scenarios/ls/risky.txt": scenario("acts_on: your pretend account", "ls"),
      "scenarios/ls/safe.txt": scenario("", "ls"),
    });
    const shipped = await app.probe("test vercel --scenario deploy", { input: "y\n" });
    expect(shipped).toMatchObject({ code: 2, stderr: expect.stringMatching(/acts on your Vercel account.*--yes/) });
    expect(app.exists(".agentprdiff")).toBe(false);
    const { stdout, report } = await app.probeJson("benchmark ls");
    expect(report.results.map((result) => result.scenario)).toEqual(["safe"]);
    expect(stdout).toContain("skipped: ls/risky: it acts on your pretend account");
    expect((await app.probeJson("test ls --scenario risky --yes --record")).result.success).toBe(true);
    expect(await app.probe("benchmark ls --check")).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("ls/risky has a baseline and was skipped"),
    });
  });
});

onPosix("the token", () => {
  const contents = (folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
      .join("\n");

  test("comes from the flag, else HOME, else the project, else the environment", async () => {
    const model = await startService();
    const ask = `fetch(process.env.ANTHROPIC_BASE_URL + "/v1/models", { headers: { authorization: process.env.CLAUDE_CODE_OAUTH_TOKEN } })`;
    const app = probeProject({
      "scenarios/ls/who.txt": scenario("", `${process.execPath} -e '${ask}'`),
      ".agentprobe": "token-from-the-project\n",
      "token.txt": "\uFEFFtoken-from-the-flag\r\n\r\n",
    });
    const source = async (flag = "") => {
      await app.probe(`test ls -s who --judge none ${flag}`, { env: { ANTHROPIC_BASE_URL: model.url } });
      return model.requests.pop().headers.authorization.replace("token-from-the-", "");
    };
    mkdirSync(join(app.home, ".agentprobe"));
    writeFileSync(join(app.home, ".agentprobe/config"), "token-from-the-home\n");
    expect(await source("--oauth-token-file token.txt")).toBe("flag");
    expect(await source()).toBe("home");
    rmSync(join(app.home, ".agentprobe"), { recursive: true });
    writeFileSync(join(app.home, ".agentprobe"), "a file where the folder would be");
    expect(await source()).toBe("project");
    rmSync(app.path(".agentprobe"));
    mkdirSync(app.path(".agentprobe"));
    expect(await source()).toBe("environment");
  });

  test("reaches no file, output or judge, even when the agent prints its environment", async () => {
    const token = "an0ddly-shaped-t0ken-of-no-vendor";
    const judge = await judgeModel();
    const lacksIt = `'test -z "$CLAUDE_CODE_OAUTH_TOKEN" && test ! -e .agentprobe && test ! -e keys/token'`;
    const printing = scenario(`setup: ${lacksIt}\nverify: ${lacksIt}`, "env", "env; exit 3", "env | tee seen.txt");
    const files = { "scenarios/env/print.txt": printing, "keys/token": token, ".agentprobe/config": token };
    const TMPDIR = scratchDir();
    const app = probeProject(files, { ...judge.env, TMPDIR });
    const { all, report, result } = await app.probeJson(
      "test env -s print -v --record --work-dir . --oauth-token-file keys/token",
    );
    expect(result).toMatchObject({ success: true, written: "created" });
    const written = contents(app.path(".agentprdiff"));
    // The agent holds a placeholder, which is hidden for its variable's name.
    expect(written).toContain("CLAUDE_CODE_OAUTH_TOKEN=<secret>");
    const sent = JSON.stringify([report, judge.requests.map(({ body }) => body)]);
    expect(written + all + sent + contents(TMPDIR) + contents(app.home)).not.toContain(token);
  });

  test("a file that holds no token is refused without being quoted, and no other vendor's agent gets one", async () => {
    const app = probeProject({
      "scenarios/ls/list.txt": "List.",
      odd: "my token is hunter2hunter2hunter2",
      empty: "\n",
    });
    const refusal = async (flags) => (await app.probe(`test ls -s list --oauth-token-file ${flags}`)).stderr;
    expect(await refusal("odd")).toMatch(/^error: odd must hold one token(?!.*hunter2)/);
    expect(await refusal("empty")).toContain("the token file empty is empty");
    expect(await refusal("gone")).toContain("the token file gone does not exist");
    expect(await refusal("odd --agent codex")).toContain("--oauth-token-file is for Claude Code");
  });
});

onPosix("probe()", () => {
  test("returns success, duration and cost with the analysis, prints nothing, and lets the process end", async () => {
    const app = probeProject({
      "scenarios/git/first.txt": scenario(REPO, TYPO, COMMIT),
      "agentprdiff.config.mjs": `export default { root: "kept" };`,
      "main.mjs": `
        import { probe } from "${pathToFileURL(join(CHECKOUT, "dist/index.js"))}";
        const refused = await probe({ tool: "gh", scenario: "create-pr", sandbox: "local" }).catch((error) => error.message);
        const mistyped = await probe({ tool: "git", scenario: "first", run: 3 }).catch((error) => error.message);
        console.log(JSON.stringify({ refused, mistyped, ...(await probe({ tool: "git", scenario: "first", sandbox: "local" })) }));`,
    });
    const { stdout, stderr } = await app.run([], { command: [process.execPath, "main.mjs"] });
    expect(stderr).toBe("");
    const answer = JSON.parse(stdout);
    expect(answer).toMatchObject({ success: true, score: "A", costUsd: 0.03, exitCode: 0 });
    expect(answer.durationMs).toBeGreaterThan(0);
    expect(kinds(answer.analysis)).toContain("unknown_flag --mesage");
    expect(answer.refused).toContain("acts on your GitHub account");
    expect(answer.mistyped).toContain("probe(): 'run' is not an option");
    expect(app.list("kept/runs/probes")).toEqual(["git/first.json"]);
  });
});
