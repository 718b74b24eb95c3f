import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { SYSTEM, TOOL } from "../support/sdk-agents/orders.mjs";
import { answerAboutOrders } from "../support/sdk-agents/script.js";

/** Each agent's file, and its name in the docs. */
const SDKS = {
  "openai-chat": "`openai`, `chat.completions`",
  "openai-responses": "`openai`, `responses`",
  anthropic: "`@anthropic-ai/sdk`",
  gemini: "`@google/genai`",
  bedrock: "`@aws-sdk/client-bedrock-runtime`",
  "ai-sdk": "`ai` with `@ai-sdk/openai`",
  langchain: "`@langchain/openai`",
  "openai-agents": "`@openai/agents`",
};
const FORMATS = {
  "openai-chat": "Chat Completions",
  "openai-responses": "Responses",
  anthropic: "Messages",
  gemini: "generateContent",
  bedrock: "Converse",
};
const PACKAGES = [
  ...["openai", "@anthropic-ai/sdk", "@google/genai", "@aws-sdk/client-bedrock-runtime", "@smithy/fetch-http-handler"],
  ...["ai", "@ai-sdk/openai", "@langchain/core", "@langchain/openai", "@openai/agents"],
];
const ORDERS = Array.from({ length: 8 }, (_, at) => `A-${at + 1}`);
const SUITES = Object.keys(SDKS).flatMap((sdk) => [`${sdk}.plain`, `${sdk}.streamed`]);

function sdkProject(env) {
  const fixture = (name) => [
    `src/${name}.mjs`,
    readFileSync(join(CHECKOUT, `test/support/sdk-agents/${name}.mjs`), "utf8"),
  ];
  const suiteFile = (sdk) => `
    import { contains, suite, toolCalled } from "agentprdiff";
    import { agent } from "../src/${sdk}.mjs";

    export const [plain, streamed] = ["${sdk}.plain", "${sdk}.streamed"].map((name) => suite({
      name,
      agent: agent({ streamed: name.endsWith("streamed") }),
      cases: ${JSON.stringify(ORDERS)}.map((id) => ({
        name: id,
        input: \`Where is \${id}? [\${name}]\`,
        expect: [contains(id), toolCalled("lookup_order", { args: { id }, maxTimes: 1 })],
      })),
    }));`;
  const files = [
    ...["orders", ...Object.keys(SDKS)].map(fixture),
    ...Object.keys(SDKS).map((sdk) => [`suites/${sdk}.mjs`, suiteFile(sdk)]),
  ];
  return project(Object.fromEntries(files), { packages: PACKAGES, env });
}

const suiteOf = (request) => /\[(.+)\]/.exec(request.messages[1].content)[1];

/** Answers a suite's first calls only once all eight have come, last first. LangChain's queue lets in just two. */
function startCrowdedModel() {
  const waiting = new Map(SUITES.map((name) => [name, []]));
  return startScriptedModel(async (request) => {
    const answer = answerAboutOrders(request);
    const name = suiteOf(request);
    if (name.startsWith("langchain")) return { ...answer, delayMs: 10 };
    const crowd = waiting.get(name);
    if (!answer.toolCalls || crowd.length === ORDERS.length) return answer;
    await new Promise((resolve) => {
      if (crowd.push(resolve) === ORDERS.length) for (const release of crowd.toReversed()) release();
    });
    return { ...answer, chunkDelayMs: 1 };
  });
}

function expectOwnCalls(trace, name, id) {
  const asked = { name: "lookup_order", arguments: { id } };
  expect(trace, `${name}/${id}`).toMatchObject({
    output: `Order ${id} has shipped. ✓`,
    llm_calls: [
      {
        output_text: "Let me look.",
        tool_calls: [asked],
        parameters: { temperature: 0 },
        tools: [{ name: TOOL.name }],
      },
      { output_text: `Order ${id} has shipped. ✓`, tool_calls: [] },
    ],
    tool_calls: [{ ...asked, error: null }],
  });
  expect(trace.llm_calls[0].input_messages).toEqual([
    { role: "system", content: SYSTEM },
    { role: "user", content: `Where is ${id}? [${name}]` },
  ]);
  const { result } = trace.tool_calls[0];
  expect(typeof result === "string" ? JSON.parse(result) : result).toEqual({ id, status: "shipped" });
}

