import { readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { baselineFileText } from "../../src/store/packed-baseline.js";
import { project } from "../support/project.js";
import { baselineOf, suiteFile, suiteProject } from "../support/suites.js";

const SUPPORT = `
  agent: async (input, { trace }) => {
    const system = "You are a support agent.\\nBe " + (env.TONE ?? "kind") + ". " + "Follow the policy. ".repeat(10);
    const id = "call_" + Math.random();
    const asked = { id, type: "function", function: { name: "lookup", arguments: '{"id":1}' } };
    const messages = [{ role: "system", content: system }, { role: "user", content: input }];
    const usage = { model: "m", prompt_tokens: 100, completion_tokens: 10, cost_usd: 0.001, timestamp: String(Date.now()) };
    trace.recordLlmCall({ ...usage, input_messages: messages, tool_calls: [asked], latency_ms: 100 + Math.random() * 20 });
    trace.recordToolCall({ name: "lookup", arguments: Math.random() < 0.5 ? { id: 1, deep: true } : { deep: true, id: 1 }, result: "ok" });
    messages.push({ role: "assistant", tool_calls: [asked] }, { role: "tool", tool_call_id: id, content: "ok" });
    trace.recordLlmCall({ ...usage, input_messages: messages, output_text: "Done", latency_ms: 100 });
    if (env.CRASH) throw new RangeError("no stock");
    return env.OUTPUT ?? "Your refund is on its way";
  },
  cases: [{ name: "refund", input: "Refund 1", expect: [t.contains("refund"), t.toolCalled("lookup")] }],`;

test("init makes the root once, wherever --root stands", async () => {
  const p = project();
  const first = await p.run("init");
  expect(first.stdout).toMatch(/^initialized \.agentprdiff\/\n.*baselines\/ +commit.*\n.*runs\/ +do not commit/);
  p.write({ ".agentprdiff/.gitignore": "runs/\nmine\n" });
  expect((await p.run("init")).stdout).toBe(first.stdout);
  expect(p.read(".agentprdiff/.gitignore")).toBe("runs/\nmine\n");
  await Promise.all([p.run("--root before init"), p.run("init --root=after")]);
  expect([p.exists("before/runs"), p.exists("after/baselines")]).toEqual([true, true]);
});

test("usage errors go to stderr with exit 2, and help and version to stdout", async () => {
  const p = project();
  const lines = ["check --nope", "frobnicate", "check --concurrency 0", "check --strict=all", "diff onlyone", "check"];
  for (const result of await Promise.all(lines.map((line) => p.run(line)))) {
    expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/^error: /) });
  }
  expect((await p.run("--version")).stdout).toMatch(/^agentprdiff, version \d+\.\d+\.\d+\n$/);
  expect(await p.run("check --help")).toMatchObject({ code: 0, stdout: expect.stringContaining("Examples") });
  expect((await p.run("help skills")).stdout).toMatch(/\n\nSkills\n( {2}.*\n)+\nFor a command's flags/);
});

test("a second record and a check leave git status empty, though ids, times and key order differ", async () => {
  const p = suiteProject(SUPPORT);
  expect((await p.run("record")).code).toBe(0);
  p.commit();
  await p.run("record");
  const { code, outcomes } = await p.report("check");
  expect({ code, outcomes, status: p.status() }).toEqual({ code: 0, outcomes: { refund: "pass" }, status: "" });
  await p.run("record --force");
  expect(p.status()).toContain("refund.json");
});

