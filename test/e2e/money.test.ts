import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { startScriptedModel } from "../support/scripted-model.js";
import { baselineOf, suiteProject } from "../support/suites.js";

const PRICED = `agent: (_, { trace }) => {
    appendFileSync("ran", "x");
    trace.recordLlmCall({ model: "m", prompt_tokens: Number(env.TOKENS ?? 100), completion_tokens: 0, cost_usd: env.UNPRICED ? undefined : 1, latency_ms: 10 });
  },
  cases: ["a", "b", "c", "d", "e"].map((name) => ({ name }))`;
const counting = { before: 'import { appendFileSync } from "node:fs";' };

/** An agent that asks the scripted model \`input\` times, and swallows its errors. */
const asking = (cases, more = "") => `${more}
  agent: async (times = 1) => {
    for (let call = 0; call < times; call++) {
      const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: "Question " + call }] });
      const response = await fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body });
      await response.text();
    }
    return "done";
  },
  cases: ${JSON.stringify(cases)}`;

test("--budget and --max-runs stop cleanly with exit 2, and --resume pays only for the rest", async () => {
  const p = suiteProject(PRICED, counting);
  const cut = await p.run("record --budget 2.5");
  expect([cut.code, p.read("ran"), p.list(".agentprdiff/baselines")]).toEqual([2, "xx", ["s/a.json", "s/b.json"]]);
  expect(cut.stdout).toContain("--budget");
  expect((await p.run("record --resume --max-runs 1")).code).toBe(2);
  expect([(await p.run("record --resume")).code, p.read("ran")]).toEqual([0, "xxxxx"]);
  expect((await p.run("check --budget 5 --max-runs 5")).code).toBe(0);

  rmSync(p.path("ran"));
  const { stdout } = await p.run("check --dry-run -n 2");
  expect([p.exists("ran"), stdout]).toEqual([false, expect.stringContaining("10 trials of 5 cases: about $10.00")]);
});

test("a budget is never kept in silence for a model with no price", async () => {
  const p = suiteProject(PRICED, counting);
  const { code, stdout } = await p.run("check --budget 100", { env: { UNPRICED: "1" } });
  expect([code, p.read("ran"), stdout]).toEqual([2, "x", expect.stringContaining("registerPrices")]);
});

test("--run-budget ends a runaway trial before its next call, and the others go on", async () => {
  const model = await startScriptedModel(() => ({ text: "Again", usage: { prompt: 1_000_000, completion: 0 } }));
  const before = "t.registerPrices({ m: { inputPerMillion: 1, outputPerMillion: 1 } });";
  const p = suiteProject(
    asking([
      { name: "runaway", input: 50 },
      { name: "modest", input: 1 },
    ]),
    { before, env: model.env },
  );
  const { code, outcomes, stdout } = await p.report("check --run-budget 2.5");
  expect([code, outcomes, model.requests.length]).toEqual([2, { runaway: "error", modest: "new" }, 4]);
  expect(stdout).toContain("over the --run-budget");
});

test("a 429 holds back every case for its Retry-After, and the wait is no timeout, latency or step", async () => {
  const arrivals = [];
  const model = await startScriptedModel(({ index }) => {
    arrivals.push(performance.now());
    return index === 0 ? { status: 429, headers: { "retry-after": "4" } } : { text: "Hi" };
  });
  const p = suiteProject(asking([{ name: "a" }, { name: "b" }], "timeoutMs: 3900,"), { env: model.env });
  // The rate limit spaces the cases, so that the second is still waiting when the first is refused.
  const { code, report } = await p.report("check --rpm 40");
  expect([code, report.cases.map(({ trace }) => [trace.llm_calls.length, trace.error])]).toEqual([
    0,
    Array(2).fill([1, null]),
  ]);
  expect(arrivals[1] - arrivals[0]).toBeGreaterThanOrEqual(4000);
  expect(arrivals[2] - arrivals[1]).toBeGreaterThan(750);
});

test("a trial lost to the provider runs again, twice at most, and is never scored or recorded", async () => {
  let failures = 2;
  const model = await startScriptedModel(() => (failures-- > 0 ? { status: 503 } : { text: "Hi" }));
  const p = suiteProject(asking([{ name: "a" }]), { env: model.env });
  const recovered = await p.report("record");
  expect([recovered.code, recovered.report.cases[0].trials.length, model.requests.length]).toEqual([0, 1, 3]);
  const good = p.read(baselineOf("a"));
  failures = 99;
  const lost = await p.report("record --force");
  expect([lost.code, lost.outcomes.a, model.requests.length, p.read(baselineOf("a"))]).toEqual([2, "error", 6, good]);
});

test("--baseline flags metrics over 10% worse than an export, and never changes the exit code", async () => {
  const p = suiteProject(PRICED, counting);
  await p.run("check --case a --summary-export metrics.json");
  expect(p.json("metrics.json").cases).toEqual([
    {
      suite_name: "s",
      case_name: "a",
      trials: 1,
      success_rate: 1,
      tokens: 100,
      steps: 1,
      duration_ms: 10,
      cost_usd: 1,
    },
  ]);
  const [alike, worse, absent] = await Promise.all([
    p.run("check --baseline metrics.json", { env: { TOKENS: "110" } }),
    p.run("check --baseline metrics.json", { env: { TOKENS: "111" } }),
    p.run("check --baseline absent.json"),
  ]);
  expect(alike).toMatchObject({ code: 0, stdout: expect.stringContaining("No metric is over 10% worse") });
  expect(worse).toMatchObject({ code: 0, stdout: expect.stringContaining("s/a: tokens 100 → 111 (+11%)") });
  expect(absent).toMatchObject({ code: 0, stderr: expect.stringContaining("there is no file absent.json") });
});

test("a replay runs once and enters no count, and record renews a recording that no longer replays", async () => {
  const model = await startScriptedModel(({ index, messages }) => ({
    text: `Wording ${index}`,
    toolCalls: messages.length === 1 ? [{ name: "search", arguments: { query: `try ${index}` } }] : [],
  }));
  const p = suiteProject(
    `repeats: 3, cases: [{ name: "a" }], agent: async () => {
      const messages = [{ role: "user", content: "Find it" }];
      for (;;) {
        const response = await fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: JSON.stringify({ model: "m", messages }) });
        const { message } = (await response.json()).choices[0];
        if (!message.tool_calls?.length) return message.content;
        const [call] = message.tool_calls;
        messages.push(message, { role: "tool", tool_call_id: call.id, content: (env.FORMAT ?? "Found ") + call.function.arguments });
      }
    }`,
    { env: model.env },
  );
  await p.run("record");
  p.commit();
  await p.run("record");
  await p.run("record --replay-or-live");
  expect([p.status(), model.requests.length]).toEqual(["", 12]);
  const replayed = await p.report("check --replay -n 5");
  expect([replayed.outcomes.a, replayed.report.cases[0].trials.length, model.requests.length]).toEqual(["pass", 1, 12]);

  const env = { FORMAT: "Result: " };
  expect((await p.run("check --replay", { env })).code).toBe(1);
  await p.run("record", { env });
  expect([(await p.run("check --replay", { env })).code, p.json(baselineOf("a")).noise.trials]).toEqual([0, 3]);
});
