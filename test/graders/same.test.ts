import fc from "fast-check";
import { expect, test } from "vitest";
import * as g from "../../src/index.js";
import { fingerprint, jsonEqual, toJsonValue } from "../../src/platform/json.js";
import { baseline, grade, statusOf } from "./grading.js";

const against = (fields, more) => ({ baseline: baseline(fields, more) });

test("a changed line end is shown", async () => {
  const verdict = await grade(g.sameOutput(), { output: "x\ry" }, against({ output: "x\ny" }));
  expect(verdict).toEqual({ status: "fail", reason: "output: 'x\\ny' → 'x\\ry'" });
});

test("a difference deep in a long text is shown with its line", async () => {
  const lines = "same\n".repeat(20_000);
  const { reason } = await grade(g.sameOutput(), { output: `${lines}new` }, against({ output: `${lines}old` }));
  expect(reason).toMatch(/^output, line 20001: '….*old' → '….*new'$/);
});

test("sameOutput passes for equal values alone, and always has a reason", async () => {
  const value = fc.jsonValue({ maxDepth: 3 }).map((given) => toJsonValue(given));
  const property = fc.asyncProperty(value, value, async (before, after) => {
    const { status, reason } = await grade(g.sameOutput(), { output: after }, against({ output: before }));
    expect(status).toBe(jsonEqual(before, after) ? "pass" : "fail");
    expect(reason).toMatch(/^output/);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("ignored paths and masked values are not compared", async () => {
  const fields = (id) => ({ output: { id, ok: true }, tools: [["pay", { request_id: id, amount: 5 }]] });
  const ignore = ["output.id", "tool_calls.arguments.request_id"];
  const masks = [{ field: "output.id" }];
  for (const grader of [g.sameOutput(), g.sameToolCalls()]) {
    expect(await statusOf(grader, fields("req-2"), against(fields("req-1")))).toBe("fail");
    expect(await statusOf(grader, fields("req-2"), { ...against(fields("req-1")), ignore })).toBe("pass");
    expect(await statusOf(grader, fields("req-2"), { ...against(fields("<masked>")), masks })).toBe("pass");
  }
});

test.each([
  [g.sameToolCalls(), [["refund", { amount: 79.99 }]], [["refund", { amount: 7999 }]], "refund.amount: 79.99 → 7999"],
  [g.sameToolSequence(), ["a", "b"], ["a", "c"], "removed b, added c"],
  [g.sameToolSequence(), ["a", "b"], ["b", "a"], "order changed: tool call 1 was a, now b"],
  [g.sameToolSequence({ order: "any" }), ["a", "b"], ["b", "a", "a"], "added a"],
  [g.sameToolCalls({ only: ["book_*"] }), ["look"], ["find", ["book_x", { n: 1 }]], 'added book_x({"n":1})'],
  [g.sameToolSequence({ only: ["shell"] }), [{ name: "Bash", kind: "shell" }], ["Read"], "removed Bash"],
])("a change of tools is named: %#", async (grader, before, after, reason) => {
  expect(await grade(grader, { tools: after }, against({ tools: before }))).toEqual({ status: "fail", reason });
});

test("only and order loosen the comparison", async () => {
  const before = against({ tools: ["search", ["book_a", { n: 1 }], ["cancel_b", { n: 2 }]] });
  const tools = [["cancel_b", { n: 2 }], "think", ["book_a", { n: 1 }]];
  const only = ["book_*", "cancel_*"];
  expect(await statusOf(g.sameToolCalls({ only, order: "any" }), { tools }, before)).toBe("pass");
  expect(await statusOf(g.sameToolCalls({ only }), { tools }, before)).toBe("fail");
  expect(await statusOf(g.sameToolCalls({ order: "any" }), { tools }, before)).toBe("fail");
});

test("any recorded trial that passed is accepted, and none that failed", async () => {
  const paths = [
    { tools: ["find", "pay"], passed: 1, trials: 1, arguments: [`${fingerprint({})} ${fingerprint({ n: 2 })}`] },
    { tools: ["wipe"], passed: 0, trials: 1, arguments: [] },
  ];
  const noisy = against({ output: "a", tools: [["pay", { n: 1 }]] }, { noise: { paths, outputs: [fingerprint("b")] } });
  expect(await statusOf(g.sameOutput(), { output: "b" }, noisy)).toBe("pass");
  expect(await statusOf(g.sameOutput(), { output: "c" }, noisy)).toBe("fail");
  expect(await statusOf(g.sameToolSequence(), { tools: ["find", "pay"] }, noisy)).toBe("pass");
  expect(await statusOf(g.sameToolSequence(), { tools: ["wipe"] }, noisy)).toBe("fail");
  expect(await statusOf(g.sameToolCalls(), { tools: ["find", ["pay", { n: 2 }]] }, noisy)).toBe("pass");
  expect(await statusOf(g.sameToolCalls(), { tools: ["find", ["pay", { n: 3 }]] }, noisy)).toBe("fail");
  expect(await statusOf(g.sameToolCalls({ only: ["pay"] }), { tools: [["pay", { n: 2 }]] }, noisy)).toBe("pass");
});

test("what an imported baseline's format left out is not measured, and what it has is compared", async () => {
  const imported = (fields) => against({ calls: [{}], ...fields }, { imported_from: "otlp" });
  const now = { output: "Done", tools: [["pay", { n: 1 }]] };
  for (const grader of [g.sameOutput(), g.noWorseThanBaseline("Kind?"), g.sameToolSequence(), g.sameToolCalls()]) {
    expect(await statusOf(grader, now, imported({})), grader.name).toBe("not_measured");
  }
  expect(await statusOf(g.sameOutput(), now, against({ output: null }))).toBe("fail");
  expect(await statusOf(g.sameOutput(), now, imported({ output: "Other" }))).toBe("fail");
  expect(await statusOf(g.sameToolSequence(), now, imported({ tools: ["pay"] }))).toBe("pass");
  expect(await statusOf(g.sameToolCalls(), now, imported({ tools: ["pay"] }))).toBe("not_measured");
  expect(await statusOf(g.sameToolCalls(), now, imported({ tools: ["wipe"] }))).toBe("fail");
  expect(await statusOf(g.sameToolCalls(), now, imported({ tools: [["pay", { n: 2 }]] }))).toBe("fail");
});
