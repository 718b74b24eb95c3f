import fc from "fast-check";
import { expect, test } from "vitest";
import { compareBaselines, figuresOf } from "../../src/compare/baselines.js";
import { computeVerdict } from "../../src/compare/verdict.js";
import { decideWrite } from "../../src/compare/write-policy.js";
import { prettyJson } from "../../src/platform/files.js";
import { maskTrace } from "../../src/redact/masks.js";
import { checkRenderers } from "../../src/report/formats.js";
import { renderTranscript } from "../../src/report/transcript.js";
import { encodeBaseline, parseBaseline } from "../../src/store/baseline-format.js";
import { damaged, damageTo, rounds, unlessRefused } from "../support/damage.js";
import { aBaseline, aCase, aNoisyBaseline, aRun, aTrace, aTrial, LOOKUP } from "../support/runs.js";

const NAMES_THE_FILE = /^the\/file\.json: .+\. [A-Z]/;
const stored = (baseline) => JSON.parse(prettyJson(encodeBaseline(baseline)));
const open = (text) => unlessRefused(() => parseBaseline(text, "the/file.json"), NAMES_THE_FILE);

const call = {
  parameters: { temperature: 0 },
  tools: [{ name: "lookup_order" }],
  response_model: "gpt-4o-2024-08-06",
  reasoning: "Look first.",
  provider_tools: ["web_search"],
  cached_tokens: 10,
  reasoning_tokens: 5,
};
const trace = aTrace({ tools: [LOOKUP], call });
const turns = [1, 2].map((count) => ({ input: "Hi", output: "Hello", llm_calls: count, tool_calls: 1 }));
const coding = {
  ...{ agent: "codex", agent_version: "1.0", model: "gpt-5", skills_used: ["fix"] },
  skills_installed: [{ name: "fix", sha256: "ab".repeat(32) }],
  changes: [{ path: "b.py", old_path: "a.py", status: "renamed", patch: "@@ -1 +1 @@\n-a\n+b\n" }],
};

const PYTHON = {
  case_name: "refund",
  suite_name: "billing",
  input: "Refund order 1234",
  output: "Done \u2014 refunded.",
  llm_calls: [
    {
      ...{ provider: "openai", model: "gpt-4o", output_text: "", timestamp: "2025-01-01T00:00:00+00:00" },
      ...{ prompt_tokens: 18, completion_tokens: 4, cost_usd: 0.0001, latency_ms: 180 },
      input_messages: [
        { role: "user", content: [{ type: "text", text: "Refund order 1234" }] },
        { role: "assistant", tool_calls: [{ id: "a", type: "function", function: { name: "t", arguments: "{}" } }] },
      ],
      tool_calls: [{ id: "b", name: "lookup_order", arguments: '{"order_id": "1234"}' }],
    },
  ],
  tool_calls: [{ name: "lookup_order", arguments: { order_id: "1234" }, result: "ok", latency_ms: 8, error: null }],
  ...{ total_cost_usd: 0.0001, total_latency_ms: 188, total_prompt_tokens: 18, total_completion_tokens: 4 },
  ...{ error: null, metadata: {}, run_id: "0123456789ab", created_at: "2025-01-01T00:00:00+00:00" },
};

const FILES = {
  "baseline of several trials": stored({
    ...aNoisyBaseline(4, 5),
    trace: { ...trace, turns },
    judgements: [{ key: "k", judge: "j", rubric: "Polite", verdict: true, reason: "It is." }],
    allowances: ["ignore output"],
  }),
  "coding agent's baseline": stored(aBaseline({ trace: aTrace({ tools: [], coding }) })),
  "imported baseline": stored(aBaseline({ trace: { ...trace, turns }, imported_from: "otlp", verdicts: [] })),
  "baseline of the Python tool": PYTHON,
};

/** All that `check`, `record`, `diff --against` and `git diff` do with a baseline. */
async function use(baseline, whole) {
  const trials = [aTrial({ trace: { ...whole.trace, output: "Something else." } })];
  const masked = maskTrace(baseline.trace, [{ field: "tool_calls.arguments.order_id" }], []).trace;
  const verdict = computeVerdict(aRun([aCase("refund", { baseline: { ...baseline, trace: masked }, trials })]));
  const written = decideWrite({ existing: baseline, trials, againstExisting: trials, ignore: [] });
  parseBaseline(prettyJson(encodeBaseline(written.baseline ?? baseline)), "rewritten");
  compareBaselines(baseline, whole);
  figuresOf(baseline);
  renderTranscript(baseline);
  const renderers = checkRenderers(verdict, { color: false, width: 100, panels: true });
  for (const render of Object.values(renderers)) await render();
  return JSON.parse(await renderers.json());
}

test.each(Object.keys(FILES))("a damaged %s is refused by name, or serves every command", async (kind) => {
  const file = FILES[kind];
  const whole = open(JSON.stringify(file));
  const property = fc.asyncProperty(damageTo(file), async (damage) => {
    const baseline = open(JSON.stringify(damaged(file, damage)));
    if (baseline) expect((await use(baseline, whole)).exit_code).toBe(0);
  });
  await fc.assert(property, rounds(60));
});

test("no bytes in place of a stretch of a baseline give anything but a baseline or a message", () => {
  const text = prettyJson(FILES["baseline of several trials"]);
  const property = fc.property(fc.nat(text.length), fc.nat(40), fc.uint8Array(), (at, length, bytes) => {
    open(text.slice(0, at) + Buffer.from(bytes).toString() + text.slice(at + length));
  });
  fc.assert(property, rounds(300));
});

test("a Python baseline reads alike however its numbers, escapes and spaces are written", () => {
  const spelling = fc.record({ indent: fc.constantFrom(0, 2, "\t"), end: fc.constantFrom("\n", "\r\n") });
  const output = fc.string({ unit: "binary" });
  const property = fc.property(spelling, output, ({ indent, end }, text) => {
    const plain = JSON.stringify({ ...PYTHON, output: text }, null, indent);
    const ascii = plain.replace(/[\u007f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
    const baseline = open(ascii.replace(/(?<="latency_ms": ?\d+)\b/g, ".0").replaceAll("\n", end));
    expect(baseline).toEqual(open(plain));
    expect(baseline.trace).toMatchObject({
      output: text,
      llm_calls: [{ tool_calls: [{ arguments: { order_id: "1234" } }] }],
    });
  });
  fc.assert(property, rounds(100));
});
