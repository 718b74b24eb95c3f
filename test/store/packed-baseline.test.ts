import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { baselineOf } from "../../src/compare/write-policy.js";
import { buildTrace, llmCall, toolCall } from "../../src/core/trace.js";
import { encodeBaseline, parseBaseline, parseUnpacked } from "../../src/store/baseline-format.js";
import { loansOf } from "../../src/store/borrowed.js";
import { chooseSharedFiles } from "../../src/store/choose-shared.js";
import { baselineFileText, packBaseline } from "../../src/store/packed-baseline.js";
import { encodeRecording, parseRecording } from "../../src/store/pairs.js";
import { checkedFile, fileTextOf } from "../../src/store/shared-files.js";
import { DamagedFileError } from "../../src/store/stored-json.js";
import { CHECKOUT } from "../support/project.js";

const fitsSchema = new Ajv({ allowUnionTypes: true, strictRequired: false }).compile(
  JSON.parse(readFileSync(join(CHECKOUT, "schemas/baseline.schema.json"), "utf8")),
);

const RULES = ["Look an order up before you refund it.", "Keep your answers short, and never promise a date."];
const odd = fc
  .array(
    fc.constantFrom(
      ...["\n", "\r\n", "\r", " ", "\t", "\0", "\ufeff", "\ud83d", "😀", "\\n", "\\", '"', "$&", "Ann", "2027-03-03"],
      ...["{{", "@", "{{@value}}", "{{@U+0041}}", "{{@volatile}}", "}}", "<<<<<<< ours"],
    ),
    { maxLength: 3 },
  )
  .map((parts) => parts.join(""));
const prompt = fc
  .tuple(odd, odd, odd, fc.constantFrom("\n", "\r\n"))
  .map(([start, middle, end, newline]) => start + RULES[0] + newline + middle + RULES[1] + end);
const LONG = `{"order":"${"a".repeat(90)}"}`;
const figure = fc.oneof(fc.nat(), fc.constantFrom(0.0023925, 1 / 3, 1e-10, 1e5, 2 ** 49, 2 ** 53, 12.5));
const id = fc.constantFrom("a", "b]", null);
const asked = fc.array(fc.record({ id, name: fc.constant("t"), arguments: fc.constant(JSON.parse(LONG)) }), {
  maxLength: 2,
});
const message = fc.oneof(
  { weight: 12, arbitrary: fc.record({ role: fc.constantFrom("system", "developer", "user"), content: prompt }) },
  { weight: 6, arbitrary: fc.constant({ role: "tool", content: LONG, tool_call_id: "a" }) },
  { weight: 6, arbitrary: fc.record({ role: fc.constant("assistant"), tool_calls: asked }) },
  fc
    .constantFrom({ shared_file: "system" }, { result_of_tool: 0 }, "@baseline:0123456789")
    .map((content) => ({ role: "user", content })),
);
const tool = fc.record({
  name: fc.constantFrom("a", "../b"),
  description: prompt,
  limit: fc.constant("\ufdd07300118842650000011"),
});
const call = fc.record({
  model: fc.constant("m"),
  input_messages: fc.array(message, { maxLength: 3 }),
  tools: fc.array(tool, { maxLength: 2 }),
  tool_calls: asked,
  output_text: odd,
  prompt_tokens: fc.option(figure),
  cached_tokens: fc.option(figure, { nil: undefined }),
  cost_usd: fc.option(figure),
  latency_ms: figure,
  timestamp: odd,
});
const baseline = fc
  .tuple(fc.array(call, { maxLength: 3 }), fc.constantFrom(LONG, JSON.parse(LONG)), figure)
  .map(([calls, result, start_ms]) => {
    const trace = buildTrace({
      suite_name: "s",
      case_name: "c",
      llm_calls: calls.map(llmCall),
      tool_calls: [toolCall({ name: "t", result, start_ms })],
      volatile: [{ value: "2027-03-03", kind: "today" }],
    });
    const trial = { trace, grades: [], judgements: [] };
    return baselineOf([trial], trial, []);
  });

/** What git and editors do to a text file. */
const handling = fc.constantFrom(
  (text) => text,
  (text) => text.replaceAll("\n", "\r\n"),
  (text) => text.trimEnd(),
  (text) => `${text.replace(/[ \t]+$/gm, "")}\n`,
);

function stored(baselines, handle = (text) => text) {
  const encoded = baselines.map(encodeBaseline);
  const texts = encoded.flatMap((one, at) => packBaseline(one, []).left.map((text) => ({ ...text, file: `${at}` })));
  const files = chooseSharedFiles(texts, [], () => []);
  const onDisk = new Map(files.map((file) => [file.name, Buffer.from(handle(fileTextOf(file))).toString()]));
  return {
    files,
    texts: encoded.map((one) => handle(baselineFileText(packBaseline(one, files).packed))),
    shared: (name) => checkedFile(name, onDisk.get(name)),
  };
}

test("baselines, their shared files and their recordings read back exactly, whatever git or an editor does", () => {
  let [withGaps, withLoans] = [0, 0];
  const property = fc.property(fc.array(baseline, { minLength: 2, maxLength: 3 }), handling, (written, handle) => {
    const { files, texts, shared } = stored(written, handle);
    if (files.some(({ template }) => template.includes("{{@value}}"))) withGaps++;
    written.forEach((one, at) => {
      expect(parseBaseline(texts[at], "file", shared)).toEqual(one);
      expect(fitsSchema(JSON.parse(texts[at])) || fitsSchema.errors).toBe(true);
      const recording = { llm_calls: one.trace.llm_calls, tool_calls: one.trace.tool_calls };
      const { text } = encodeRecording(recording, loansOf([encodeBaseline(one)]));
      if (text.includes("refers_to_baseline")) withLoans++;
      const loans = () =>
        loansOf([at % 2 ? parseUnpacked(texts[at], "file", shared) : parseBaseline(texts[at], "file", shared).trace]);
      const read = parseRecording(handle(text), "file", () => {}, loans);
      expect([read.isIntact, JSON.stringify(read.recording)]).toEqual([true, JSON.stringify(recording)]);
    });
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
  expect(Math.min(withGaps, withLoans)).toBeGreaterThan(20);
});

test("a damaged reference or line of figures either opens or gets a message that names the file", () => {
  const { texts, shared } = stored(fc.sample(baseline, { seed: 2, numRuns: 20 }));
  const keys = "step_figures|call_ids|timestamps|shared_files|shared_file|result_of_tool|file|values|volatile|id";
  const spots = texts.flatMap((text) => [...text.matchAll(RegExp(`"(${keys})": `, "g"))]);
  const damage = fc.constantFrom("null", "-1", "99", '"g"', '"../x.txt"', '"length"', "[null]", "{}");
  const property = fc.property(fc.constantFrom(...spots), damage, ({ input, index, 0: key }, value) => {
    try {
      parseBaseline(`${input.slice(0, index)}${key}${value}, "was": ${input.slice(index + key.length)}`, "f", shared);
    } catch (error) {
      expect([error instanceof DamagedFileError, error.message]).toEqual([true, expect.stringMatching(/^f: /)]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