test("a baseline has the Python tool's keys in its order, and diff prints every prompt in full", async () => {
  const p = suiteProject(SUPPORT);
  await p.run("record");
  const stored = p.json(baselineOf("refund"));
  expect(Object.keys(stored).join(" ")).toBe(
    "case_name suite_name input output llm_calls tool_calls http_calls total_cost_usd total_latency_ms total_prompt_tokens " +
      "total_completion_tokens step_figures error metadata run_id created_at format_version suite_file verdicts timestamps call_ids",
  );
  expect(stored.llm_calls[1].input_messages[0]).toEqual({ same_as_call: 0, count: 2 });
  const shown = JSON.parse((await p.run("diff s refund")).stdout);
  expect(stored.total_latency_ms).toBe(shown.llm_calls[0].latency_ms + 100);
  expect(shown.llm_calls[1].input_messages.map((message) => message.role)).toEqual([
    "system",
    "user",
    "assistant",
    "tool",
  ]);
  expect(await p.run("diff s other")).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("s/refund"),
  });
});

test("a one-word prompt change is one changed line, and unknown keys survive it", async () => {
  const p = suiteProject(SUPPORT);
  await p.run("record");
  const { timestamps, call_ids, ...stored } = p.json(baselineOf("refund"));
  stored.llm_calls[0].note = "mine";
  p.write({ [baselineOf("refund")]: baselineFileText({ ...stored, owner: "billing", timestamps, call_ids }) });
  p.commit();
  await p.run("record", { env: { TONE: "brief" } });
  expect(p.git("diff", "--numstat")).toMatch(/^1\t1\t.*refund\.json\n$/);
  expect(p.json(baselineOf("refund"))).toMatchObject({ owner: "billing", llm_calls: [{ note: "mine" }, {}] });
});

test("each outcome has its name and its effect on the exit code", async () => {
  const p = suiteProject(`
    agent: (input) => (env.LATER ? input[1] : input[0]),
    expect: [t.contains("ok")],
    cases: [
      { name: "pass", input: ["ok", "ok"] },
      { name: "changed", input: ["ok", "ok!"] },
      { name: "fixed", input: ["no", "ok"] },
      { name: "known", input: ["no", "no"], allowKnownFailures: true },
      { name: "fail", input: ["no", "no"] },
      { name: "regression", input: ["ok", "no"] },
      { name: "error", input: ["ok", "ok"], expect: [() => { if (env.LATER) throw new TypeError("oops"); return true; }] },
      ...(env.LATER ? [{ name: "new", input: ["ok", "ok"] }] : []),
    ],`);
  const recorded = await p.report("record");
  expect([recorded.code, recorded.report.mode, recorded.report.cases[0].delta]).toEqual([0, "record", null]);
  expect(recorded.stdout).toContain("contains('ok')");

  const env = { LATER: "1" };
  const all = await p.report("check", { env });
  const same = ["pass", "changed", "fixed", "fail", "regression", "error", "new"].map((name) => [name, name]);
  expect(all.outcomes).toEqual({ ...Object.fromEntries(same), known: "fail" });
  expect(all.report.summary).toMatchObject({
    cases_total: 8,
    cases_passed: 4,
    cases_regressed: 2,
    has_regression: true,
  });
  expect(all.stdout).toContain("the grader threw TypeError: oops");
  const expected = {
    "--case pass,changed,fixed,known,new": 0,
    "--case s/fail": 1,
    "--case regression --no-fail-on": 0,
    "--case regression,error --no-fail-on": 2,
    "--case changed --strict": 1,
    "--case changed --strict=new": 0,
    "--case new --strict=new": 1,
  };
  const codes = await Promise.all(
    Object.keys(expected).map(async (flags) => [flags, (await p.run(`check ${flags}`, { env })).code]),
  );
  expect([all.code, Object.fromEntries(codes)]).toEqual([2, expected]);
});

test("an agent that crashes during record exits 1, and leaves the good baseline untouched", async () => {
  const p = suiteProject(SUPPORT);
  await p.run("record");
  p.commit();
  const { code, report } = await p.report("record --force", { env: { CRASH: "1" } });
  expect([code, p.status()]).toEqual([1, ""]);
  expect(report.cases[0].trace).toMatchObject({ error: "RangeError: no stock", llm_calls: [{}, {}] });
});

