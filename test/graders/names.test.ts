import { expect, test } from "vitest";
import { z } from "zod";
import * as g from "../../src/index.js";
import { isHarnessError } from "../../src/platform/errors.js";

test.each([
  [g.contains("refund"), "contains('refund')"],
  [g.contains("it's"), `contains("it's")`],
  [g.contains(`'a' "b"\n\u001b\u00a0é`), `contains('\\'a\\' "b"\\n\\x1b\\xa0é')`],
  [g.containsAny(["a", "b"]), "contains_any(['a', 'b'])"],
  [g.regexMatch(/\d+/), "regex_match('\\\\d+')"],
  [g.regexMatch("\\d+"), "regex_match('\\\\d+')"],
  [g.toolCalled("x"), "tool_called('x', min_times=1)"],
  [g.noToolCalled("x"), "no_tool_called('x')"],
  [g.toolSequence(["a"]), "tool_sequence(['a'], strict=False)"],
  [g.outputLengthLt(500), "output_length_lt(500)"],
  [g.latencyLtMs(500), "latency_lt_ms(500)"],
  [g.costLtUsd(0.02), "cost_lt_usd(0.02)"],
  [g.semantic("is polite"), "semantic('is polite')"],
  [g.sameOutput(), "same_output()"],
  [g.sameToolSequence(), "same_tool_sequence()"],
  [g.sameToolCalls({ only: ["book_*"], order: "any" }), "same_tool_calls(only=['book_*'], order='any')"],
  [g.costIncreaseLt(0.2), "cost_increase_lt(0.2)"],
  [g.tokensIncreaseLt(0.2), "tokens_increase_lt(0.2)"],
  [g.matchesSchema(z.string()), "matches_schema()"],
  [g.diffAdded("a.py", "def minus"), "diff_added('a.py', 'def minus')"],
  [g.warn(g.stepsLt(4)), "steps_lt(4)"],
])("a grader is named as the Python tool names it: %#", (grader, name) => {
  expect(grader.name).toBe(name);
});

test("graders that share a name and differ in their arguments have signatures that differ", () => {
  for (const [left, right] of [
    [g.contains("a"), g.contains("a", { caseSensitive: true })],
    [g.regexMatch(/a/), g.regexMatch(/a/i)],
    [g.toolCalled("a", { args: { id: 1 } }), g.toolCalled("a", { args: { id: 2 } })],
    [g.equals("x".repeat(100)), g.equals("y".repeat(100))],
  ]) {
    expect(left.name).toBe(right.name);
    expect(left.signature).not.toBe(right.signature);
  }
});

test.each([
  [() => g.contains(""), "contains() needs the text"],
  [() => g.contains("a", { case_sensitive: true }), "contains(): 'case_sensitive' is not an option"],
  [() => g.contains("a", "b"), "its options as { caseSensitive }"],
  [() => g.containsAny([]), "one or more texts"],
  [() => g.regexMatch("(?P<x>a)"), "JavaScript regular expression"],
  [() => g.equals(undefined), "a JSON value"],
  [() => g.matchesSchema({ type: "object" }), "Standard Schema"],
  [() => g.toolCalled("a", { minTimes: 2, maxTimes: 1 }), "maxTimes of 2 or more"],
  [() => g.toolCalled("a", { minTimes: 0 }), "a maxTimes beside minTimes: 0"],
  [() => g.toolSequence([]), "one or more tool names"],
  [() => g.costLtUsd(Number.NaN), "not NaN"],
  [() => g.latencyLtMs("500"), 'not "500"'],
  [() => g.costIncreaseLt(-1), "0 or more"],
  [() => g.sameToolCalls({ only: [] }), "one or more"],
  [() => g.sameToolCalls({ order: "loose" }), '"exact" or "any"'],
  [() => g.noLoops({ maxRepeats: 0 }), "1 or more"],
  [() => g.fileNotChanged("../x"), "inside the workspace"],
  [() => g.fileNotChanged("/etc/x"), "inside the workspace"],
  [() => g.commandPasses("  "), "a shell command"],
  [() => g.outputScore("good", { minScore: 7 }), "from 0 to 1"],
  [() => g.semantic("good", { judge: "fake" }), "keyword stand-in"],
  [() => g.semantic("good", { judge: { kind: "http" } }), "can't stand in for a model"],
  [() => g.openaiJudge({ baseUrl: "localhost:11434" }), "http or https URL"],
  [() => g.openaiJudge({ apiKey: "x" }), "'apiKey' is not an option"],
  [() => g.simulatedUser({ goal: "a", maxTurns: 0 }), "1 or more"],
  [() => g.warn("contains"), "a grader"],
])("a bad argument is refused as the grader is made: %#", (make, message) => {
  expect(make).toThrow(message);
  expect(make).toThrow(expect.toSatisfy(isHarnessError));
});
