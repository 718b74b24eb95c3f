import fc from "fast-check";
import { expect, test } from "vitest";
import { maskTrace } from "../../src/redact/masks.js";
import { credentialsIn, mayHoldSecret } from "../../src/redact/secrets.js";
import { rounds } from "../support/damage.js";
import { aTrace, LOOKUP } from "../support/runs.js";

const letters = (alphabet, length) =>
  fc.string({ unit: fc.constantFrom(...alphabet), minLength: length, maxLength: length });
const vendorKey = fc
  .tuple(fc.constantFrom("sk-", "sk-ant-", "sk_live_", "ghp_", "github_pat_", "xoxb-", "hf_"), letters("QZ7", 36))
  .map((parts) => parts.join(""));
const password = letters('QZ7"\\/+$&*( é\n', 20).map((middle) => `Q${middle}Z`);
const edge = fc.constantFrom("", " ", "\n", "\t", "=", '"', "Bearer ", "?key=", ": ", "(", "'", "é ");

/** The text as a prompt, a key of the arguments, JSON text in a result, the output and an error. */
function traceHolding(text) {
  const tools = [LOOKUP.with(1, { [text]: [text] }).with(2, JSON.stringify({ said: text }))];
  return aTrace({ input: text, system: text, tools, output: text, error: `Error: ${text}`, metadata: { text } });
}

test("a vendor's key, or a credential of the environment, goes from wherever a trace holds it", () => {
  const secret = fc.oneof(
    vendorKey.map((value) => ({ value, environment: {} })),
    password.map((value) => ({ value, environment: { DB_PASSWORD: ` ${value}\n` } })),
  );
  const property = fc.property(secret, edge, edge, ({ value, environment }, before, after) => {
    const credentials = credentialsIn(environment);
    const raw = traceHolding(`${before}${value}${after && ` ${after}`}`);
    const masking = maskTrace(raw, [], credentials);
    expect(mayHoldSecret(JSON.stringify(raw), credentials)).toBe(true);
    expect(masking.trace).toEqual(traceHolding(`${before}<secret>${after && ` ${after}`}`));
    expect(masking.scrubbed()).toBe(true);
  });
  fc.assert(property, rounds(200));
});

const KEY = `sk-${"QZ7".repeat(8)}`;
const said = (content) => ({ role: "user", content });
const PLACES = {
  input: (trace) => (trace.input = [{ deep: [KEY] }]),
  "a key of the metadata": (trace) => (trace.metadata = { [KEY]: true }),
  "the first prompt": (trace) => (trace.llm_calls[0].input_messages = [said(KEY)]),
  "the end of a later prompt": ({ llm_calls: [first, second] }) =>
    (second.input_messages = [...first.input_messages, said(KEY)]),
  "the start of a later prompt": ({ llm_calls: [first, second] }) =>
    (second.input_messages = [said(KEY), ...first.input_messages]),
  "a reply": (trace) => (trace.llm_calls[1].output_text = KEY),
  "a tool's definition": (trace) => (trace.llm_calls[1].tools = [{ name: "t", description: KEY }]),
  "a result that looks like a call": (trace) => (trace.tool_calls[0].result = { input_messages: [said(KEY)] }),
  "a turn": (trace) => (trace.turns = [{ input: "", output: KEY, llm_calls: 0, tool_calls: 0 }]),
  "a patch": (trace) => (trace.coding = { changes: [{ path: "a", status: "added", patch: `+${KEY}` }] }),
};

test.each(Object.keys(PLACES))("a key that stands only in %s is found", (place) => {
  const raw = structuredClone(aTrace({ tools: [LOOKUP] }));
  PLACES[place](raw);
  const clean = JSON.stringify(raw).replace(KEY, "<secret>");
  expect(clean).toContain("<secret>");
  expect(JSON.stringify(maskTrace(raw, [], []).trace)).toBe(clean);
});

test("a credential of digits is found where it stands only as a number", () => {
  const { trace } = maskTrace(aTrace({ metadata: { pin: 4111111111111111 } }), [], ["4111111111111111"]);
  expect(trace.metadata).toEqual({ pin: "<secret>" });
});

test("a trace with no credential is left as it is, however random its text", () => {
  const property = fc.property(fc.oneof(fc.uuid(), fc.base64String({ minLength: 40 }), fc.string()), (text) => {
    const raw = traceHolding(text);
    expect(maskTrace(raw, [], ["correct horse battery"]).trace).toBe(raw);
  });
  fc.assert(property, rounds(100));
});