test("two graders with one name keep their own verdicts", async () => {
  const p = suiteProject(`agent: () => "x", cases: [{ name: "a", allowKnownFailures: true,
    expect: [t.grader("same", () => !env.SWAP), t.grader("same", () => Boolean(env.SWAP))] }]`);
  await p.run("record");
  const { outcomes, report } = await p.report("check", { env: { SWAP: "1" } });
  expect(outcomes.a).toBe("regression");
  expect(report.cases[0].delta.assertion_changes).toMatchObject([
    { baseline_passed: true, current_passed: false },
    { baseline_passed: false, current_passed: true },
  ]);
});

test("record rewrites a baseline whose relative verdict would differ, so that the same behaviour then passes", async () => {
  const p = suiteProject(`agent: (_, { trace }) => trace.recordLlmCall({ model: "m", latency_ms: Number(env.MS) }),
    cases: [{ name: "a", expect: [t.latencyIncreaseLt(0.2)] }]`);
  await p.run("record", { env: { MS: "100" } });
  const slow = { env: { MS: "130" } };
  expect((await p.run("check", slow)).code).toBe(1);
  expect((await p.report("record", slow)).report.cases[0].written).toBe("updated");
  expect((await p.report("check", slow)).outcomes).toEqual({ a: "pass" });
});

test("a newer price list alone neither rewrites a baseline nor fails a relative cost check", async () => {
  const p = suiteProject(
    `agent: (_, { trace }) => trace.recordLlmCall({ model: "mine", prompt_tokens: Number(env.TOKENS ?? 1000), completion_tokens: 0 }),
     cases: [{ name: "a", expect: [t.costIncreaseLt(0.2)] }]`,
    { before: "t.registerPrices({ mine: { inputPerMillion: Number(env.PRICE ?? 1), outputPerMillion: 1 } });" },
  );
  await p.run("record");
  p.commit();
  const dearer = { env: { PRICE: "5" } };
  const { code, report } = await p.report("check", dearer);
  expect([code, report.cases[0].delta.cost_delta_usd]).toEqual([0, 0]);
  expect(JSON.parse((await p.run("report --format json")).stdout).cases[0].delta.cost_delta_usd).toBe(0);
  await p.run("record", dearer);
  expect(p.status()).toBe("");
  expect((await p.run("check", { env: { PRICE: "0.5", TOKENS: "1500" } })).code).toBe(1);
});

test("three suites land in one report, in the order of their files and cases, whatever finishes first", async () => {
  const body = `agent: (ms) => new Promise((done) => setTimeout(done, ms)), cases: [{ name: "slow", input: 60 }, { name: "quick", input: 0 }]`;
  const p = project(
    Object.fromEntries(["a", "b", "c"].map((name) => [`suites/${name}.ts`, suiteFile(body, { name })])),
  );
  const { report } = await p.report("check");
  expect(report.suite).toBe("a,b,c");
  expect(report.cases.map((one) => one.suite_name + one.case_name).join(" ")).toBe(
    "aslow aquick bslow bquick cslow cquick",
  );
});

test("--list, --tag and FILE::case select, and no match is exit 2 with the available cases", async () => {
  const p = suiteProject(
    `agent: () => 1, tags: ["all"], cases: [{ name: "a", tags: ["Smoke"] }, { name: "ab" }, { name: "c" }]`,
  );
  const lines = [
    "--tag smoke",
    "--tag all,~smoke",
    "suites/s.mjs::a",
    "--case a --skip ab",
    "--case zzz",
    "suites/s.mjs::zzz",
  ];
  const [tagged, untagged, exact, skipped, none, unknown] = await Promise.all(
    lines.map((line) => p.run(`check --list ${line}`)),
  );
  expect([tagged, untagged, exact, skipped].map(({ stdout }) => stdout)).toEqual([
    "s/a\n",
    "s/ab\ns/c\n",
    "s/a\n",
    "s/a\n",
  ]);
  expect(none.code).toBe(2);
  expect(none.stderr).toMatch(
    /^error: no cases matched --case\/--skip filters\.\navailable cases:\n {2}s\/a\n {2}s\/ab\n {2}s\/c\n.*--list/,
  );
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining("has no case 'zzz'") });
  expect(p.exists(".agentprdiff")).toBe(false);
});

