import { readdirSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { baselineOf } from "../../src/compare/write-policy.js";
import { buildTrace, llmCall, toolCall } from "../../src/core/trace.js";
import { isHarnessError } from "../../src/platform/errors.js";
import { prettyJson } from "../../src/platform/files.js";
import { toJsonValue } from "../../src/platform/json.js";
import { encodeBaseline, parseBaseline } from "../../src/store/baseline-format.js";
import { writeBaseline } from "../../src/store/baselines.js";
import { caseFile } from "../../src/store/names.js";
import { scratchDir } from "../support/project.js";

const json = fc.jsonValue({ maxDepth: 2 }).map((value) => toJsonValue(value));
// A model may send JSON text that holds a string, and that string may look like JSON itself.
const parsedArguments = fc.constantFrom({ n: 1 }, '{"n":1}', "42", "words");
const asked = fc.record({ id: fc.constant("c"), name: fc.constant("tool"), arguments: parsedArguments });
// Few distinct messages, so that prompts overlap in every way: as prefixes, windows and repeats.
const message = fc.oneof(
  fc.constantFrom(..."abcd").map((letter) => ({ role: "user", content: letter.repeat(letter < "c" ? 100 : 1) })),
  fc.constantFrom({ role: "assistant", content: "hi" }, { role: "assistant", content: null }, { role: "assistant" }),
  fc.record({
    role: fc.constant("assistant"),
    content: fc.constantFrom("", "hi", null),
    tool_calls: fc.array(asked, { maxLength: 1 }),
  }),
);
const call = fc.record({
  model: fc.constant("m"),
  input_messages: fc.array(message, { maxLength: 6 }),
  output_text: fc.constantFrom("", "hi"),
  tool_calls: fc.array(asked, { maxLength: 1 }),
  tools: fc.option(fc.subarray([{ name: "a" }, { name: "b" }, { name: "c" }]), { nil: undefined }),
  cost_usd: fc.option(fc.nat(9)),
});
const trace = fc
  .record({ input: json, output: json, calls: fc.array(call, { maxLength: 5 }), result: json })
  .map(({ calls, result, ...rest }) =>
    buildTrace({
      suite_name: "s",
      case_name: "c",
      ...rest,
      llm_calls: calls.map(llmCall),
      tool_calls: [toolCall({ name: "t", result })],
    }),
  );
const baseline = fc.array(trace, { minLength: 1, maxLength: 2 }).map((traces) => {
  const trials = traces.map((one) => ({
    trace: one,
    grades: [{ id: "g", name: "g", status: "pass" }],
    judgements: [],
  }));
  return baselineOf(trials, trials[0], []);
});
const textOf = (one) => prettyJson(encodeBaseline(one));

test("a baseline reads back as it was written, and writes the same values again", () => {
  const property = fc.property(baseline, (written) => {
    const read = parseBaseline(textOf(written), "file");
    expect(read).toEqual(written);
    expect(JSON.parse(textOf(read))).toEqual(JSON.parse(textOf(written)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a damaged baseline either opens or gets a message that names the file", () => {
  const damage = fc.constantFrom(
    "null",
    "-1",
    "1e999",
    '"x"',
    "[]",
    "[1]",
    "{}",
    '[{"same_as_call":9,"count":1}]',
    '[{"reply_of_call":"x"}]',
  );
  const property = fc.property(baseline, fc.nat(), damage, (written, place, value) => {
    const text = textOf(written);
    const fields = [...text.matchAll(/"(\w+)": /g)];
    const field = fields[place % fields.length];
    const swapped = `${text.slice(0, field.index)}"${field[1]}": ${value}, "old": ${text.slice(field.index + field[0].length)}`;
    for (const damaged of [swapped, text.slice(0, place % text.length)]) {
      try {
        textOf(parseBaseline(damaged, "the/file.json"));
      } catch (error) {
        expect([isHarnessError(error), error.message]).toEqual([true, expect.stringMatching(/^the\/file\.json: /)]);
      }
    }
  });
  fc.assert(property, { seed: 2, numRuns: 600 });
});

test("nesting past the limit is refused at once", () => {
  expect(() => parseBaseline(`{"output":${"[".repeat(1e6)}${"]".repeat(1e6)}}`, "f")).toThrow(
    "nests past the limit of 200",
  );
});

test.each([
  ["a growing conversation", (messages) => messages],
  ["a sliding window", (messages) => [messages[0], ...messages.slice(1).slice(-40)]],
  [
    "a system prompt that changes each call",
    (messages) => [{ role: "system", content: `Turn ${messages.length}` }, ...messages.slice(1)],
  ],
])("each message of %s is stored once", (_, promptOf) => {
  const messages = [{ role: "system", content: "S".repeat(200) }];
  const calls = Array.from({ length: 200 }, (_, at) => {
    messages.push({ role: "user", content: `Question <${at}> `.padEnd(90, ".") });
    const made = llmCall({ model: "m", input_messages: promptOf([...messages]), output_text: `Answer <${at}>` });
    messages.push({ role: "assistant", content: made.output_text });
    return made;
  });
  const text = textOf({
    trace: buildTrace({ suite_name: "s", case_name: "c", llm_calls: calls }),
    format_version: 1,
    verdicts: [],
    judgements: [],
  });
  expect([text.match(/Question <7>/g).length, text.match(/Answer <7>/g).length]).toEqual([1, 1]);
  expect(parseBaseline(text, "f").trace.llm_calls).toEqual(calls);
});

test("no name leaves its folder or outgrows the disk", () => {
  const name = fc.oneof(
    fc.string({ unit: "binary", maxLength: 300, size: "max" }),
    fc.string({ unit: fc.constantFrom(..."./\\:") }),
  );
  const property = fc.property(name, name, (suite_name, case_name) => {
    const parts = caseFile({ suite_name, case_name }).split("/");
    expect(parts).toHaveLength(2);
    for (const part of parts)
      expect([/^[\p{L}\p{N}_.-]+$/u.test(part), /^\.+$/.test(part), Buffer.byteLength(part) <= 250]).toEqual([
        true,
        false,
        true,
      ]);
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test("a baseline that would be too large to read again is not written", () => {
  const messages = Array.from({ length: 10_001 }, (_, at) => ({ role: "user", content: String(at) }));
  const llm_calls = Array.from({ length: 1000 }, () => llmCall({ model: "m", input_messages: messages }));
  const trace = buildTrace({ suite_name: "s", case_name: "c", llm_calls });
  const root = scratchDir();
  const baseline = { trace, format_version: 1, verdicts: [], judgements: [], unknown: {} };
  expect(() => writeBaseline(root, baseline, undefined)).toThrow(/cannot write .*c\.json: .* limit of 10 million/);
  expect(readdirSync(root)).toEqual([]);
});

test.each([{ same_as_call: 0, count: 1 }, { same_as_call: 1, count: 1 }, { reply_of_call: 0 }, { reply_of_call: 1 }])(
  "%j in the first call is refused, since it refers to no earlier one",
  (reference) => {
    const llm_calls = [[reference], [{ role: "user", content: "Hi" }]].map((input_messages) => ({
      model: "m",
      input_messages,
    }));
    const text = JSON.stringify({ format_version: 1, suite_name: "s", case_name: "c", llm_calls });
    expect(() => parseBaseline(text, "c.json")).toThrow(
      /^c\.json: llm_calls\.0\.input_messages refers to .* no earlier call/,
    );
  },
);
