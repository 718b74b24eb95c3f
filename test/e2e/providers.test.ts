import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, project } from "../support/project.js";
import { serve, startScriptedModel } from "../support/scripted-model.js";
import { answerAboutOrders } from "../support/sdk-agents/script.js";

const sendJson = (response, value, status = 200, headers = {}) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));

/** The gateway's answers come from the scripted model. The others need fields that it doesn't have. */
async function startShopModel(orderId) {
  const gateway = await startScriptedModel((request) => {
    const script = answerAboutOrders(request);
    return script.toolCalls ? { toolCalls: [{ name: "lookup_order", arguments: { id: orderId() } }] } : script;
  });
  return serve(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray()).toString();
    if (incoming.url.endsWith("/language-model")) {
      const headers = { "ai-language-model-id": incoming.headers["ai-language-model-id"] };
      return sendJson(
        response,
        await (await fetch(gateway.url + incoming.url, { method: "POST", headers, body })).json(),
      );
    }
    const output = [
      { type: "mcp_call", name: "get_order", server_label: "shop", arguments: "{}", output: "shipped" },
      { type: "function_call", call_id: "c", name: "notify", namespace: "staging", arguments: "{}" },
    ];
    if (incoming.url.endsWith("/responses")) return sendJson(response, { status: "completed", output });
    const billed = body.includes("Think hard") ? { total_tokens: 2050, cost: 0.0213 } : {};
    const usage = { prompt_tokens: 40, completion_tokens: 10, ...billed };
    sendJson(response, { choices: [{ message: { content: "Yes" }, finish_reason: "stop" }], usage });
  });
}

test("what format version 1 didn't see is no change, what it saw still counts, and record adds the rest", async () => {
  let orderId = "A-1";
  const model = await startShopModel(() => orderId);
  const p = project({}, { packages: ["ai"], env: { MODEL_URL: model.url } });
  cpSync(join(CHECKOUT, "test/fixtures/unseen-calls"), p.dir, { recursive: true });
  const passing = { gateway: "pass", mixed: "pass", "by-hand": "pass", hosted: "pass", cost: "pass", schema: "pass" };
  const first = await p.report("check --root root --strict");
  expect([first.outcomes, first.code], first.all).toEqual([passing, 0]);

  const reordered = { env: { FIELDS: "answer,working" } };
  orderId = "A-2";
  const edited = await p.report("check --root root", reordered);
  expect(edited.outcomes).toEqual({ ...passing, mixed: "regression", schema: "changed" });
  expect(edited.stdout).toMatch(/field_order.*working, answer.*answer, working/);
  const replayed = await p.report("check --root root --replay --case schema --case cost --case hosted", reordered);
  expect(replayed.outcomes, replayed.all).toEqual({ hosted: "pass", cost: "pass", schema: "regression" });

  orderId = "A-1";
  expect((await p.run("record --root root")).code).toBe(0);
  const stored = (name) => p.json(`root/baselines/shop/${name}.json`);
  expect(Object.keys(passing).map((name) => stored(name).format_version)).toEqual([2, 2, 2, 2, 2, 1]);
  expect(stored("hosted").tool_calls.map(({ name }) => name)).toEqual(["get_order", "notify"]);
  expect(stored("cost").total_cost_usd).toBe(0.0213);
  expect((await p.report("check --root root --replay --strict")).outcomes).toEqual(passing);
  orderId = "A-2";
  expect((await p.report("check --root root --case gateway")).outcomes).toEqual({ gateway: "regression" });
});

test("a spend limit is tried once, and stops the run", async () => {
  let requests = 0;
  const error = {
    type: "rate_limit_error",
    message: "Capped",
    details: { error_code: "enforced_spend_limit_reached" },
  };
  const server = await serve((_, response) => {
    requests++;
    sendJson(response, { type: "error", error }, 429, { "x-should-retry": "false" });
  });
  const suite = `
    import Anthropic from "@anthropic-ai/sdk";
    import { suite } from "agentprdiff";
    const client = new Anthropic({ baseURL: "${server.url}", apiKey: "test" });
    const agent = (content) => client.messages.create({ model: "m", max_tokens: 9, messages: [{ role: "user", content }] });
    export default suite({ name: "s", agent, cases: ["a", "b", "c"].map((name) => ({ name, input: name, expect: [] })) });`;
  const p = project({ "suites/s.mjs": suite }, { packages: ["@anthropic-ai/sdk"] });
  const { code, all } = await p.run("record --concurrency 1");
  expect([code, requests], all).toEqual([2, 1]);
  expect(all).toMatch(/Stopped early.*Capped.*quota/s);
});

test("Vertex AI replays with no credentials", async () => {
  const model = await startScriptedModel(() => ({ text: "Hi" }));
  let logins = 0;
  const login = await serve((_, response) => {
    logins++;
    sendJson(response, { access_token: "real-token-0123456789", expires_in: 3600 });
  });
  const suite = `
    import { GoogleGenAI } from "@google/genai";
    import { contains, suite } from "agentprdiff";
    const { models } = new GoogleGenAI({ vertexai: true, project: "shop", location: "global", httpOptions: { baseUrl: "${model.url}" } });
    const agent = async (contents) => (await models.generateContent({ model: "gemini-2.5-flash", contents })).text;
    export default suite({ name: "s", agent, cases: [{ name: "a", input: "Hi", expect: [contains("Hi")] }] });`;
  const account = { type: "external_account_authorized_user", project_id: "shop", client_id: "id", refresh_token: "r" };
  const p = project(
    { "suites/s.mjs": suite, "account.json": JSON.stringify({ ...account, token_url: `${login.url}/token` }) },
    { packages: ["@google/genai"], env: { METADATA_SERVER_DETECTION: "none" } },
  );
  const recorded = await p.run("record", { env: { GOOGLE_APPLICATION_CREDENTIALS: p.path("account.json") } });
  expect(recorded.code, recorded.all).toBe(0);
  expect(model.requests[0].headers.authorization).toBe("Bearer real-token-0123456789");
  const { outcomes, all } = await p.report("check --replay --strict");
  expect([outcomes, model.requests.length, logins], all).toEqual([{ a: "pass" }, 1, 1]);
});
