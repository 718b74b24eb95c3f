import { expect, test } from "vitest";
import { z } from "zod";
import * as g from "../../src/index.js";
import { baseline, grade, statusOf, trace } from "./grading.js";

test.each([
  [g.contains("REFUND"), "a refund", "pass"],
  [g.contains("REFUND", { caseSensitive: true }), "a refund", "fail"],
  [g.contains("strasse"), "Straße", "pass"],
  [g.contains("café"), "cafe\u0301", "pass"],
  [g.contains('"ok":true'), { ok: true }, "pass"],
  [g.containsAny(["x", "fund"]), "a refund", "pass"],
  [g.containsAny(["x", "y"]), "a refund", "fail"],
  [g.notContains("Sorry"), "so sorry", "fail"],
  [g.notContains("sorry"), "done", "pass"],
  [g.regexMatch(/\d{4}/), "order 123", "fail"],
  [g.outputLengthLt(3), "😀😀", "pass"],
  [g.outputLengthLt(2), "😀😀", "fail"],
  [g.equals({ a: 1, b: [2] }), { b: [2], a: 1 }, "pass"],
  [g.equals({ a: 1 }), '{ "a": 1 }', "pass"],
  [g.equals(1), "1", "fail"],
  [g.equals(null), null, "pass"],
])("text graders read the output: %#", async (grader, output, status) => {
  expect(await statusOf(grader, { output })).toBe(status);
});

test("a regular expression with the g or y flag keeps no state between trials", async () => {
  const grader = g.regexMatch(/b/gy);
  expect([await statusOf(grader, { output: "ab" }), await statusOf(grader, { output: "ab" })]).toEqual([
    "pass",
    "pass",
  ]);
});

test("equals says where the output differs", async () => {
  const { reason } = await grade(g.equals({ items: [{ price: 79.99 }] }), { output: { items: [{ price: 7999 }] } });
  expect(reason).toContain("output.items[0].price: 79.99 → 7999");
});

test("a test for a leak sees the raw output, and no reason holds even a part of a masked value", async () => {
  const card = "4111222233334444";
  const masks = [{ field: "output", pattern: "\\d{16}" }];
  const output = `${"x".repeat(110)} ${card}`;
  for (const grader of [g.notContains(card), g.contains("refund"), g.regexMatch(/refund/), g.equals(`${output}!`)]) {
    const { status, reason } = await grade(grader, { output }, { masks });
    expect(status).toBe("fail");
    expect(reason).not.toMatch(/4111|4444/);
  }
});

test("a schema takes a value, or JSON text where it wants no string, and may be async", async () => {
  const order = z.object({ id: z.number().refine(async (id) => id > 0, "must be positive") });
  expect(await statusOf(g.matchesSchema(order), { output: { id: 1 } })).toBe("pass");
  expect(await statusOf(g.matchesSchema(order), { output: '{"id":1}' })).toBe("pass");
  expect(await statusOf(g.matchesSchema(order), { output: "no" })).toBe("fail");
  expect(await statusOf(g.matchesSchema(z.string()), { output: "12" })).toBe("pass");
  expect((await grade(g.matchesSchema(order), { output: '{"id":0}' })).reason).toBe("output.id: must be positive");
});

test("a custom grader returns a boolean or a verdict, and anything else is an error", async () => {
  expect(await statusOf(() => true, {})).toBe("pass");
  expect(await grade(async () => ({ passed: false, reason: "curt", score: 0.2 }), {})).toEqual({
    status: "fail",
    reason: "curt",
    score: 0.2,
  });
  for (const result of [undefined, null, 1, "yes", [], { passed: "false" }, { passed: true, score: Number.NaN }]) {
    expect(await statusOf(() => result, {})).toBe("error");
  }
  expect((await grade(g.sameOutput, {}).catch(String)).reason).toContain("call it");
});

test("a custom grader changes neither the trace nor the baseline for others", async () => {
  const [now, recorded] = [trace({ tools: ["b", "a"] }), baseline({ tools: ["b"] })];
  const emptying = (seen, context) =>
    seen.tool_calls.splice(0).length + context.baseline.tool_calls.splice(0).length === 3;
  expect(await statusOf(emptying, now, { baseline: recorded })).toBe("pass");
  expect([now.tool_calls.length, recorded.trace.tool_calls.length]).toEqual([2, 1]);
});

test("warn keeps a grader's verdict and traits, and marks it", async () => {
  expect(g.warn(g.sameOutput())).toMatchObject({ warning: true, relative: true });
  expect(
    await statusOf(
      g.warn(() => false),
      {},
    ),
  ).toBe("fail");
});
