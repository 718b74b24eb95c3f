import { expect, test } from "vitest";
import * as g from "../../src/index.js";
import { baseline, grade, statusOf } from "./grading.js";

const costing = (cost_usd) => ({ calls: [{ cost_usd, prompt_tokens: 8, completion_tokens: 2 }] });
const python = (fields) => ({ baseline: baseline(fields, { format_version: null }) });

test("a budget is met only by strictly less", async () => {
  const fields = { ...costing(0.02), tools: ["a"], total_latency_ms: 500 };
  for (const [make, figure] of [
    [g.costLtUsd, 0.02],
    [g.tokensLt, 10],
    [g.latencyLtMs, 500],
    [g.stepsLt, 2],
  ]) {
    expect([await statusOf(make(figure), fields), await statusOf(make(figure * 1.01), fields)]).toEqual([
      "fail",
      "pass",
    ]);
  }
});

test.each([
  [g.costLtUsd(1), costing(null), 'registerPrices({ "m":'],
  [g.costLtUsd(1), { calls: [{}] }, "include_usage"],
  [g.tokensLt(1), { calls: [{}] }, "include_usage"],
])("a figure that is unknown is an error that says how to get it: %#", async (grader, fields, advice) => {
  const verdict = await grade(grader, fields, { baseline: baseline(costing(1)) });
  expect(verdict).toEqual({ status: "error", reason: expect.stringContaining(advice) });
});

test("latency is not measured under replay", async () => {
  for (const grader of [g.latencyLtMs(1), g.latencyIncreaseLt(0)]) {
    expect(await statusOf(grader, { total_latency_ms: 9 }, { replayed: true, baseline: baseline({}) })).toBe(
      "not_measured",
    );
  }
});

test.each([
  [0, 0, "pass", "cost $0.00 → $0.00"],
  [0, 0.01, "fail", "cost $0.00 → $0.01; from 0, any growth fails"],
  [0.1, 0.12, "fail", "cost $0.10 → $0.12 (+20%, limit +20%)"],
  [0.1, 0.119, "pass", "cost $0.10 → $0.119 (+19%, limit +20%)"],
  [0.1, 0.01, "pass", "cost $0.10 → $0.01"],
])("costIncreaseLt(0.2) from %s to %s is a %s", async (before, after, status, reason) => {
  expect(await grade(g.costIncreaseLt(0.2), costing(after), { baseline: baseline(costing(before)) })).toEqual({
    status,
    reason,
  });
});

test("a relative grader is not measured with no baseline", async () => {
  const graders = [
    g.costIncreaseLt(0),
    g.latencyIncreaseLt(0),
    g.sameOutput(),
    g.sameToolCalls(),
    g.noWorseThanBaseline("x"),
  ];
  for (const grader of graders) expect([grader.relative, await statusOf(grader, {})]).toEqual([true, "not_measured"]);
});

test("a baseline of unknown cost is an error", async () => {
  expect(await statusOf(g.costIncreaseLt(1), costing(1), { baseline: baseline(costing(null)) })).toBe("error");
});

test("growth counts from the highest recorded trial", async () => {
  const recorded = baseline({ tools: ["a"] }, { noise: { spread: { steps: { min: 1, mean: 2, max: 3 } } } });
  expect(await statusOf(g.stepsIncreaseLt(0), { tools: ["a", "a", "a"] }, { baseline: recorded })).toBe("pass");
  expect(await statusOf(g.stepsIncreaseLt(0.2), { tools: ["a", "a", "a", "a"] }, { baseline: recorded })).toBe("fail");
});

test("what the Python tool did not record is not measured", async () => {
  const streamed = { calls: [{ prompt_tokens: 0, completion_tokens: 0, cost_usd: 0 }] };
  for (const grader of [g.costIncreaseLt(0), g.tokensIncreaseLt(0)]) {
    expect(await statusOf(grader, costing(1), python(streamed))).toBe("not_measured");
    expect(await statusOf(grader, costing(1), python({}))).toBe("not_measured");
  }
  expect(await statusOf(g.stepsIncreaseLt(0), costing(1), python({}))).toBe("not_measured");
  expect(await statusOf(g.costIncreaseLt(0), costing(2), python(costing(1)))).toBe("fail");
});

test("against the Python tool, latency is compared as sums, or as wall time where it timed no call", async () => {
  const now = (latency_ms) => ({ calls: [{ latency_ms }], total_latency_ms: 900 });
  const summed = python({ calls: [{ latency_ms: 100 }] });
  expect(await statusOf(g.latencyIncreaseLt(0.2), now(110), summed)).toBe("pass");
  expect(await statusOf(g.latencyIncreaseLt(0.2), now(130), summed)).toBe("fail");
  expect(await statusOf(g.latencyIncreaseLt(0.2), now(110), python({ total_latency_ms: 850 }))).toBe("pass");
  expect(await statusOf(g.latencyIncreaseLt(0.2), now(110), python({ total_latency_ms: 500 }))).toBe("fail");
});
