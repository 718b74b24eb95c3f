import fc from "fast-check";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { withUnreported } from "../../../src/agents/coding/unreported-calls.js";
import { openModelProxy } from "../../../src/agents/sandbox/model-proxy.js";
import { relayReader } from "../../../src/agents/sandbox/relay.js";
import { llmCall } from "../../../src/core/trace.js";
import { scrubOwnEnv } from "../../support/coding-trial.js";
import { rounds } from "../../support/damage.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { startService } from "../../support/service.js";

const [KEY, PLACEHOLDER] = ["a-made-up-key-0123456789", "placeholder-for-the-key"];
const ASK = { model: "claude-haiku-4-5", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] };

beforeEach(() => void scrubOwnEnv());

function proxyTo(upstream, options = {}) {
  const calls = [];
  const onCall = (call) => calls.push(call);
  const proxy = openModelProxy({ upstream, key: KEY, network: "open", env: {}, onCall, fail() {}, ...options });
  onTestFinished(proxy.close);
  const post = (path, body = ASK, headers = { "x-api-key": PLACEHOLDER }) =>
    fetch(proxy.url + path, { method: "POST", headers, body: JSON.stringify(body), redirect: "manual" });
  return { ...proxy, calls, post };
}

test("the key replaces the placeholder in a login header, and nowhere else", async () => {
  const model = await startService();
  const headers = { authorization: `Bearer ${PLACEHOLDER}`, "x-api-key": PLACEHOLDER, "x-echo": PLACEHOLDER };
  await proxyTo(model.url).post("/v1/messages", { ...ASK, system: PLACEHOLDER }, headers);
  expect(model.requests).toMatchObject([
    {
      headers: {
        authorization: `Bearer ${KEY}`,
        "x-api-key": KEY,
        "x-echo": PLACEHOLDER,
        host: new URL(model.url).host,
      },
      body: { system: PLACEHOLDER },
    },
  ]);
});

test("the key opens nothing but the model, and only while the trial lasts", async () => {
  const model = await startService();
  const proxy = proxyTo(model.url);
  for (const path of ["/v1/files", "/v1/messages/batches", "/v1/organizations/api_keys"]) {
    expect(await (await proxy.post(path, {})).text()).toContain("is no model call");
  }
  await proxy.post("/v1/messages/count_tokens");
  proxy.close();
  expect((await proxy.post("/v1/messages")).status).toBe(404);
  expect(model.seen()).toEqual(["POST /v1/messages/count_tokens"]);
});

test("a redirect is not followed, and an error that quotes the key loses it", async () => {
  const other = await startService();
  const model = await startService(() => ({
    status: 307,
    headers: { location: `${other.url}/v1/messages?key=${KEY}` },
    body: `Moved, ${KEY}.`,
  }));
  const response = await proxyTo(model.url).post("/v1/messages");
  expect([response.status, await response.text()]).toEqual([307, "Moved, <secret>."]);
  expect(response.headers.get("location")).not.toContain(KEY);
  expect(other.requests).toEqual([]);
});

test("on a closed network the provider is not asked to use the internet, nor another's account", async () => {
  const model = await startService();
  const [closed, open] = [proxyTo(model.url, { network: "model" }), proxyTo(model.url)];
  const url = "https://example.com/a";
  const withBlock = (block) => ({ ...ASK, messages: [{ role: "user", content: [block] }] });
  const online = [
    ["/v1/messages", { ...ASK, tools: [{ type: "web_fetch_20250910", name: "web_fetch" }] }],
    ["/v1/messages", { ...ASK, mcp_servers: [{ type: "url", url }] }],
    ["/v1/messages", withBlock({ type: "image", source: { type: "url", url } })],
    ["/v1/chat/completions", withBlock({ type: "image_url", image_url: { url } })],
    ["/v1/responses", { model: "m", input: [{ role: "user", content: [{ type: "input_file", file_url: url }] }] }],
    ["/v1beta/models/m:generateContent", { contents: [{ parts: [{ fileData: { fileUri: url } }] }] }],
    ["/v1beta/models/m:generateContent", { contents: [], tools: [{ googleSearch: {} }] }],
  ];
  for (const [path, body] of online) {
    expect(await (await closed.post(path, body)).text()).toContain("on the internet");
    await open.post(path, body);
  }
  expect(model.seen()).toHaveLength(online.length);

  const ownTool = withBlock({ type: "tool_use", id: "t", name: "WebFetch", input: { image_url: url } });
  await closed.post("/v1/messages", ownTool, { "x-api-key": "the-key-of-someone-else" });
  expect(model.requests.map(({ headers }) => headers["x-api-key"])).toEqual([undefined]);
});

test("a stream passes whole, and its tokens are counted", async () => {
  const model = await startScriptedModel(() => ({ text: "Hello.", usage: { prompt: 70, completion: 5 } }));
  const proxy = proxyTo(model.url);
  expect(await (await proxy.post("/v1/messages", { ...ASK, stream: true })).text()).toContain("message_stop");
  expect(proxy.calls).toMatchObject([{ model: ASK.model, prompt_tokens: 70, completion_tokens: 5 }]);
});

test("whichever calls an agent reports, folds into another or leaves uncounted, each token counts once", () => {
  const fate = fc.constantFrom("reported", "folded", "uncounted", "hidden");
  const calls = fc.array(fc.record({ tokens: fc.integer({ min: 1, max: 20 }), fate }), { minLength: 1 });
  const callOf = (tokens) => llmCall({ provider: "p", model: "m", prompt_tokens: tokens });
  const sum = (list) => list.reduce((total, call) => total + (call.prompt_tokens ?? 0), 0);
  const property = fc.property(calls, (made) => {
    const reported = [];
    for (const { tokens, fate } of made) {
      if (fate === "folded" && reported.at(-1)?.prompt_tokens) reported.at(-1).prompt_tokens += tokens;
      else if (fate !== "hidden") reported.push(callOf(fate === "uncounted" ? null : tokens));
    }
    const seen = made.map(({ tokens }) => callOf(tokens));
    expect(sum(withUnreported(reported, seen))).toBe(sum(seen));
  });
  fc.assert(property, rounds(300));
});

test("the relay's lines are read however they are cut, and any other line stays text", () => {
  const message = fc.oneof(fc.record({ text: fc.string() }), fc.record({ id: fc.nat(), data: fc.base64String() }));
  const stray = fc.constantFrom("Error: no such image\n", '{"relay":{"id":"x"}}\n', "{\n", "null\n");
  const property = fc.property(fc.array(fc.oneof(message, stray)), fc.integer({ min: 1, max: 40 }), (sent, size) => {
    const text = sent.map((one) => (typeof one === "string" ? one : `${JSON.stringify({ relay: one })}\n`)).join("");
    const received = [];
    const reader = relayReader((one) => received.push(one));
    for (let at = 0; at < text.length; at += size) reader.read(text.slice(at, at + size));
    expect(received).toEqual(sent.map((one) => (typeof one === "string" ? { text: one } : one)));
  });
  fc.assert(property, rounds(100));
});
