import { expect, test } from "vitest";
import { differsFrom } from "../../src/compare/changes.js";
import { sameOutput } from "../../src/index.js";
import { ask, clientOf, user } from "../capture/trials.js";
import { trace } from "../graders/grading.js";
import { inProcess, outcomesOf } from "../support/in-process.js";
import { recorded } from "../support/request-runs.js";
import { startScriptedModel } from "../support/scripted-model.js";

test("an ignored part of structured output is no change in the reply or a later prompt, and causes no churn", async () => {
  let label = "refund";
  const model = await startScriptedModel(({ messages, index }) => ({
    text: messages[0].content === "x" ? JSON.stringify({ label, summary: `Take "${index}"` }, null, 2) : "Fine",
  }));
  const agent = async (input) => {
    const output = JSON.parse(await ask(clientOf(model), input));
    await ask(clientOf(model), `Is this fair? ${output.summary}`);
    return output;
  };
  const [p, fields] = [inProcess(), { agent, ignore: ["output.summary"], expect: [sameOutput()] }];
  await p.record(fields);
  const stored = p.baselines();
  expect(outcomesOf(await p.check(fields))).toEqual(["pass"]);
  expect(outcomesOf(await p.check(fields, { replay: true }))).toEqual(["pass"]);
  await p.record(fields);
  expect(p.baselines()).toEqual(stored);
  label = "fraud";
  expect(outcomesOf(await p.check(fields))).toEqual(["regression"]);
});

const replying = (output, output_text, more) => ({ output, calls: [{ output_text }], ...more });
const asking = (name, args, result = null) => ({
  calls: [{ tool_calls: [{ id: null, name, arguments: args }] }],
  tools: [{ name, arguments: args, result }],
});
const waiting = (queue, text) => ({
  ...replying(text, text),
  tools: [{ name: "status", result: { queue } }],
  calls: [{ output_text: text, input_messages: [user(`Note:\n${text}`)] }],
});
const tagged = (isNew) => ({ label: "a", ...(isNew && { summary: ["x", "y"] }) });

test.each([
  [
    "a fenced reply",
    false,
    (isNew) => replying(tagged(isNew), `\`\`\`json\n${JSON.stringify(tagged(isNew), null, 1)}\n\`\`\``),
  ],
  ["a reply in prose", false, (_, summary) => replying({ summary }, `In short: ${summary}.`)],
  [
    "a tool that only shapes the output",
    false,
    (_, summary) => ({ output: { summary }, ...asking("json", { summary }) }),
  ],
  ["a number from a tool", false, (isNew) => waiting(isNew ? 9 : 7, `Order 7 is number ${isNew ? 9 : 7}.`)],
  ["other words beside it", true, (isNew, summary) => replying({ summary }, `${isNew ? "No" : "Yes"}: ${summary}`)],
  [
    "a number that only starts alike",
    true,
    (isNew) => waiting(isNew ? 9 : 7, `Pay ${isNew ? 90 : 70} or ${isNew ? 9 : 7}.5`),
  ],
  ["another value in its place", true, (isNew) => waiting(isNew ? 9 : 7, `Number ${isNew ? 8 : 7}`)],
  ["a tool that acts on it", true, (_, summary) => ({ output: { summary }, ...asking("mail", { summary }, "sent") })],
])("with an ignored value in %s, the traces differ: %s", (_, differs, fieldsOf) => {
  const [before, after] = [trace(fieldsOf(false, "All is well")), trace(fieldsOf(true, "Quite good"))];
  const untouched = structuredClone(before);
  expect(differsFrom(recorded(before), after, ["output.summary", "tool_calls.result.queue"])).toBe(differs);
  expect([before, differsFrom(recorded(before), after, [])]).toEqual([untouched, true]);
});
