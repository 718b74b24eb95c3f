// What is particular to each of the less common formats. The conformance test covers the rest.
import { createGateway, customProvider, generateText, jsonSchema, Output } from "ai";
import { Ollama } from "ollama";
import { afterEach, expect, test, vi } from "vitest";
import { providerFor, providerNamed } from "../../../src/capture/providers/formats.js";
import { serve, startScriptedModel } from "../../support/scripted-model.js";
import { answerAboutOrders } from "../../support/sdk-agents/script.js";
import { replayTrial, runTrial } from "../trials.js";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});

const at = (path) => new URL(path, "https://models.example");
const gatewayOn = ({ url }) => createGateway({ baseURL: `${url}/v3/ai`, apiKey: "gateway-key-0123456789" });

test.each(
  ["vercel-gateway", "bedrock-invoke", "ollama", "gemini-interactions", "openai-completions"].flatMap((api) => [
    [api, false],
    [api, true],
  ]),
)("%s (streamed: %s) is captured, masked, and replayed with no call", async (api, streamed) => {
  const model = await startScriptedModel(answerAboutOrders);
  for (const [name, value] of Object.entries(model.env)) vi.stubEnv(name, value);
  const { agent } = await import(`../../support/sdk-agents/${api}.mjs`);
  const options = {
    input: "Where is A-1?",
    masks: [{ field: "llm_calls", pattern: /me look/, replacement: "us see" }],
  };
  const live = await runTrial(agent({ streamed }), options);
  const sent = model.requests.length;
  const replayed = await replayTrial(agent({ streamed }), live, options);

  expect([live.error, live.fault, live.trace.http_calls]).toEqual([null, undefined, []]);
  expect(live.trace.llm_calls[0]).toMatchObject({ api, output_text: "Let us see.", prompt_tokens: 100 });
  expect(live.trace.total_cost_usd > 0).toBe(api !== "ollama");
  const tools = api === "openai-completions" ? [] : [{ name: "lookup_order", arguments: { id: "A-1" } }];
  for (const { trace } of [live, replayed]) expect(trace.tool_calls).toMatchObject(tools);
  expect(live.text).not.toContain("me look");
  expect(replayed.replay).toMatchObject({ replayed_calls: sent, live_calls: 0 });
  expect([replayed.error, replayed.trace.output, model.requests.length]).toEqual([null, live.trace.output, sent]);
});

test("a model named by a string is swapped in the gateway's header, and costs what the gateway says", async () => {
  const model = await startScriptedModel(() => ({ text: "Hi", usage: { cost: 0.0213 } }));
  vi.stubGlobal("AI_SDK_DEFAULT_PROVIDER", customProvider({ fallbackProvider: gatewayOn(model) }));
  const agent = async () => (await generateText({ model: "anthropic/claude-haiku-4.5", prompt: "Hi" })).text;
  const live = await runTrial(agent, { model: "openai/gpt-4o" });
  expect(model.requests.map((request) => request.model)).toEqual(["openai/gpt-4o"]);
  expect(live.trace.llm_calls).toMatchObject([{ provider: "vercel", model: "openai/gpt-4o", cost_usd: 0.0213 }]);
  expect(live.trace.llm_calls[0].cost_estimated).toBeUndefined();
  expect((await replayTrial(agent, live)).replay.miss.summary).toMatch(/openai\/gpt-4o.*claude-haiku-4\.5/);
});

test("the same body for another model is a fallback, and no retry", async () => {
  const model = await startScriptedModel(({ index }) => (index === 0 ? { status: 404 } : { text: "Hi" }));
  const ask = (name) => generateText({ model: gatewayOn(model)(name), prompt: "Hi" });
  const { trace } = await runTrial(async () => (await ask("a/first").catch(() => ask("b/second"))).text);
  expect(trace.llm_calls.map((call) => call.model)).toEqual(["a/first", "b/second"]);
});

test("the gateway's requests are stored without the user's own keys or inline bytes", async () => {
  const echo = { request: { body: { authorization_token: "s3cret" } }, response: { headers: { cookie: "s3cret" } } };
  const result = { content: [{ type: "text", text: "{}" }], finishReason: { unified: "stop" }, ...echo };
  const usage = { inputTokens: {}, outputTokens: {} };
  const server = await serve((_, response) => response.end(JSON.stringify({ ...result, usage })));
  const { trace, text } = await runTrial(async () => {
    const reply = await generateText({
      model: gatewayOn(server)("anthropic/claude-haiku-4.5"),
      messages: [{ role: "user", content: [{ type: "image", image: Buffer.from("abc"), mediaType: "image/png" }] }],
      output: Output.object({ schema: jsonSchema({ type: "object" }) }),
      providerOptions: {
        gateway: { order: ["bedrock"], byok: { bedrock: [{ secretAccessKey: "s3cret" }] } },
        anthropic: { mcpServers: [{ name: "shop", authorizationToken: "s3cret" }] },
      },
    });
    return reply.text;
  });
  expect(trace.llm_calls[0].input_messages[0].content).toMatchObject([{ type: "image", bytes: 3 }]);
  expect(trace.llm_calls[0].parameters).toEqual({
    responseFormat: { type: "json", schema: { type: "object" } },
    providerOptions: { gateway: { order: ["bedrock"] }, anthropic: { mcpServers: [{ name: "shop" }] } },
  });
  expect(text).not.toContain("s3cret");
});

