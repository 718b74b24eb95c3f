import { expect, test } from "vitest";
import { diffText } from "../../src/compare/text-diff.js";
import { buildTrace } from "../../src/core/trace.js";
import { renderTranscript } from "../../src/report/transcript.js";
import { aBaseline, aNoisyBaseline, aTrace, LOOKUP, REFUND, SYSTEM, traceOfMessages } from "../support/runs.js";

const transcriptOf = (trace) => renderTranscript(aBaseline({ trace }));
const changedLines = (changes) =>
  diffText(transcriptOf(aTrace()), transcriptOf(aTrace(changes)))
    .hunks.flatMap(({ lines }) => lines.filter(({ kind }) => kind !== "same"))
    .map(({ kind, spans }) => `${kind}:${spans.map(({ text }) => text).join("")}`);

test("a baseline reads as its conversation, each message once", () => {
  expect(transcriptOf(aTrace({ system: "Be brief.\nNever guess.", tools: [REFUND], output: "Done." }))).toBe(
    [
      "case billing/refund",
      "input\n    Refund order 1234",
      "model gpt-4o",
      "system\n    Be brief.\n    Never guess.",
      'tool refund\n    amount: 79.99\n    order_id: "1234"\n  returns\n    ok: true',
      "output\n    Done.",
      "assertions\n    pass contains('refund')\n",
    ].join("\n\n"),
  );
});

test("ids, times, prices and key order leave it as it is", () => {
  const tools = [LOOKUP, REFUND.with(1, { amount: 79.99, order_id: "1234" })];
  expect(changedLines({ tools, run_id: "x", created_at: "2030", call: { latency_ms: 1, cost_usd: 9 } })).toEqual([]);
});

test("what lets a failure through is shown", () => {
  const text = renderTranscript({ ...aBaseline(), allowances: ["ignore output", "maxFailures 2"] });
  expect(text).toContain("allowances\n    ignore output\n    maxFailures 2\n");
});

test("one change in behaviour is one change in the text", () => {
  expect(changedLines({ system: SYSTEM.replace("polite", "curt") })).toEqual([
    "removed:    Be polite and brief.",
    "added:    Be curt and brief.",
  ]);
  expect(changedLines({ call: { parameters: { temperature: 0 } } })).toEqual(["added:    temperature: 0"]);
  expect(changedLines({ tools: [["ping", {}, "pong"], LOOKUP, REFUND] })).toHaveLength(4);
});

test("a user who says the same thing twice is heard twice", () => {
  const messages = ["Hi", "Sure?", "yes", "Really?", "yes", "Done"].map((content, at) => ({
    role: at % 2 ? "assistant" : "user",
    content,
  }));
  expect(
    transcriptOf(traceOfMessages(messages))
      .match(/^ {4}(Hi|Sure\?|yes|Really\?|Done)$/gm)
      .join(""),
  ).toBe(messages.map(({ content }) => `    ${content}`).join(""));
});

test("turns are told even where no model call was seen", () => {
  const turns = [
    ["Hi", "Which order?"],
    ["1234", "Done"],
  ].map(([input, output]) => ({ input, output, llm_calls: 0, tool_calls: 0 }));
  const text = transcriptOf(buildTrace({ suite_name: "s", case_name: "c", input: "Hi", output: "Done", turns }));
  expect(text).toMatch(/Hi\s+agent answers\s+Which order\?\s+user\s+1234\s+output\s+Done/);
});

test("counts and the reason are shown, and control characters are spelled out", () => {
  const text = renderTranscript({ ...aNoisyBaseline(3, 5), reason: "Shorter\u001b[2J\r" });
  expect(text).toContain("accepted because\n    Shorter\\e[2J\\r\n");
  expect(text).toContain("assertions (3/5 trials passed)\n    pass contains('refund') (3/5)");
});
