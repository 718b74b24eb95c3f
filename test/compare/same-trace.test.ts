import fc from "fast-check";
import { expect, test } from "vitest";
import { comparable } from "../../src/compare/behaviour.js";
import { isSameTrace } from "../../src/compare/same-trace.js";
import { buildTrace, llmCall, toolCall } from "../../src/core/trace.js";
import { jsonEqual } from "../../src/platform/json.js";

function aTrace() {
  const system = { role: "system", content: "Be brief." };
  const asked = { id: "c1", name: "lookup", arguments: { order: 1, latency_ms: 5 } };
  const later = [system, { role: "assistant", tool_calls: [asked] }, { role: "tool", content: "found" }];
  return buildTrace({
    suite_name: "s",
    case_name: "c",
    input: { timestamp: "noon" },
    output: { run_id: "r", cost_usd: 1 },
    llm_calls: [
      llmCall({ model: "m", input_messages: [system], tool_calls: [asked], parameters: { temperature: 0 } }),
      llmCall({ model: "m", input_messages: later, output_text: "done", tools: [{ name: "lookup" }] }),
    ],
    tool_calls: [toolCall({ name: "lookup", arguments: asked.arguments, result: { created_at: 1 } })],
  });
}

function placesIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

test("a trace with other times and prices repeats its baseline", () => {
  const again = { ...aTrace(), run_id: "other", total_latency_ms: 9 };
  for (const call of [...again.llm_calls, ...again.tool_calls]) call.latency_ms = 3;
  again.llm_calls[0].cost_usd = 0.5;
  expect(isSameTrace(aTrace(), again)).toBe(true);
});

test("no edit that changes behaviour is taken for a repeat, in either direction", () => {
  let differing = 0;
  const property = fc.property(fc.nat(), fc.constantFrom("edit", "drop", "add"), (pick, how) => {
    // Parsed anew, so that the edit reaches one copy of a shared message.
    const edited = JSON.parse(JSON.stringify(aTrace()));
    const places = placesIn(edited);
    const [owner, key] = places[pick % places.length];
    const isLeaf = typeof owner[key] !== "object" || owner[key] === null;
    if (!isLeaf && Array.isArray(owner[key])) owner[key].pop();
    else if (how === "add" && !Array.isArray(owner)) owner.error = "more";
    else if (how === "drop" && isLeaf) delete owner[key];
    else if (isLeaf) owner[key] = "other";
    if (jsonEqual(comparable(aTrace(), []), comparable(edited, []))) return;
    differing++;
    expect([isSameTrace(aTrace(), edited), isSameTrace(edited, aTrace())]).toEqual([false, false]);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(differing).toBeGreaterThan(300);
});
