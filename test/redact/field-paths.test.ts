import fc from "fast-check";
import { expect, test } from "vitest";
import { comparable } from "../../src/compare/behaviour.js";
import { differsFrom } from "../../src/compare/changes.js";
import { diffTraces } from "../../src/compare/diff.js";
import { checkField, checkMask, maskTrace } from "../../src/redact/masks.js";
import { renderTranscript } from "../../src/report/transcript.js";
import { encodeBaseline, parseBaseline } from "../../src/store/baseline-format.js";
import { rounds, unlessRefused } from "../support/damage.js";
import { aBaseline, aTrace, LOOKUP } from "../support/runs.js";

/** A trace with every optional part, in which `word` stands wherever a user's data can. */
function fullTrace(word) {
  return aTrace({
    input: { order: [word] },
    tools: [LOOKUP.with(1, { order_id: word }).with(2, { status: word })],
    output: word,
    call: {
      parameters: { user: word },
      tools: [{ name: "lookup_order" }],
      provider_tools: ["search"],
      reasoning: word,
    },
    metadata: { note: word },
    turns: [{ input: word, output: word, llm_calls: 2, tool_calls: 1 }],
    coding: {
      ...{ agent: "codex", agent_version: "1.0", model: "gpt-5", skills_used: ["fix"] },
      skills_installed: [{ name: "fix", sha256: "ab".repeat(32) }],
      changes: [{ path: "a.py", status: "modified", patch: `+${word}` }],
    },
  });
}

function pathsIn(value, path = []) {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return entries.flatMap(([key, item]) => [[...path, key], ...pathsIn(item, [...path, key])]);
}

const [BEFORE, AFTER] = [fullTrace("first"), fullTrace("second")];
const INDEXES = [(at) => `.${at}`, (at) => `[${at}]`, () => "", () => "[]", () => ".*"];

/** Each place in the trace, with its indexes spelled in any of the ways that a user may. */
const realPath = fc
  .tuple(fc.noBias(fc.constantFrom(...pathsIn(BEFORE))), fc.constantFrom(...INDEXES))
  .map(([path, spell]) =>
    path
      .map((key) => (/^\d+$/.test(key) ? spell(key) : `.${key}`))
      .join("")
      .slice(1),
  );
const strayPath = fc
  .tuple(realPath, fc.string({ unit: fc.constantFrom(".", "[", "]", "*", "9", "length", "__proto__", "constructor") }))
  .map((parts) => parts.join(""));
const anyPath = fc.oneof({ arbitrary: realPath, weight: 4 }, strayPath, fc.string());
const isAccepted = (check) => unlessRefused(() => check() ?? true, /path|reaches nothing|figure|mask/) === true;

test("any ignored path is refused, or leaves traces that can be compared", () => {
  const property = fc.property(anyPath, (path) => {
    fc.pre(isAccepted(() => checkField(path, "the ignored path")));
    expect(differsFrom(aBaseline({ trace: BEFORE }), fullTrace("first"), [path])).toBe(false);
    expect(diffTraces(comparable(BEFORE, [path]), comparable(AFTER, [path])).first_divergence).toBeDefined();
    expect(BEFORE).toEqual(fullTrace("first"));
  });
  fc.assert(property, rounds(300));
});

test("any mask is refused, or leaves a baseline that opens, and that masking again leaves alone", () => {
  const mask = fc.record({
    field: anyPath,
    pattern: fc.constantFrom(undefined, "first", "\\w+", ".*", "\\d", "(", "(?=f)", /FIRST/giy),
    replacement: fc.constantFrom(undefined, "", "$&", '"'),
  });
  const property = fc.property(mask, (given) => {
    fc.pre(isAccepted(() => checkMask(given)));
    const { trace } = maskTrace(BEFORE, [given], []);
    const read = parseBaseline(JSON.stringify(encodeBaseline(aBaseline({ trace }))), "file");
    expect(renderTranscript(read)).toContain("case billing/refund");
    expect(differsFrom({ ...read, trace: maskTrace(read.trace, [given], []).trace }, trace, [])).toBe(false);
  });
  fc.assert(property, rounds(300));
});
