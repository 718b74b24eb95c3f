import fc from "fast-check";
import { expect, test } from "vitest";
import { readAdvice } from "../../../src/features/probe/advice.js";
import { askJudge } from "../../../src/graders/judges/judge.js";
import { isHarnessError } from "../../../src/platform/errors.js";

function ask(kind, answer) {
  const judging = { offline: false, recorded: [], asked: new Map(), keep() {}, spend() {}, mask: (text) => text };
  const question = { kind, rubric: "Is polite", sections: [["output", "Hello"]] };
  return askJudge(question, () => answer, judging, new AbortController().signal);
}

const words = ["{", "}", "[", "]", '"', "\\", ":", ",", "```", "<think>", "</think>", "true", "7", "0.5", " "];
const whole = ['{"score":0.5}', '"score":', '{"summary":"a","improvements":[]}', '"reason":'];
const replies = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.array(fc.constantFrom(...words, ...whole), { maxLength: 6 }).map((parts) => parts.join("")),
);

test("a verdict keeps the key under which committed baselines store it", async () => {
  expect((await ask("pass", true)).key).toBe("41c655eb465e");
});

test("any answer of a judge is a score from 0 to 1, or a HarnessError", async () => {
  const property = fc.asyncProperty(fc.oneof(replies, fc.anything()), async (answer) => {
    const result = await ask("score", answer).catch((error) => error);
    if (result instanceof Error) expect(isHarnessError(result)).toBe(true);
    else expect(typeof result.verdict === "number" && result.verdict >= 0 && result.verdict <= 1).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("any reply to a request for advice is advice, or a HarnessError", () => {
  const property = fc.property(replies, (reply) => {
    let summary = "a";
    try {
      summary = readAdvice(reply, []).summary;
    } catch (error) {
      expect(isHarnessError(error)).toBe(true);
    }
    expect(summary).toBe("a");
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