test("names that are long, foreign or hostile each get a file inside the root, and are found again", async () => {
  const p = project({
    "suites/s.mjs": suiteFile(
      `agent: (input) => input, cases: ["語".repeat(100) + 1, "語".repeat(100) + 2, "../../x", "..", "é è", "nul"].map((name) => ({ name, input: name }))`,
      { name: ".." },
    ),
  });
  await p.run("record");
  const files = p.list(".agentprdiff/baselines");
  expect(files.filter((file) => !file.includes("語"))).toEqual([
    "__/.._.._x.json",
    "__/__.json",
    "__/nul_.json",
    "__/é_è.json",
  ]);
  expect(files).toHaveLength(6);
  expect(new Set(Object.values((await p.report("check")).outcomes))).toEqual(new Set(["pass"]));
});

test("check names obsolete baselines but never a filtered-out case, and only prune deletes them", async () => {
  const p = suiteProject(`agent: () => 1, cases: ["a", "b", ...(env.ALL ? ["gone"] : [])].map((name) => ({ name }))`, {
    files: { "other/o.ts": suiteFile(`agent: () => 1, cases: [{ name: "x" }]`, { name: "o" }) },
  });
  await p.run("record suites other", { env: { ALL: "1" } });
  p.commit();
  const { code, stdout } = await p.run("check --case a");
  expect([code, stdout.includes("s/gone"), stdout.includes("s/b"), stdout.includes("o/x")]).toEqual([
    0,
    true,
    false,
    false,
  ]);
  expect((await p.run("prune --dry-run")).stdout).toContain("would delete .agentprdiff/baselines/s/gone.json");
  p.write({ "suites/broken.ts": "export const = ;" });
  expect((await p.run("prune")).code).toBe(2);
  expect(p.list(".agentprdiff/baselines")).toHaveLength(4);
  await p.run("prune suites/s.mjs");
  expect(p.list(".agentprdiff/baselines")).toEqual(["o/x.json", "s/a.json", "s/b.json"]);
  await p.run("prune suites/s.mjs --all-suites");
  expect(p.list(".agentprdiff/baselines")).toEqual(["s/a.json", "s/b.json"]);
});

test("each run has a fresh folder with a trace for each case, and only the newest are kept", async () => {
  const p = suiteProject(`agent: () => "out", cases: [{ name: "a" }]`);
  await Promise.all([p.run("check"), p.run("check"), p.run("check")]);
  const traces = () => p.list(".agentprdiff/runs").filter((file) => file.endsWith("/s/a.json"));
  expect(traces()).toEqual(Array(3).fill(expect.stringMatching(/^\d{8}T\d{6}Z/)));
  const newest = traces()[2];
  expect(p.json(`.agentprdiff/runs/${newest}`)).toMatchObject({ case_name: "a", output: "out" });
  await p.run("check --keep-runs 2");
  expect([traces().length, traces()[0]]).toEqual([2, newest]);
  expect(p.list(".agentprdiff/baselines")).toEqual([]);
});

