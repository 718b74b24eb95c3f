import fc from "fast-check";
import { expect, test } from "vitest";
import { comparable } from "../../src/compare/behaviour.js";
import { buildTrace, llmCall, toolCall } from "../../src/core/trace.js";
import { checkMask, maskTrace } from "../../src/redact/masks.js";
import { credentialsIn } from "../../src/redact/secrets.js";
import { encodeBaseline, parseBaseline } from "../../src/store/baseline-format.js";

function traceWith(value, output = `Done: ${value}.`) {
  const asked = { id: "c1", name: "close", arguments: { id: value, keep: "me" } };
  const result = JSON.stringify({ closed: value, at: "noon" });
  const messages = [
    { role: "assistant", tool_calls: [asked] },
    { role: "tool", tool_call_id: "c1", content: result },
  ];
  return buildTrace({
    suite_name: "s",
    case_name: "case 1",
    output,
    llm_calls: [
      llmCall({ model: "gpt-4", tool_calls: [asked], prompt_tokens: 4 }),
      llmCall({ model: "gpt-4", input_messages: messages }),
    ],
    tool_calls: [toolCall({ name: "close", arguments: asked.arguments, result })],
    metadata: { [value]: true },
  });
}
const masked = (trace, ...masks) => maskTrace(trace, masks, []).trace;

test("what a pattern matches in its field is gone from every field, and masking again changes nothing", () => {
  const secret = fc
    .string({ unit: fc.constantFrom(...'XYZ"\\\n$&é'), minLength: 2, maxLength: 8 })
    .map((text) => `<<${text}>>`);
  const property = fc.property(secret, fc.constantFrom("<masked>", "$&", "", "[x]"), (value, replacement) => {
    const mask = { field: "output", pattern: /<<.+>>/sy, replacement };
    const once = masked(traceWith(value), mask);
    expect(JSON.stringify(once)).not.toContain("<<");
    expect(once.output).toBe(`Done: ${replacement}.`);
    expect(masked(once, mask)).toBe(once);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a short match spares longer words, and no mask damages names or counts", () => {
  const trace = masked(traceWith("room 4 of 1472", "4"), { field: "output", pattern: "\\d" });
  expect(trace.tool_calls[0].arguments.id).toBe("room <masked> of 1472");
  expect(trace).toMatchObject({ case_name: "case 1", llm_calls: [{ model: "gpt-4", prompt_tokens: 4 }, {}] });
  expect(masked(traceWith("x"), { field: "llm_calls", pattern: "\\w+" }).llm_calls[0]).toMatchObject({
    model: "gpt-4",
    prompt_tokens: 4,
  });
});

test("a whole field goes with its copies, through JSON text, and an index picks one item", () => {
  const trace = masked(traceWith("x"), { field: "tool_calls.arguments.id" }, { field: "tool_calls[0].result.closed" });
  expect(JSON.stringify([trace.llm_calls, trace.tool_calls])).not.toMatch(/"x\\?"/);
  expect(trace.tool_calls[0]).toMatchObject({ arguments: { keep: "me" }, result: '{"closed":"<masked>","at":"noon"}' });
  const untouched = traceWith("x");
  expect(masked(untouched, { field: "tool_calls.1.arguments.id" })).toBe(untouched);
});

test("an ignored path is ignored wherever the conversation repeats it", () => {
  const ignore = ["tool_calls.arguments.id", "tool_calls.result.closed"];
  expect(comparable(traceWith("one", ""), ignore)).toEqual(comparable(traceWith("two", ""), ignore));
  expect(comparable(traceWith("one", ""), ignore.slice(1))).not.toEqual(
    comparable(traceWith("two", ""), ignore.slice(1)),
  );
});

test("the scrubber takes vendor keys and known credentials, says so, and never guesses", () => {
  const environment = {
    DB_PASSWORD: "correct horse battery",
    SHORT_TOKEN: "abc",
    KEY_FILE: "/a/rather/long/path.pem",
    MONKEY: "x".repeat(20),
  };
  expect(credentialsIn(environment)).toEqual(["correct horse battery", "abc"]);
  const masking = maskTrace(
    traceWith(`a\nsk-proj-${"k".repeat(30)} correct horse battery`),
    [],
    credentialsIn(environment),
  );
  expect([JSON.stringify(masking.trace).match(/sk-proj|horse/), masking.scrubbed()]).toEqual([null, true]);
  const innocent = traceWith("task-0123456789abcdefghijklmn 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822c");
  const spared = maskTrace(innocent, [], []);
  expect([spared.trace === innocent, spared.scrubbed()]).toEqual([true, false]);
});

test("whatever field is masked whole, the baseline still opens", () => {
  const trace = traceWith("value");
  Object.assign(trace.llm_calls[0], { parameters: { user: "someone" }, tools: [{ name: "close" }] });
  const fields = [
    "llm_calls",
    "llm_calls.0",
    "llm_calls.tools",
    "llm_calls.parameters",
    "llm_calls.input_messages",
    "tool_calls",
    "metadata",
  ];
  for (const field of fields) {
    const stored = { trace: masked(trace, { field }), format_version: 1, verdicts: [], judgements: [] };
    expect(JSON.stringify(parseBaseline(JSON.stringify(encodeBaseline(stored)), field).trace)).toContain("<masked>");
  }
  expect(() => checkMask({ field: "tool_calls.latency_ms" })).toThrow("is a figure");
  expect(masked(traceWith("x", { tool_calls: ["mine"] }), { field: "output.tool_calls" }).output).toEqual({
    tool_calls: "<masked>",
  });
});

test("a * stands for every item, or every key of the user's data, and reaches the copies too", () => {
  const trace = { ...traceWith("ab", ""), input: { to: "ann@x.org", cc: "bo@x.org" }, metadata: {} };
  expect(masked(trace, { field: "input.*" }).input).toEqual({ to: "<masked>", cc: "<masked>" });
  const bare = masked(trace, { field: "tool_calls.*.arguments.id" }, { field: "tool_calls.*.result.closed" });
  expect(JSON.stringify(bare)).not.toMatch(/"ab\\?"/);
});
