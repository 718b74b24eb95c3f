import { expect, test } from "vitest";
import { buildTrace, toolCall } from "../../../src/core/trace.js";
import { caseLines, gradersOf } from "../../../src/features/import/starter-suite.js";
import { onlyToolsCalled, toolCalled, toolSequence } from "../../../src/graders/tools.js";
import { CHAT, chat, exported, says, span } from "../../support/otlp.js";
import { traceIn } from "../../support/read-traces.js";
import { at } from "../../support/trace-exports.js";

const [USER, DONE] = [
  { role: "user", content: "Q" },
  { role: "assistant", content: "Done." },
];
const asks = (...names) => ({
  role: "assistant",
  tool_calls: names.map((name, id) => ({ id: `c${id}`, function: { name, arguments: "{}" } })),
});
const observation = (type, name, from, to, parentObservationId = null) => ({
  ...{ id: name + from, traceId: "t", type, name, parentObservationId },
  ...{ startTime: at(from), endTime: at(to) },
});
const codeOf = (file) => caseLines({ trace: traceIn(file), adapter: undefined }).join("\n");

/** Tells, for each list of tools that an agent might call, whether the case's code passes it. */
function passes(code, ...runs) {
  const graders = { onlyToolsCalled, toolCalled, toolSequence };
  const [{ expect: assertions }] = new Function(...Object.keys(graders), `return [${code}]`)(...Object.values(graders));
  return runs.map((names) => {
    const tool_calls = names.map((name) => toolCall({ name }));
    const trace = buildTrace({ suite_name: "s", case_name: "c", tool_calls });
    return assertions.every((grader) => grader.grade(trace, { masked: trace }).status === "pass");
  });
}

test("a double refund fails once the starter is edited to expect one", () => {
  const code = codeOf([USER, asks("refund", "refund"), DONE]);
  const runs = [["refund", "refund"], ["refund"]];
  expect(passes(code, ...runs)).toEqual([true, false]);
  expect(passes(code.replace('"refund", "refund"', '"refund"'), ...runs)).toEqual([false, true]);
});

test.each([
  ["replies", [USER, asks("a"), asks("b"), DONE]],
  ["spans", [observation("TOOL", "a", 0, 10), observation("TOOL", "b", 10, 20)]],
  ["nested spans", [observation("TOOL", "a", 0, 30), observation("TOOL", "b", 10, 20, "a0")]],
])("calls that follow each other in %s keep their order, and allow no other", (_, file) => {
  expect(passes(codeOf(file), ["a", "b"], ["b", "a"], ["a", "b", "c"])).toEqual([true, false, false]);
});

test.each([
  ["one reply", [USER, asks("a", "b[0]"), DONE]],
  ["spans that overlap", [observation("TOOL", "a", 0, 20), observation("TOOL", "b[0]", 10, 30)]],
  [
    "agents that overlap",
    [
      ...[observation("AGENT", "x", 0, 90), observation("TOOL", "a", 10, 20, "x0")],
      ...[observation("AGENT", "y", 5, 90), observation("TOOL", "b[0]", 30, 40, "y5")],
    ],
  ],
])("parallel calls in %s pass in any order, but not with a call more or less", (_, file) => {
  const code = codeOf(file);
  expect(passes(code, ["a", "b[0]"], ["b[0]", "a"])).toEqual([true, true]);
  expect(passes(code, ["a"], ["a", "a", "b[0]"], ["a", "b[0]", "c"])).toEqual([false, false, false]);
});

test("a trace with no tool call is held to none", () => {
  expect(passes(codeOf([USER, DONE]), [], ["refund"])).toEqual([true, false]);
});

test("nothing is expected where the trace doesn't show whether tools were called", () => {
  expect(codeOf(exported(span(1, 0, CHAT)))).not.toContain("expect");
  const history = [says("user", "Hi"), says("assistant", "Hello"), says("user", "More")];
  const code = codeOf(exported(span(1, 0, chat(history, says("assistant", "Sure")))));
  expect(code).toMatch(/{ input: "Hi" },\s+{ input: "More", expect: \[toolSequence\(\[\], { strict: true }\)/);
});

test("the graders of every turn are imported", () => {
  const trace = traceIn([USER, asks("a", "b"), DONE, USER, DONE]);
  expect(gradersOf([{ trace, adapter: undefined }])).toEqual(["onlyToolsCalled", "toolCalled", "toolSequence"]);
});
