import { expect, test } from "vitest";
import * as g from "../../src/index.js";
import { baseline, grade, statusOf } from "./grading.js";

const pay = ["pay", { amount: 5, to: { id: 7, name: "A" }, tags: ["x", "y"] }];
const bash = { name: "Bash", kind: "shell" };

test.each([
  [g.toolCalled("pay", { minTimes: 0, maxTimes: 0 }), ["pay"], "fail"],
  [g.toolCalled("pay", { maxTimes: 0 }), [], "pass"],
  [g.toolCalled("pay", { minTimes: 2 }), ["pay"], "fail"],
  [g.toolCalled("pay", { minTimes: 2, maxTimes: 2 }), ["pay", "look", "pay"], "pass"],
  [g.toolCalled("pay", { args: { to: { id: 7 } } }), [pay], "pass"],
  [g.toolCalled("pay", { args: { to: { id: "7" } } }), [pay], "fail"],
  [g.toolCalled("pay", { args: { tags: ["x"] } }), [pay], "fail"],
  [g.toolCalled("pay", { args: { note: null } }), [pay], "fail"],
  [g.toolCalled("pay", { args: (args) => args.amount < 5 }), [pay], "fail"],
  [
    g.toolCalled("pay", { args: (args) => args.to.id === 7 }),
    [{ name: "pay", arguments: '{"t', invalid_arguments: true }, pay],
    "pass",
  ],
  [g.toolCalled("shell"), [bash], "pass"],
  [g.noToolCalled("shell"), [bash], "fail"],
  [g.noToolCalled("pay"), ["payment"], "pass"],
  [g.toolSequence(["a", "c"]), ["a", "b", "c"], "pass"],
  [g.toolSequence(["a", "a"]), ["a"], "fail"],
  [g.toolSequence(["c", "a"]), ["a", "b", "c"], "fail"],
  [g.toolSequence(["a", "shell"], { strict: true }), ["a", bash], "pass"],
  [g.toolSequence(["a"], { strict: true }), ["a", "b"], "fail"],
  [g.toolSequence([], { strict: true }), ["a"], "fail"],
  [g.onlyToolsCalled(["get_*", "shell"]), ["get_user", bash], "pass"],
  [g.onlyToolsCalled(["get_*"]), ["get_user", "delete_user"], "fail"],
  [g.noToolErrors(), ["a"], "pass"],
  [g.noToolErrors(), [{ name: "a", error: "Error: no" }], "fail"],
  [g.noToolErrors(), [{ name: "a", arguments: "{", invalid_arguments: true }], "fail"],
  [g.noLoops({ maxRepeats: 2 }), ["a", "b", "a", "b"], "pass"],
  [g.noLoops({ maxRepeats: 2 }), ["a", "b", "a", "b", "a"], "fail"],
  [
    g.noLoops({ maxRepeats: 1 }),
    [
      ["a", { page: 1 }],
      ["a", { page: 2 }],
    ],
    "pass",
  ],
])("tool graders read the calls: %#", async (grader, tools, status) => {
  expect(await statusOf(grader, { tools })).toBe(status);
});

test("a miss on arguments shows those that were given", async () => {
  const { reason } = await grade(g.toolCalled("pay", { args: { amount: 5 } }), { tools: [["pay", { amount: 500 }]] });
  expect(reason).toContain('wanted {"amount":5}, got {"amount":500}');
});

test("an async predicate, whose promise would match anything, is refused", async () => {
  await expect(grade(g.toolCalled("pay", { args: async () => false }), { tools: [pay] })).rejects.toThrow("async");
});

test("an ignored argument hides no loop, and a masked one makes none", async () => {
  const tools = [
    ["get", { id: "A-1001" }],
    ["get", { id: "A-1002" }],
  ];
  const grader = g.noLoops({ maxRepeats: 1 });
  expect(await statusOf(grader, { tools }, { ignore: ["tool_calls.arguments.id"] })).toBe("fail");
  expect(await statusOf(grader, { tools }, { masks: [{ field: "tool_calls.arguments.id" }] })).toBe("pass");
});

const TEAM = [
  { name: "search", agent: "trip/flights" },
  { name: "pay", agent: "billing", error: "Error: declined" },
];

test.each([
  [g.toolCalled("search", { agent: "flights" }), "pass"],
  [g.toolCalled("search", { agent: "trip" }), "pass"],
  [g.toolCalled("search", { agent: "billing" }), "fail"],
  [g.toolCalled("search", { agent: "flight" }), "fail"],
  [g.noToolCalled("pay", { agent: "flights" }), "pass"],
  [g.noToolCalled("pay", { agent: "billing" }), "fail"],
  [g.onlyToolsCalled(["search"], { agent: "trip/flights" }), "pass"],
  [g.toolSequence(["pay"], { agent: "billing", strict: true }), "pass"],
  [g.noToolErrors({ agent: "flights" }), "pass"],
  [g.noToolErrors({ agent: "billing" }), "fail"],
  [g.noToolCalled("pay", { agent: "biling" }), "error"],
  [g.toolCalled("pay", { agent: "biling", maxTimes: 0 }), "error"],
  [g.noLoops({ agent: "biling" }), "error"],
  [g.sameToolCalls({ agent: "biling" }), "error"],
])("a grader sees one agent's calls, and never passes on an agent that is not there (%#)", async (grader, status) => {
  expect(await statusOf(grader, { tools: TEAM })).toBe(status);
});

test("one agent's calls are compared with its recorded ones, which a baseline without agents lacks", async () => {
  const recorded = { baseline: baseline({ tools: [TEAM[0], { name: "refund", agent: "billing" }] }) };
  expect(await statusOf(g.sameToolCalls({ agent: "flights" }), { tools: TEAM }, recorded)).toBe("pass");
  expect(await statusOf(g.sameToolCalls({ agent: "billing" }), { tools: TEAM }, recorded)).toBe("fail");
  const older = { baseline: baseline({ tools: ["search", "pay"] }) };
  expect(await statusOf(g.sameToolCalls(), { tools: TEAM }, older)).toBe("pass");
  expect(await statusOf(g.sameToolCalls({ agent: "billing" }), { tools: TEAM }, older)).toBe("not_measured");
});