/** What the traces hold beyond prompts, text, tool calls and results, in the docs' words. */
function alsoCaptured(traces) {
  const checks = {
    reasoning: (trace) => trace.llm_calls[0].reasoning === "A lookup is due.",
    tokens: (trace) => trace.total_prompt_tokens === 300 && trace.total_completion_tokens === 30,
    "cached tokens": (trace) => trace.llm_calls[1].cached_tokens === 64,
    cost: (trace) => trace.total_cost_usd > 0,
    "model version": (trace) => trace.llm_calls[0].response_model !== undefined,
  };
  return Object.keys(checks)
    .filter((what) => traces.every(checks[what]))
    .join(", ");
}

test("every SDK's tool loop is captured as the docs say, records without churn, and replays with no key", async () => {
  const model = await startCrowdedModel();
  const isKey = ([name]) => /KEY|TOKEN/.test(name);
  const keys = Object.fromEntries(Object.entries(model.env).filter(isKey));
  const repo = sdkProject(Object.fromEntries(Object.entries(model.env).filter((entry) => !isKey(entry))));
  const outcomesOf = ({ report }) =>
    report.cases.map((one) => `${one.suite_name}/${one.case_name}: ${one.outcome}`).sort();
  const allAre = (outcome) => SUITES.flatMap((name) => ORDERS.map((id) => `${name}/${id}: ${outcome}`)).sort();

  const recorded = await repo.run("record --timeout 60000", { env: keys });
  expect(recorded.code, recorded.all).toBe(0);
  expect(model.requests).toHaveLength(SUITES.length * ORDERS.length * 2);
  expect(model.requests.filter((request) => request.streamed !== suiteOf(request).endsWith("streamed"))).toEqual([]);
  const baseline = (name, id) => repo.baseline(`.agentprdiff/baselines/${name}/${id}.json`);
  for (const name of SUITES) for (const id of ORDERS) expectOwnCalls(baseline(name, id), name, id);

  const rows = Object.entries(SDKS).map(([sdk, title]) => {
    const traces = ["plain", "streamed"].flatMap((mode) => ORDERS.map((id) => baseline(`${sdk}.${mode}`, id)));
    const { wire } = model.requests.find((request) => suiteOf(request) === `${sdk}.plain`);
    return `| ${title} | ${FORMATS[wire]} | \`${traces[0].llm_calls[0].provider}\` | ${alsoCaptured(traces)} |`;
  });
  const docs = readFileSync(join(CHECKOUT, "docs/providers.md"), "utf8").replace(/ +/g, " ");
  expect(/^\| SDK .*\n.*\n((?:\|.*\n)+)/m.exec(docs)[1].trim().split("\n")).toEqual(rows);
  expect(
    repo.list(".agentprdiff").filter((file) => repo.read(`.agentprdiff/${file}`).includes(keys.OPENAI_API_KEY)),
  ).toEqual([]);

  // The model makes new ids and signatures for a second run.
  repo.commit();
  const again = await repo.run("record --case A-1", { env: keys });
  expect(again.code, again.all).toBe(0);
  expect(model.requests).toHaveLength(SUITES.length * (ORDERS.length + 1) * 2);
  expect(repo.status()).toBe("");

  await model.close();
  const replayed = await repo.report("check --replay");
  expect(outcomesOf(replayed), replayed.all).toEqual(allAre("pass"));
  expect(replayed.code).toBe(0);

  repo.write({ "src/orders.mjs": repo.read("src/orders.mjs").replace("politely", "curtly") });
  const edited = await repo.report("check --replay --case A-1");
  expect(edited.code, edited.all).toBe(1);
  expect(outcomesOf(edited)).toEqual(allAre("regression").filter((line) => line.includes("A-1")));
  expect(edited.stdout.match(/curtly/g), edited.stdout).toHaveLength(1);
}, 300_000);
