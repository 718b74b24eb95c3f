import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { buildTrace } from "../../../src/core/trace.js";
import { readTraces } from "../../../src/features/import/read.js";
import { caseLines } from "../../../src/features/import/starter-suite.js";
import { encodeBaseline, parseBaseline } from "../../../src/store/baseline-format.js";
import { rounds } from "../../support/damage.js";
import { attributes, CHAT, exported, LOOKUP_ATIF, LOOKUP_MESSAGES, LOOKUP_SPANS, span } from "../../support/otlp.js";
import { CHECKOUT } from "../../support/project.js";
import * as products from "../../support/trace-exports.js";

const STREAMS = join(CHECKOUT, "test/fixtures/agent-streams");
const streams = readdirSync(STREAMS, { recursive: true })
  .filter((file) => /work.*\.jsonl$/.test(file))
  .sort()
  .map((file) => [
    file,
    readFileSync(join(STREAMS, file), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ]);

const openInference = span(1, 0, {
  "openinference.span.kind": "LLM",
  "llm.invocation_parameters": '{"model":"m"}',
  "llm.token_count.prompt": 5,
  "llm.cost.total": 1,
  "llm.input_messages.0.message.contents.0.message_content.image.image.url": "data:image/png;base64,AQID",
  "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "lookup",
  "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"order":7}',
});
const aiSdk = span(1, 0, {
  "ai.operationId": "ai.generateText.doGenerate",
  "ai.prompt.messages": JSON.stringify([
    { role: "user", content: [{ type: "file", data: "AQID", mediaType: "image/png" }] },
    { role: "tool", content: [{ type: "tool-result", toolCallId: "c", output: { value: 1 } }] },
  ]),
  "ai.response.toolCalls": '[{"toolCallId":"c","toolName":"lookup","input":"{}"}]',
});
const events = [
  { name: "gen_ai.user.message", attributes: attributes({ content: '[{"text":"Hi"}]' }) },
  { name: "gen_ai.choice", attributes: attributes({ message: JSON.stringify(LOOKUP_MESSAGES[2]) }) },
];
const logged = { messages: LOOKUP_MESSAGES.slice(0, 4), response: { choices: [{ message: LOOKUP_MESSAGES[4] }] } };

/** Each is a file's lines. */
const SAMPLES = [
  ["GenAI spans", [exported(...LOOKUP_SPANS)]],
  ["GenAI events", [exported(span(1, 0, CHAT, { events }))]],
  ["OpenInference", [exported(openInference)]],
  ["the AI SDK's spans", [exported(aiSdk)]],
  ["Langfuse", [{ ...products.LANGFUSE_TRACE, observations: products.LANGFUSE_OBSERVATIONS }]],
  ["LangSmith", products.LANGSMITH_RUNS],
  ["Braintrust", products.BRAINTRUST_ROWS],
  ["Phoenix", products.PHOENIX_RECORDS],
  ["Jaeger", [products.JAEGER_TRACE]],
  ["Node's spans", products.NODE_SPANS],
  ["Claude Code's log", [...products.CLAUDE_SESSION, ...products.CLAUDE_SUBAGENT]],
  ["ATIF", [LOOKUP_ATIF]],
  ["a message list", [logged]],
  ...streams,
];

const nested = (depth) => `${"[".repeat(depth)}${"]".repeat(depth)}`;
const ODD = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(undefined, -1, 0.5, 1e308, "1e99", "[", "__proto__", "\ud800", [null], [{}], nested(200)),
);

/** Replaces the nth value, counting also those inside JSON text. `seen.count` is how many there were. */
function replacing(value, nth, odd, seen) {
  if (seen.count++ === nth) return odd;
  if (typeof value === "string" && /^(\[\{|\{").*[\]}]$/.test(value)) {
    return JSON.stringify(replacing(JSON.parse(value), nth, odd, seen));
  }
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, replacing(item, nth, odd, seen)]);
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

const textOf = (lines) => lines.map((line) => JSON.stringify(line)).join("\n");

/** Returns how many traces the text gave. */
function expectSound(text) {
  const found = readTraces([{ file: "a.json", text }]).traces.filter((one) => one.trace);
  for (const one of found) {
    const trace = buildTrace({ suite_name: "s", case_name: "c", ...one.trace });
    const baseline = { trace, format_version: 1, verdicts: [], judgements: [], unknown: {} };
    expect(parseBaseline(JSON.stringify(encodeBaseline(baseline)), "b").trace).toEqual(
      JSON.parse(JSON.stringify(trace)),
    );
  }
  return found.length;
}

test.each(SAMPLES)("%s, whatever replaces any part, is refused or gives a baseline that opens", (_, lines) => {
  expect(expectSound(textOf(lines))).toBe(1);
  const all = { count: 0 };
  replacing(lines, -1, null, all);
  const property = fc.property(fc.noBias(fc.integer({ min: 1, max: all.count - 1 })), ODD, (nth, odd) => {
    expectSound(textOf(replacing(lines, nth, odd, { count: 0 })));
  });
  fc.assert(property, rounds(60));
});

test("any bytes, alone or in the middle of a trace, are refused or give a baseline that opens", () => {
  const texts = SAMPLES.map(([, lines]) => textOf(lines));
  const property = fc.property(
    fc.constantFrom("", ...texts),
    fc.nat(),
    fc.nat(40),
    fc.uint8Array(),
    (text, place, cut, bytes) => {
      const at = place % (text.length + 1);
      expectSound(text.slice(0, at) + Buffer.from(bytes).toString() + text.slice(at + cut));
    },
  );
  fc.assert(property, rounds(200));
});

test("a starter case, run as code, has its trace's input", () => {
  const hidden = fc.string({ unit: fc.constantFrom(..."`$}{\\\"'*/\n\u2028\u202e\u0085", "\u{e0041}") });
  const inputs = fc.oneof(fc.jsonValue(), hidden, fc.constant(JSON.parse('{"__proto__":{"a":1}}')));
  const property = fc.property(inputs, (given) => {
    const input = [JSON.parse(JSON.stringify(given))];
    const code = caseLines({ trace: buildTrace({ suite_name: "s", case_name: "c", input }) }).join("\n");
    expect(code).not.toMatch(/[\u2028\u202e\u0085]/);
    expect(JSON.stringify(new Function(`return [${code}]`)()[0].input)).toBe(JSON.stringify(input));
  });
  fc.assert(property, rounds(200));
});
