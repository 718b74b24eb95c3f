import fc from "fast-check";
import { expect, test } from "vitest";
import { TrialRecorder } from "../../src/capture/recorder.js";
import { promptMapper } from "../../src/core/prompts.js";
import { jsonEqual } from "../../src/platform/json.js";

test("prompts that grow, shrink and slide are mapped as one by one, with each message mapped once", () => {
  const prompts = fc.array(fc.array(fc.nat(3), { maxLength: 5 }));
  fc.assert(
    fc.property(prompts, (given) => {
      const seen = [];
      const map = promptMapper((message) => {
        seen.push(message);
        return [message];
      });
      expect(given.map((prompt) => map(prompt))).toEqual(given.map((prompt) => prompt.map((message) => [message])));
      expect(seen).toEqual([...new Set(given.flat())]);
    }),
    { seed: 1 },
  );
});

test("a prompt is mapped rightly where only some of its messages change", () => {
  const halve = (message) => (message === 2 ? 1 : message);
  const property = fc.property(fc.array(fc.array(fc.nat(3), { maxLength: 4 })), (given) => {
    const map = promptMapper(halve);
    expect(given.map((prompt) => map(prompt))).toEqual(given.map((prompt) => prompt.map(halve)));
  });
  fc.assert(property, { seed: 1 });
});

test("a message that the agent edits in place is recorded as it was at each call", () => {
  const recorder = new TrialRecorder();
  const messages = [{ role: "user", content: [{ text: "a" }] }];
  const record = () => recorder.recordLlmCall({ model: "m", input_messages: messages });
  record();
  messages[0].content[0].text = "b";
  messages.push({ role: "user", content: [] });
  record();
  messages.pop();
  record();
  expect(recorder.llmCalls.map((call) => call.input_messages.map((message) => message.content))).toEqual([
    [[{ text: "a" }]],
    [[{ text: "b" }], []],
    [[{ text: "b" }]],
  ]);
});

test("any edit deep in a long prompt's old message is recorded", () => {
  const edits = [
    (message) => (message.content[0].text = "b"),
    (message) => message.content.push({ text: "b" }),
    (message) => message.content.pop(),
    (message) => (message.name = "more"),
    (message) => delete message.content[0].text,
    (message) => message.content[0].when.setTime(5),
  ];
  for (const [at, edit] of edits.entries()) {
    const recorder = new TrialRecorder();
    const part = () => ({ text: "a", ...(at === 5 && { when: new Date(0) }) });
    const messages = Array.from({ length: 30 }, () => ({ role: "user", content: [part()] }));
    const record = () => recorder.recordLlmCall({ model: "m", input_messages: messages });
    for (let call = 0; call < 4; call++) record();
    const before = JSON.stringify(messages);
    edit(messages[7]);
    record();
    const recorded = recorder.llmCalls.slice(-2).map((call) => JSON.stringify(call.input_messages));
    expect(recorded).toEqual([before, JSON.stringify(messages)]);
  }
});

test("values are equal only if they have the same keys, whatever those are called", () => {
  for (const key of ["__proto__", "constructor", "a"]) {
    const [holding, other] = [JSON.parse(`{"${key}":{}}`), { b: {} }];
    expect([jsonEqual(holding, other), jsonEqual(other, holding), jsonEqual(holding, {})]).toEqual([
      false,
      false,
      false,
    ]);
    expect(jsonEqual(holding, structuredClone(holding))).toBe(true);
  }
  expect(jsonEqual({ a: undefined, b: 1 }, { b: 1, c: undefined })).toBe(true);
});
