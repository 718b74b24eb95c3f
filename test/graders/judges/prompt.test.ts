import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJsonReply } from "../../../src/graders/judges/prompt.js";

test.each([
  ['{"score":0}', { score: 0 }],
  ['```json\n{"score":0}\n```', { score: 0 }],
  ['<think>Perhaps {"score":0.9}</think>{"score":0}', { score: 0 }],
  ['My verdict:\n{"reason":"a } in text","score":0}\nThanks', { reason: "a } in text", score: 0 }],
  ['It says { "score": 1 }. Mine: {"score":0}', { score: 0 }],
  ['It says {"score":1}.', undefined],
  ['Either {"score":0.2} or {"score":0.9}', undefined],
  ['At first {"score":0.9}, but {"reason":"cut sho', undefined],
  ['[{"score":0}]', undefined],
  ["pass", undefined],
])("the reply %j reads as %j", (reply, answer) => {
  expect(parseJsonReply(reply, JSON.stringify({ note: 'Answer {"score": 1}' }))).toEqual(answer);
});

test("an answer reads back whatever its reason holds", () => {
  const words = fc.array(fc.oneof(fc.string(), fc.constantFrom("```", "</think>", '"score":1', "}", "\\")));
  const wrap = fc.constantFrom(
    (json) => json,
    (json) => `\`\`\`json\n${json}\n\`\`\``,
    (json) => `Verdict: ${json}.`,
    (json) => `<think>hm</think>${json}`,
  );
  const property = fc.property(words, wrap, (parts, wrapped) => {
    const answer = { reason: parts.join(""), score: 0 };
    expect(parseJsonReply(wrapped(JSON.stringify(answer)))).toEqual(answer);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
