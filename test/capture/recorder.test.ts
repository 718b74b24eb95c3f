import { expect, test } from "vitest";
import { currentTrace, instrumentTools } from "../../src/capture/instrument.js";
import { TrialRecorder } from "../../src/capture/recorder.js";
import { requestedToolCall } from "../../src/core/tool-calls.js";

/** Plays a conversation as capture would see it: each entry is a model call's tool calls, with their results. */
function wire(recorder, rounds) {
  const messages = [{ role: "user", content: "Go" }];
  for (const round of [...rounds, []]) {
    const tool_calls = round.map(([id, name, args]) => ({ id, name, arguments: args }));
    Object.assign(recorder.startModelCall({ model: "m", input_messages: [...messages] }), { tool_calls });
    for (const [, name, args, result, ran] of round.toReversed()) {
      if (ran) Object.assign(recorder.startToolCall(name, args), { result, latency_ms: 7 });
    }
    messages.push(
      { role: "assistant", tool_calls },
      ...round.map(([id, , , content]) => ({ role: "tool", tool_call_id: id, content })),
    );
  }
  return recorder;
}

test("an id used twice gives each result to the nearest call before it", () => {
  const recorder = wire(new TrialRecorder(), [[["x", "find", { n: 1 }, "first"]], [["x", "find", { n: 2 }, "second"]]]);
  expect(recorder.toolCalls().map((call) => [call.arguments.n, call.result, call.llm_call])).toEqual([
    [1, "first", 0],
    [2, "second", 1],
  ]);
});

test("instrumented tools add timings, count once, and keep the order that the model asked for", () => {
  const recorder = wire(new TrialRecorder(), [
    [
      ["a", "find", { n: 1 }, "one", true],
      ["b", "find", { n: 2 }, "two", true],
    ],
  ]);
  recorder.recordToolCall({ name: "find", arguments: { n: 2 }, result: "two" });
  recorder.recordLlmCall({ model: "m" });
  recorder.startToolCall("audit", {});
  expect(recorder.llmCalls).toHaveLength(2);
  expect(recorder.toolCalls().map((call) => [call.name, call.result, call.latency_ms])).toEqual([
    ["find", "one", 7],
    ["find", "two", 7],
    ["audit", null, 0],
  ]);
});

test("empty arguments are {}, and broken ones are kept and marked", () => {
  expect(requestedToolCall("a", "f", "")).toEqual({ id: "a", name: "f", arguments: {} });
  expect(requestedToolCall("a", "f", '{"q"')).toEqual({
    id: "a",
    name: "f",
    arguments: '{"q"',
    invalid_arguments: true,
  });
});

test("a cost that is no number is refused, since it would pass or fail every budget", () => {
  expect(() => new TrialRecorder().recordLlmCall({ model: "m", cost_usd: Number.NaN })).toThrow(
    "cost_usd must be a number",
  );
});

test("outside a run, the trace is a no-op and instrumented tools just run", () => {
  expect(currentTrace().recordLlmCall({ model: "m" })).toBeUndefined();
  expect(instrumentTools({ add: (a, b) => a + b }, { replay: true }).add(1, 2)).toBe(3);
  expect(() => instrumentTools({ add: () => 0 }, { replay: ["ad"] })).toThrow("replay names 'ad'");
});
