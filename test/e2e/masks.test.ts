import { expect, test } from "vitest";
import { baselineOf, suiteProject } from "../support/suites.js";

const CARD = "4111111111111111";
const everything = (p, ...results) =>
  [...p.list(".agentprdiff").map((file) => p.read(`.agentprdiff/${file}`)), ...results.map(({ all }) => all)].join();

test("a crash, a speaker's name, a grader's log and a key set in a hook leak nothing", async () => {
  const p = suiteProject(`mask: [{ field: "input", pattern: "5[0-9]{15}" }, { field: "output", pattern: "4[0-9]{15}" }],
    beforeAll: () => { env.SERVICE_TOKEN = "set-late-" + "t".repeat(16); },
    agent: (input, { trace }) => {
      trace.recordLlmCall({ model: "m", input_messages: [{ role: "user", name: input, content: env.SERVICE_TOKEN }], output_text: input === "say" ? "${CARD}" : "" });
      if (input !== "hello") throw new Error("no: " + input);
      return "${CARD}";
    },
    cases: [
      { name: "turns", turns: [{ input: "hello" }, { input: "5500000000000004" }] },
      { name: "crash", input: "say" },
      { name: "logs", input: "hello", expect: [({ output }) => Boolean(console.log("graded", output))] },
    ]`);
  const result = await p.run("check");
  expect([result.code, result.stdout]).toEqual([1, expect.stringContaining("graded <masked>")]);
  expect(everything(p, result)).not.toMatch(/4111111111111111|5500000000000004|set-late-/);
});

test("a leak stays a failure under --from, and accept won't write what a newer mask removes", async () => {
  const p = suiteProject(`mask: env.MASK ? [{ field: "output", pattern: "[0-9]{16}" }] : [], agent: () => "${CARD}",
    cases: [{ name: "a", expect: [t.notContains("4111")] }]`);
  const masked = { env: { MASK: "1" } };
  await p.run("check");
  expect(await p.run("accept", masked)).toMatchObject({ code: 2, stderr: expect.stringContaining("today's masks") });
  expect(p.exists(baselineOf("a"))).toBe(false);
  await p.run("check", masked);
  expect((await p.run("check --from last", masked)).code).toBe(1);
});

test("ignored metadata, and the tokens of an ignored result, cause no churn", async () => {
  const p =
    suiteProject(`ignore: ["metadata.id", "tool_calls.result"], cases: [{ name: "a" }], agent: (_, { trace }) => {
    trace.metadata.id = String(process.hrtime.bigint());
    trace.recordToolCall({ name: "news", result: env.NEWS });
    trace.recordLlmCall({ model: "m", prompt_tokens: env.NEWS.length, completion_tokens: 1 });
  }`);
  await p.run("record", { env: { NEWS: "none" } });
  p.commit();
  await p.run("record", { env: { NEWS: "much more today" } });
  expect(p.status()).toBe("");
});
