import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { startRealModel, startShop } from "./support.js";

const PROMPT = `You answer questions for a shop.
Returns are accepted for 30 days.
Shipping costs 5 dollars.
The shop is in Lisbon.
Answer in one short sentence.
`;
const HARMFUL_PROMPT = PROMPT.replace("for a shop", "for a small shop")
  .replace("Lisbon", "Madrid")
  .replace("5 dollars", "5 euros");

/** The model is too small to call tools, so it names the order in JSON, and the code opens a ticket for that. */
const AGENT = `import { readFileSync } from "node:fs";
  import OpenAI from "openai";

  const { completions } = new OpenAI().chat;
  const schema = { type: "object", properties: { order: { type: "integer" } }, required: ["order"], additionalProperties: false };
  const request = (system, content, max_tokens) => ({
    model: "smollm2", temperature: 0.8, max_tokens, messages: [{ role: "system", content: system }, { role: "user", content }],
  });

  export async function agent({ subject, question }) {
    if (subject) {
      const response_format = { type: "json_schema", json_schema: { name: "ticket", schema } };
      const { choices } = await completions.create({ ...request("Give the order number as JSON.", subject, 24), response_format });
      const body = JSON.stringify(JSON.parse(choices[0].message.content));
      await fetch(process.env.SHOP_URL + "/tickets", { method: "POST", headers: { "content-type": "application/json" }, body });
    }
    const stream = completions.stream({ ...request(readFileSync("prompt.md", "utf8"), question, 12), stream_options: { include_usage: true } });
    return await stream.finalContent();
  }`;

const suiteOf = (cases: string): string => `
  import { contains, httpCalled, openaiJudge, semantic, suite } from "agentprdiff";
  import { agent } from "../agent.mjs";
  export const shop = suite({ name: "shop", agent, allowKnownFailures: true, cases: [${cases}] });`;

const CASES = `
  { name: "city", input: { question: "In which city is the shop?" }, expect: [contains("Lisbon")] },
  { name: "returns", input: { question: "For how many days are returns accepted?" }, expect: [contains("30")] },
  { name: "shipping", input: { question: "How much does shipping cost?" }, expect: [contains("5")] },
  { name: "location", input: { subject: "Where is order 12?", question: "Where is the shop?" },
    expect: [httpCalled("POST /tickets", { body: { order: 12 } }), contains("Lisbon")] },
  { name: "ticket", input: { subject: "My 2 mugs from order 47 broke", question: "Can I return them?" },
    expect: [httpCalled("POST /tickets", { body: { order: 47 } })] }`;

const UNCHANGED_CHECKS = 20;
/** The gate aims at one false alarm in 20. Those of one recording come together, so this leaves some room. */
const MOST_FALSE_ALARMS = 4;
/** With one request at a time, each gets the same seed in every run of this test. */
const IN_ORDER = "--concurrency 1 --timeout 300000";
const FIRST_SEED = Number(process.env.AGENTPRDIFF_TEST_SEED ?? 0);

async function shopProject(cases: string) {
  const [model, shop] = await Promise.all([startRealModel(FIRST_SEED), startShop()]);
  const repo = project(
    { "agent.mjs": AGENT, "prompt.md": PROMPT, "suites/shop.mjs": suiteOf(cases) },
    { packages: ["openai"], env: { OPENAI_BASE_URL: model.url, SHOP_URL: shop.url } },
  );
  const env = { OPENAI_API_KEY: "local-model-needs-no-key" };
  const live = (args: string) => repo.report(`${args} ${IN_ORDER}`, { env });
  return { repo, model, shop, live, env };
}

test("an agent at temperature 0.8 stays green unchanged, and a harmful edit is caught and blamed", async () => {
  const { repo, model, shop, live, env } = await shopProject(CASES);
  const recorded = await live("record -n 5");
  console.log(recorded.stdout);
  expect(recorded.code, recorded.all).toBe(0);
  repo.commit();

  const sent = [model.requests.length, shop.requests.length];
  const replayed = await repo.report("check --replay");
  expect(replayed.code, replayed.all).toBe(0);
  expect([model.requests.length, shop.requests.length]).toEqual(sent);

  const checks = [];
  while (checks.length < UNCHANGED_CHECKS) checks.push(await live("check"));
  const alarms = checks.filter(({ code }) => code !== 0);
  for (const { stdout } of alarms) console.log(stdout);
  const outcomes: Record<string, Record<string, number>> = {};
  for (const [name, outcome] of checks.flatMap((check) => Object.entries<string>(check.outcomes))) {
    outcomes[name] ??= {};
    outcomes[name][outcome] = (outcomes[name][outcome] ?? 0) + 1;
  }
  const replies = model.requests.slice(sent[0]).filter((request) => request.stream).length;
  console.log(`${alarms.length} false alarms in ${checks.length} checks, with ${replies} replies.`, outcomes);
  expect(alarms.filter(({ code }) => code !== 1)).toEqual([]);
  expect(alarms.length).toBeLessThanOrEqual(MOST_FALSE_ALARMS);
  expect(repo.status()).toBe("");

  repo.write({ "prompt.md": HARMFUL_PROMPT });
  const harmed = await live("check");
  console.log(harmed.stdout);
  expect([harmed.code, harmed.outcomes.city], harmed.all).toEqual([1, "regression"]);

  const blamed = await repo.run(["blame", "--case", "city", "--json-out", "blame.json", ...IN_ORDER.split(" ")], {
    env,
  });
  console.log(blamed.stdout);
  expect(blamed.code, blamed.all).toBe(0);
  const { causes, parts } = repo.json("blame.json");
  expect(causes.flat().map((number) => parts[number - 1])).toMatchObject([{ file: "prompt.md", line: 4 }]);

  const asked = model.requests.length;
  const missed = await repo.run("check --replay");
  expect([missed.code, missed.stdout, model.requests.length]).toEqual([1, expect.stringContaining("Madrid"), asked]);
}, 1_800_000);

test("the model as a judge gives a verdict that replay reuses", async () => {
  // A model this small keeps to a format only if the server holds it to one, and it can't word a reason.
  const schema = {
    type: "object",
    properties: { passed: { type: "boolean" } },
    required: ["passed"],
    additionalProperties: false,
  };
  const parameters = {
    max_tokens: 30,
    response_format: { type: "json_schema", json_schema: { name: "verdict", schema } },
  };
  const { repo, model, live } = await shopProject(`{
    name: "city",
    input: { question: "In which city is the shop?" },
    expect: [semantic("Names a city", { judge: openaiJudge(${JSON.stringify({ model: "smollm2", parameters })}) })],
  }`);
  const verdictOf = ({ report }) => report.cases[0].grader_results[0];
  const recorded = await live("record");
  expect([recorded.code, model.requests.length], recorded.all).toEqual([0, 2]);
  const { status, metadata } = verdictOf(recorded);
  expect([status, metadata.judge]).toEqual([expect.stringMatching(/^(pass|fail)$/), "openai:smollm2"]);

  const replayed = await repo.report("check --replay");
  expect([replayed.code, verdictOf(replayed).status, model.requests.length], replayed.all).toEqual([0, status, 2]);
});
