import { expect, test } from "vitest";
import { comparableBoth } from "../../src/compare/behaviour.js";
import { metricsDelta } from "../../src/compare/delta.js";
import { diffTraces } from "../../src/compare/diff.js";
import { aBaseline, aTrace, aTrial, traceOfMessages } from "../support/runs.js";

/** Each turn is the names of its tool calls and then its reply. */
function conversation(turns, fields = {}) {
  const counts = { llm_calls: 0, tool_calls: 0 };
  const messages = turns.flatMap((steps, turn) => [
    { role: "user", content: `question ${turn}` },
    ...steps.slice(0, -1).flatMap((name) => [
      { role: "assistant", content: null, tool_calls: [{ id: name, name, arguments: {} }] },
      { role: "tool", tool_call_id: name, content: "ok" },
    ]),
    { role: "assistant", content: steps.at(-1) },
  ]);
  const ended = turns.map((steps, turn) => {
    counts.llm_calls += steps.length;
    counts.tool_calls += steps.length - 1;
    return { input: `question ${turn}`, output: steps.at(-1), ...counts };
  });
  return traceOfMessages(messages, { turns: ended, ...fields });
}

const diffOf = (before, after) => diffTraces(...comparableBoth(before, after, []));
const toolRows = ({ steps }) =>
  steps.filter(({ kind }) => kind === "tool").map(({ turn, name, status }) => `${turn + 1} ${name} ${status}`);

test("a call that one turn lost is missing from that turn, though the next makes the same", () => {
  const diff = diffOf(conversation([["a"], ["look", "b"], ["look", "c"]]), conversation([["a"], ["b"], ["look", "c"]]));
  expect(toolRows(diff)).toEqual(["2 look removed", "3 look same"]);
});

test("a step that a later turn lost follows those that an earlier turn gained", () => {
  const diff = diffOf(conversation([["a"], ["look", "b"]]), conversation([["pay", "other a"], ["other b"]]));
  expect(toolRows(diff)).toEqual(["1 pay added", "2 look removed"]);
  const turns = diff.steps.map(({ turn }) => turn);
  expect(turns).toEqual(turns.toSorted());
});

test("a call that only comes a turn later is the same call", () => {
  const diff = diffOf(conversation([["look", "a"], ["b"]]), conversation([["a"], ["look", "b"]]));
  expect(toolRows(diff)).toEqual(["2 look same"]);
});

test("a crash in the second turn is the difference, and the turns that it never reached are none", () => {
  const first = conversation([["a"]]);
  const turns = [...first.turns, { input: "question 1", output: null, llm_calls: 1, tool_calls: 0 }];
  const crashed = { ...first, turns, output: null, error: "TypeError: boom" };
  const diff = diffOf(conversation([["a"], ["look", "b"], ["c"]]), crashed);
  expect(diff).toMatchObject({ first_divergence: "fails with TypeError: boom", texts: [], output: undefined });
  expect(toolRows(diff)).toEqual(["2 look removed"]);
});

test("a crash before the first call removes no prompt and saves no money", () => {
  const trace = { ...aTrace(), llm_calls: [], tool_calls: [], total_cost_usd: 0, output: null, error: "Error: no" };
  expect(diffOf(aTrace(), trace).steps.flatMap(({ texts }) => texts)).toEqual([]);
  expect(metricsDelta(aBaseline(), aTrial({ trace }))).toMatchObject({ cost_usd: null, steps: null });
});