test("the gateway's answer to version 5 of the SDK is read too", () => {
  const usage = { inputTokens: 40, outputTokens: 10, reasoningTokens: 5, totalTokens: 55, cachedInputTokens: 8 };
  const providerMetadata = { gateway: { cost: "0", marketCost: "0.002" } };
  const events = [{ type: "finish", finishReason: "stop", usage, providerMetadata }];
  expect(providerFor(at("/v1/ai/language-model")).parseReply({ events })).toMatchObject({
    finish_reason: "stop",
    prompt_tokens: 40,
    completion_tokens: 15,
    cached_tokens: 8,
    cost_usd: 0.002,
  });
});

test("InvokeModel reads Nova's body, a Chat Completions body, and a failure in mid-stream", () => {
  const invoke = providerNamed("bedrock-invoke");
  const url = at("/model/m/invoke");
  for (const content of [[{ text: "Hi" }], "Hi"]) {
    const request = invoke.parseRequest(url, { messages: [{ role: "user", content }] });
    expect(request).toEqual({ provider: "bedrock", model: "m", input_messages: [{ role: "user", content: "Hi" }] });
  }
  const ending = { "amazon-bedrock-invocationMetrics": { inputTokenCount: 7, outputTokenCount: 2 } };
  const nova = (text) => ({ contentBlockDelta: { contentBlockIndex: 0, delta: { text } } });
  const chat = (content) => ({ choices: [{ index: 0, delta: { content } }] });
  for (const delta of [nova, chat]) {
    const events = [delta("He"), { ...delta("llo") }, ending, { throttlingException: { message: "Slow down" } }];
    const { bytes, contentType } = invoke.encode(invoke.joinDeltas({ events }));
    expect(invoke.parseReply(invoke.decode(bytes, contentType))).toMatchObject({
      output_text: "Hello",
      prompt_tokens: 7,
      completion_tokens: 2,
      error: "Slow down",
    });
  }
});

test("Ollama's generate is a prompt, and the token ids that spell it out are left out", async () => {
  const lines = [
    { model: "qwen3", response: "He", done: false },
    { model: "qwen3", response: "llo", done: false },
    { model: "qwen3", response: "", done: true, context: [151_644], eval_count: 2 },
  ];
  const server = await serve((_, response) =>
    response
      .setHeader("content-type", "application/x-ndjson")
      .end(lines.map((line) => JSON.stringify(line)).join("\n")),
  );
  const agent = async () => {
    const request = { model: "qwen3", system: "Be brief.", prompt: "Hi", context: [151_644], stream: true };
    let text = "";
    for await (const { response } of await new Ollama({ host: server.url }).generate(request)) text += response;
    return text;
  };
  const live = await runTrial(agent);
  expect(live.trace.llm_calls).toMatchObject([
    {
      input_messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "Hi" },
      ],
      parameters: { context: true },
      output_text: "Hello",
      prompt_tokens: 0,
      completion_tokens: 2,
    },
  ]);
  expect(live.text).not.toContain("151644");
  expect((await replayTrial(agent, live)).output).toBe("Hello");
});

test("an interaction with text for input, and with outputs in place of steps, is read", () => {
  const interactions = providerNamed("gemini-interactions");
  const body = { model: "m", input: "Hi", previous_interaction_id: "v1_abc" };
  expect(interactions.parseRequest(at("/v1beta/interactions"), body)).toMatchObject({
    input_messages: [{ role: "user", content: "Hi" }],
    parameters: { previous_interaction_id: true },
  });
  const outputs = [
    { type: "text", text: "Yes" },
    { type: "function_call", id: "1", name: "refund", arguments: {} },
  ];
  const usage = { total_input_tokens: 4, total_output_tokens: 2, total_thought_tokens: 30 };
  expect(interactions.parseReply({ json: { outputs, usage } })).toMatchObject({
    output_text: "Yes",
    tool_calls: [{ name: "refund" }],
    completion_tokens: 32,
  });
});
