import { expect, test } from "vitest";
import { ADVICE_TEMPLATE_VERSION, advicePrompt, readAdvice } from "../../../src/features/probe/advice.js";
import { sha256 } from "../../../src/platform/json.js";

test("the template's wording changes only with its version", () => {
  const hash = sha256(
    advicePrompt([])
      .replaceAll("\r\n", "\n")
      .replace(/Everything between tags.*/, ""),
  ).slice(0, 12);
  expect([ADVICE_TEMPLATE_VERSION, hash]).toEqual([1, "87cf7ed9fc7c"]);
});

test("a run's text reaches the prompt as it is", () => {
  expect(advicePrompt([["run", "echo $& {{data}}"]])).toContain("\necho $& {{data}}\n");
});

test("advice is read from a fenced reply, and cut to five items", () => {
  const reply = `\`\`\`json\n${JSON.stringify({ summary: "Fine,\n mostly.", improvements: [..."abcdefg"] })}\n\`\`\``;
  expect(readAdvice(reply, [])).toEqual({ summary: "Fine, mostly.", friction: [], improvements: [..."abcde"] });
});

test.each(["", "Looks fine.", '{"summary": "x", "improvements": [1]}'])("the reply %j is no advice", (reply) => {
  expect(() => readAdvice(reply, [])).toThrow("must be JSON with a summary and improvements");
});
