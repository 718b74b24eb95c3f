import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { SYSTEM } from "../support/sdk-agents/orders.mjs";
import { answerAboutOrders } from "../support/sdk-agents/script.js";
import { installed, startShop } from "./support.js";

/** `catches` says that the SDK hands a tool's error to the model. With the others the agent just crashes. */
const AGENTS = [
  { sdk: "openai_chat", wire: "openai-chat" },
  { sdk: "openai_responses", wire: "openai-responses" },
  { sdk: "anthropic", wire: "anthropic", catches: true },
  { sdk: "langchain", model: "openai:gpt-4o", wire: "openai-chat", catches: true },
  { sdk: "langchain", model: "anthropic:claude-haiku-4-5", wire: "anthropic", catches: true },
  { sdk: "pydantic_ai", model: "openai-responses:gpt-4o", wire: "openai-responses", catches: true },
  { sdk: "pydantic_ai", model: "anthropic:claude-haiku-4-5", wire: "anthropic", catches: true },
  { sdk: "openai_agents", wire: "openai-responses", catches: true },
];
const MODES = ["plain", "streamed"];

const source = (name: string): string => readFileSync(new URL(`python/${name}.py`, import.meta.url), "utf8");

/** Anthropic's tool runner leaves the conversation with the server, and sends only what is new. */
function startModelWithThreads() {
  const threads = new Map();
  return startScriptedModel(({ body, messages: added, index }) => {
    const messages = [...(threads.get(body.thread?.previous_message_id) ?? []), ...added];
    threads.set(`msg_${index + 1}`, messages);
    return answerAboutOrders({ messages });
  });
}

async function pythonProject({ sdk, model: modelName = "" }) {
  const [model, shop] = await Promise.all([startModelWithThreads(), startShop()]);
  const suites = `import { command, contains, httpCalled, noToolErrors, suite, toolCalled } from "agentprdiff";
    export const [plain, streamed] = ${JSON.stringify(MODES)}.map((name) => suite({
      name,
      agent: command([${JSON.stringify(installed("python/bin/python"))}, "agent.py", name, "${modelName}"]),
      cases: [{
        name,
        input: \`Where is \${process.env.ORDER}?\`,
        expect: [contains("shipped"), toolCalled("lookup_order"), httpCalled("GET /orders/A-1"), noToolErrors()],
      }],
    }));`;
  const { OPENAI_API_KEY, ANTHROPIC_API_KEY, OPENAI_BASE_URL, ANTHROPIC_BASE_URL } = model.env;
  const repo = project(
    {
      "agent.py": source(`on_${sdk}`),
      "orders.py": source("orders"),
      "suites/orders.mjs": suites,
      ".gitignore": "__pycache__\n",
    },
    {
      env: {
        OPENAI_BASE_URL,
        ANTHROPIC_BASE_URL,
        OPENAI_AGENTS_DISABLE_TRACING: "1",
        SHOP_URL: shop.url,
        ORDER: "A-1",
      },
    },
  );
  return { repo, model, shop, keys: { OPENAI_API_KEY, ANTHROPIC_API_KEY } };
}

test.each(AGENTS)("$sdk on $wire records, plain and streamed, and replays with no key", async (agent) => {
  const { repo, model, shop, keys } = await pythonProject(agent);
  const recorded = await repo.report("record", { env: keys });
  expect([recorded.code, recorded.outcomes], recorded.all).toEqual([0, { plain: "new", streamed: "new" }]);
  expect(recorded.all).not.toMatch(/warning/i);
  expect(model.requests.map(({ wire, streamed }) => `${wire} ${streamed}`).sort()).toEqual(
    [false, false, true, true].map((streamed) => `${agent.wire} ${streamed}`),
  );
  for (const mode of MODES) {
    const trace = repo.baseline(`.agentprdiff/baselines/${mode}/${mode}.json`);
    const asked = { name: "lookup_order", arguments: { id: "A-1" } };
    const input_messages = [
      { role: "system", content: SYSTEM },
      { role: "user", content: "Where is A-1?" },
    ];
    expect(trace, mode).toMatchObject({
      output: "Order A-1 has shipped. ✓",
      llm_calls: [
        { input_messages, output_text: "Let me look.", tool_calls: [asked], tools: [{ name: "lookup_order" }] },
        { output_text: "Order A-1 has shipped. ✓", tool_calls: [], prompt_tokens: 200, cached_tokens: 64 },
      ],
      tool_calls: [{ ...asked, error: null, result: expect.toSatisfy((r) => JSON.stringify(r).includes("shipped")) }],
      http_calls: [{ method: "GET" }],
    });
    expect(trace.total_cost_usd).toBeGreaterThan(0);
  }
  const stored = repo.list(".agentprdiff").map((file) => repo.read(`.agentprdiff/${file}`));
  expect(stored.join()).not.toContain(keys.OPENAI_API_KEY);

  // The model and the frameworks make new ids for a second run.
  repo.commit();
  const again = await repo.run("record --case streamed", { env: keys });
  expect([again.code, repo.status()], again.all).toEqual([0, ""]);

  const replayed = await repo.report("check --replay");
  expect([replayed.code, replayed.outcomes], replayed.all).toEqual([0, { plain: "pass", streamed: "pass" }]);

  repo.write({ "orders.py": source("orders").replace("politely", "curtly") });
  const edited = await repo.run("check --replay --case streamed");
  expect([edited.code, edited.stdout], edited.all).toEqual([1, expect.stringContaining("curtly")]);
  expect([model.requests.length, shop.requests.length]).toEqual([6, 3]);
});

test.each(AGENTS.filter((agent) => agent.catches))("$sdk on $wire shows a tool's error", async (agent) => {
  const { repo, keys } = await pythonProject(agent);
  const { all } = await repo.run("record --case plain", { env: { ...keys, ORDER: "A-0" } });
  expect(all).toContain("1 tool call failed");
});
