import { expect, test } from "vitest";
import { comparableBoth } from "../../src/compare/behaviour.js";
import { carryOver } from "../../src/compare/carry-over.js";
import { differsFrom } from "../../src/compare/changes.js";
import { diffTraces } from "../../src/compare/diff.js";
import { ask, clientOf, replayTrial, runTrial } from "../capture/trials.js";
import { startScriptedModel } from "../support/scripted-model.js";

const objectWith = (fields) => ({
  type: "object",
  properties: Object.fromEntries(fields.map((name) => [name, { type: "string" }])),
});
const asSchema = (schema) => ({ response_format: { type: "json_schema", json_schema: { name: "r", schema } } });
const asTool = (parameters) => ({ tools: [{ type: "function", function: { name: "r", parameters } }] });
const [FIRST, SECOND] = [objectWith(["working", "answer"]), objectWith(["answer", "working"])];

async function trials(...settings) {
  const client = clientOf(await startScriptedModel(() => ({ text: "{}" })));
  const agents = settings.map((more) => () => ask(client, "Hi", more));
  const [before, after] = [await runTrial(agents[0]), await runTrial(agents[1])];
  const diff = diffTraces(...comparableBoth(before.trace, after.trace, []));
  const { miss } = (await replayTrial(agents[1], before)).replay;
  return { before: before.trace, after: after.trace, diff, miss };
}

test.each([
  ["a response schema", asSchema],
  ["a nested object", (items) => asSchema({ type: "object", properties: { properties: { type: "array", items } } })],
  ["a forced tool", (schema) => ({ ...asTool(schema), tool_choice: { type: "function", function: { name: "r" } } })],
])("another order of fields in %s is an edit, live and replayed, and is saved", async (_, settingsOf) => {
  const { before, after, diff, miss } = await trials(settingsOf(FIRST), settingsOf(SECOND));
  expect(differsFrom({ trace: before }, after, [])).toBe(true);
  expect([diff.first_divergence, miss.summary]).toEqual(Array(2).fill(expect.stringMatching(/answer|tool definition/)));
  expect(differsFrom({ trace: carryOver(before, after, { ids: true, latencies: true }) }, after, [])).toBe(false);
});

test.each([
  ["a schema's own keywords", asSchema(FIRST), asSchema({ properties: FIRST.properties, type: "object" })],
  ["a tool that the model may choose", asTool(FIRST), asTool(SECOND)],
])("the order of %s is no edit", async (_, ...settings) => {
  const { before, after, miss } = await trials(...settings);
  expect([differsFrom({ trace: before }, after, []), miss]).toEqual([false, undefined]);
});

test("a new field is one change", async () => {
  const { diff } = await trials(asSchema(FIRST), asSchema(objectWith(["working", "answer", "source"])));
  expect(diff.steps[0].values.map(({ path }) => path.split(".").at(-1))).toEqual(["source"]);
});