test("masked values and credentials reach no file, while local assertions still see them", async () => {
  const key = "an-unprefixed-credential-0123";
  const p = suiteProject(
    `mask: env.MASK ? [{ field: "output", pattern: "\\\\d{16}", replacement: "$&" }] : [],
     ignore: ["tool_calls.arguments.request_id"],
     agent: (input, { trace }) => {
       console.log("card 4111111111111111, other card 5500000000000004, key", env.SHOP_API_KEY);
       trace.recordToolCall({ name: "pay", arguments: { card: 4111111111111111, request_id: Number(process.hrtime.bigint()) }, result: env.SHOP_API_KEY + " sk-ant-" + "a".repeat(30) });
       return "Charged 4111111111111111";
     },
     cases: [{ name: "a", input: "Use 4111111111111111", allowKnownFailures: true, expect: [t.notContains("4111111111111111")] }]`,
    { files: { ".env": `\uFEFFSHOP_API_KEY=${key}\r\n` } },
  );
  expect((await p.run("record --root .old")).stdout).toContain("<secret>");
  const masked = { env: { MASK: "1" } };
  const { code, report } = await p.report("check --root .old", masked);
  expect([code, report.cases[0].outcome, report.cases[0].delta.output_changed]).toEqual([0, "fail", false]);
  await p.run("record --root .old", masked);
  await p.run("record", masked);
  const shown = await p.run("check --html-out out/r.html --junit-out out/r.xml --markdown-out out/r.md", masked);
  const written = [".agentprdiff", "out", ".old/baselines"].flatMap((folder) =>
    p.list(folder).map((file) => p.read(`${folder}/${file}`)),
  );
  expect([...written, shown.all].join()).not.toMatch(new RegExp(`4111111111111111|5500000000000004|${key}|sk-ant-`));
  expect(p.json(baselineOf("a"))).toMatchObject({
    output: "Charged $&",
    tool_calls: [{ arguments: { request_id: expect.any(Number) } }],
  });
});

test("hooks run in order, once for a suite and once for each trial, and each trial has its own input", async () => {
  const p = suiteProject(
    `concurrency: 1, repeats: 2,
     beforeAll: () => note("beforeAll"), afterAll: async () => note("afterAll"),
     beforeEach: ({ caseName, trial }) => note("before " + caseName + trial), afterEach: () => note("after"),
     agent: async (input, { trial }) => { await new Promise((done) => setTimeout(done, 5)); note("run" + input.list.push(trial)); },
     cases: [{ name: "a", input: { list: [] } }]`,
    { before: `import { appendFileSync } from "node:fs"; const note = (text) => appendFileSync("order", text + ",");` },
  );
  await p.run("check");
  expect(p.read("order")).toBe("beforeAll,before a0,run1,after,before a1,run1,after,afterAll,");
});

test("eight cases run at once by default, and --concurrency changes that", async () => {
  const p = suiteProject(
    `async agent() {
       most = Math.max(most, ++now);
       do await new Promise((done) => setTimeout(done, 20)); while (most < Number(env.AWAITED));
       now--;
       return most;
     },
     cases: Array.from({ length: 20 }, (_, at) => ({ name: "c" + at }))`,
    { before: "let now = 0, most = 0;" },
  );
  const peak = async (args, AWAITED) => (await p.report(args, { env: { AWAITED } })).report.cases.at(-1).trace.output;
  expect([await peak("check", "8"), await peak("check --concurrency 3", "3")]).toEqual([8, 3]);
});

test("--bail starts nothing after a failure, and logs are shown only for the case that failed", async () => {
  const p = suiteProject(`concurrency: 1, expect: [t.contains("ok")],
    agent: (input) => { console.error("log of " + input); return input; },
    cases: [{ name: "a", input: "ok" }, { name: "b", input: "bad" }, { name: "c", input: "ok" }]`);
  const { code, outcomes, stdout, all } = await p.report("check --bail");
  expect({ code, outcomes }).toEqual({ code: 1, outcomes: { a: "new", b: "regression", c: "skipped" } });
  expect([stdout.includes("log of bad"), all.includes("log of ok")]).toEqual([true, false]);
});

test("an unchanged baseline isn't even touched", async () => {
  const p = suiteProject(SUPPORT);
  await p.run("record");
  const crlf = `\uFEFF${p.read(baselineOf("refund")).replaceAll("\n", "\r\n")}`;
  p.write({ [baselineOf("refund")]: crlf });
  const before = statSync(p.path(baselineOf("refund"))).mtimeMs;
  expect((await p.report("check")).outcomes).toEqual({ refund: "pass" });
  await p.run("record");
  expect([statSync(p.path(baselineOf("refund"))).mtimeMs, readFileSync(p.path(baselineOf("refund")), "utf8")]).toEqual([
    before,
    crlf,
  ]);
});
