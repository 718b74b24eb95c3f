import fc from "fast-check";
import { expect, test } from "vitest";
import { renderHtml } from "../../../src/report/html/index.js";
import { failing, verdictOf, viewOf, WRONG_AMOUNT } from "../../support/report-runs.js";
import { aBaseline, aCase, aTrace, aTrial } from "../../support/runs.js";

const dataOf = (html) => JSON.parse(/id="data">(.*)<\/script>/.exec(html)[1]);
const comparing = (before, after, fields) =>
  verdictOf([
    aCase("refund", {
      baseline: aBaseline({ trace: aTrace(before) }),
      trials: [aTrial({ trace: aTrace(after) })],
      ...fields,
    }),
  ]);
const pages = (count) => Array.from({ length: count }, (_, at) => ["read", { page: at }, `${at} `.repeat(200)]);

function rowsOf(verdict) {
  const [{ baseline, trials }] = dataOf(renderHtml(viewOf(verdict))).cases;
  return trials[0].rows.map((row) => {
    const step = trials[0].steps[row.after] ?? baseline[row.before];
    return [step.kind, step.kind !== "model" && step.name, row.status !== "same" && row.status]
      .filter(Boolean)
      .join(" ");
  });
}

test("the page grows with the conversation, not with its square", () => {
  const [none, short, long] = [0, 50, 200].map(
    (count) => renderHtml(viewOf(comparing({ tools: pages(count) }, { tools: pages(count) }))).length,
  );
  expect((long - none) / (short - none)).toBeLessThan(5);
});

test("a prompt names the earlier messages and the reply that it repeats", () => {
  const { texts } = dataOf(renderHtml(viewOf(comparing({}, {}))));
  expect(texts.filter((text) => text.startsWith("… "))).toEqual([
    "… 2 messages as in call 1",
    "… the reply of call 1",
    "… 4 messages as in call 2",
    "… the reply of call 2",
  ]);
});

test("every step of both traces has one row, in the new trace's order, whatever is ignored", () => {
  const tools = fc.array(fc.tuple(fc.constantFrom("a", "b", "c"), fc.record({ n: fc.nat(2) }), fc.constant("ok")), {
    maxLength: 6,
  });
  const ignore = fc.subarray(["tool_calls.0", "tool_calls", "llm_calls", "output"], { maxLength: 2 });
  const holds = (before, after, ignored) => {
    const [{ baseline, trials }] = dataOf(
      renderHtml(viewOf(comparing({ tools: before }, { tools: after }, { ignore: ignored }))),
    ).cases;
    const places = (side) => trials[0].rows.flatMap((row) => row[side] ?? []);
    expect(places("after")).toEqual([...trials[0].steps.keys()]);
    expect(places("before").toSorted((a, b) => a - b)).toEqual([...baseline.keys()]);
    expect(trials[0].rows.at(0)).toMatchObject({ before: 0, after: 0 });
    expect(trials[0].steps[trials[0].rows.at(-1).after].kind).toBe("output");
  };
  fc.assert(fc.property(tools, tools, ignore, holds), { seed: 1, numRuns: 50 });
});

test("a change lands on its own call when an earlier one is ignored", () => {
  const rows = rowsOf(comparing({}, WRONG_AMOUNT, { ignore: ["tool_calls.0"] }));
  expect(rows.filter((row) => row.startsWith("tool"))).toEqual(["tool lookup_order", "tool refund changed"]);
});

test("a conversation's turns stand between the calls that they divide", () => {
  const talk = (answer) => ({
    turns: [
      { input: "Refund order 1234", output: answer, llm_calls: 1, tool_calls: 1 },
      { input: "Yes", output: "I have refunded $79.99 to your card.", llm_calls: 3, tool_calls: 2 },
    ],
  });
  expect(rowsOf(comparing(talk("Are you sure?"), talk("Really?")))).toEqual([
    ...["input", "model", "tool lookup_order", "output turn 1 changed", "input turn 2"],
    ...["model", "tool refund", "model", "output"],
  ]);
});

test("a step that the second turn lost stands in the second turn", () => {
  const talk = (tools) => ({
    tools,
    turns: [
      { input: "Refund order 1234", output: "Sure?", llm_calls: 1, tool_calls: 1 },
      { input: "Yes", output: "Done.", llm_calls: tools.length + 1, tool_calls: tools.length },
    ],
  });
  const [first, second] = ["first", "second"].map((name) => [name, {}, "ok"]);
  expect(rowsOf(comparing(talk([first, second]), talk([first])))).toEqual([
    ...["input", "model", "tool first", "output turn 1", "input turn 2"],
    ...["model removed", "tool second removed", "model", "output"],
  ]);
});

test("a crash shows the steps that it never reached, and blames no prompt", () => {
  const thrown = { error: "TypeError: no order", output: null, llm_calls: [], tool_calls: [] };
  const [{ gist, trials }] = dataOf(renderHtml(viewOf(comparing({}, thrown)))).cases;
  expect(gist).toContain("TypeError: no order");
  expect(trials[0].rows.filter(({ status }) => status !== "same")).toEqual([]);
  expect([trials[0].divergence, trials[0].metrics[0].change]).toEqual([undefined, ""]);
});

test("a write is not said to fail the check where an assertion does", () => {
  const { groups } = dataOf(renderHtml(viewOf(verdictOf([aCase("a", { trials: [failing("no", WRONG_AMOUNT)] })]))));
  expect(groups.map(({ kind, members }) => [kind, members[0].standing])).toEqual([
    ["failure", undefined],
    ["action", undefined],
  ]);
});

test("a group's command accepts its cases alone, and is left out if it would take another group's change along", () => {
  const acting = (name, tools) => aCase(name, { trials: [aTrial({ trace: aTrace({ tools }) })] });
  const commandsOf = (...cases) =>
    dataOf(renderHtml(viewOf(verdictOf([aCase("steady"), ...cases])))).groups.map(({ command }) => command?.command);
  const [a, b] = ["a", "b"].map((name) => acting(name, WRONG_AMOUNT.tools));
  expect(commandsOf(a, b)).toEqual([expect.stringMatching(/agentprdiff accept --case billing\/a --case billing\/b$/)]);
  const more = acting("b", [["notify", {}, "sent"], ...WRONG_AMOUNT.tools]);
  expect(commandsOf(a, more).filter((command) => command?.includes("billing/b"))).toEqual([]);
});
