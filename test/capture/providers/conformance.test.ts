// What every provider must do, shown with its own SDK.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { causeOfFailure } from "../../../src/capture/providers/failure.js";
import { PROVIDERS, providerFor } from "../../../src/capture/providers/formats.js";
import { refusal } from "../../../src/capture/responses.js";
import { toolCallsCarriedBy } from "../../../src/core/tool-calls.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { SYSTEM, TOOL } from "../../support/sdk-agents/orders.mjs";
import { answerAboutOrders } from "../../support/sdk-agents/script.js";
import { describeShared } from "../../support/shared.js";

const QUESTION = "Where is A-1?";
const ANSWER = "Order A-1 has shipped. ✓";
const realFetch = fetch;

afterEach(() => {
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
});

function responseOf({ bytes, contentType }, status = 200) {
  return new Response(bytes, { status, headers: { "content-type": contentType } });
}

/** Runs the provider's own SDK against the scripted model. `relay` may change what the SDK gets back. */
async function converse(provider, { streamed, respond = answerAboutOrders, relay = (call) => responseOf(call) }) {
  const model = await startScriptedModel(respond);
  for (const [name, value] of Object.entries(model.env)) vi.stubEnv(name, value);
  const calls = [];
  vi.stubGlobal("fetch", async (...args) => {
    const request = new Request(...args);
    const [url, body] = [new URL(request.url), await request.json()];
    const { headers } = request;
    expect(url.origin).toBe(model.url);
    const response = await realFetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    const [bytes, contentType] = [new Uint8Array(await response.arrayBuffer()), response.headers.get("content-type")];
    const decoded = provider.decode(bytes, contentType);
    calls.push({
      url,
      body,
      headers,
      bytes,
      contentType,
      decoded,
      request: provider.parseRequest(url, body, headers),
      reply: provider.parseReply(decoded),
    });
    return response.ok ? relay(calls.at(-1), calls.length - 1) : responseOf({ bytes, contentType }, response.status);
  });
  const { agent } = await import(`../../support/sdk-agents/${provider.name}.mjs`);
  const output = await agent({ streamed })(QUESTION).catch((error) => error);
  return { output, calls, model };
}

/** The value with one of its parts replaced, wherever `choice` leads. */
function damage(value, choice, replacement) {
  const keys = typeof value === "object" && value !== null ? Object.keys(value) : [];
  if (keys.length === 0 || choice.length === 0) return replacement;
  const key = keys[choice[0] % keys.length];
  const part = damage(value[key], choice.slice(1), replacement);
  return Array.isArray(value) ? value.with(Number(key), part) : { ...value, [key]: part };
}

const oddValue = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom([null], { toString: 1 }, "__proto__", -1, ""));
const choices = fc.array(fc.nat(), { minLength: 1, maxLength: 9, size: "max" });

describe.each(
  PROVIDERS.flatMap((provider) => [false, true].map((streamed) => ({ name: provider.name, provider, streamed }))),
)("$name, streamed: $streamed", ({ provider, streamed }) => {
  const hasTools = provider.name !== "openai-completions";

  test.runIf(hasTools)("a tool loop becomes the same neutral calls as on any other provider", async () => {
    const { output, calls, model } = await converse(provider, { streamed });
    const [first, second] = calls;
    const id = /^(gemini|ollama)$/.test(provider.name) ? null : "call_1_0";
    const asked = [{ id, name: "lookup_order", arguments: { id: "A-1" } }];
    const order = { id: "A-1", status: "shipped" };
    const content = /gemini|bedrock$|gateway/.test(provider.name) ? order : JSON.stringify(order);

    expect(output).toBe(ANSWER);
    expect(providerFor(first.url, first.body)).toBe(provider);
    expect(provider.isStreamed(first.url, first.body, first.headers)).toBe(streamed);
    expect(second.request).toEqual({
      provider: provider.name.split("-")[0].replace("gemini", "google"),
      model: model.requests[0].model,
      input_messages: [
        { role: "system", content: SYSTEM },
        { role: "user", content: QUESTION },
        { role: "assistant", content: "Let me look.", tool_calls: asked },
        { role: "tool", content, ...(id ? { tool_call_id: id } : { name: "lookup_order" }) },
      ],
      parameters: { temperature: 0, ...(/anthropic|invoke/.test(provider.name) && { max_tokens: 500 }) },
      tools: [TOOL],
    });
    expect(first.reply).toMatchObject({
      output_text: "Let me look.",
      reasoning: "A lookup is due.",
      tool_calls: asked,
    });
    expect(second.reply).toMatchObject({
      output_text: ANSWER,
      prompt_tokens: 200,
      completion_tokens: 20,
      ...(provider.name !== "ollama" && { cached_tokens: 64 }),
    });
    expect(second.reply.finish_reason).toMatch(/^(stop|completed|end_turn)$/i);
    expect(second.reply.error).toBeUndefined();
    const carried = toolCallsCarriedBy(calls.map((call) => ({ ...call.request, ...call.reply })));
    expect(carried).toMatchObject([{ name: "lookup_order", result: content }]);
  });

  test("its SDK takes a joined answer, and goes on with the same request", async () => {
    const live = await converse(provider, { streamed });
    const relay = ({ decoded }) => responseOf(provider.encode(provider.joinDeltas(decoded)));
    const replayed = await converse(provider, { streamed, relay });
    expect(replayed.output).toBe(hasTools ? ANSWER : "Let me look.");
    expect(replayed.calls.map((call) => call.request)).toEqual(live.calls.map((call) => call.request));
  });

  test("a word cut across deltas is whole once joined, and none of its pieces is left", async () => {
    const script = {
      reasoning: "rrrRRRqqq",
      text: "tttTTTuuu",
      toolCalls: [{ name: "f", arguments: { a: "aaaAAAbbb" } }],
    };
    const { calls } = await converse(provider, {
      streamed,
      respond: ({ index }) => (index === 0 ? script : { text: "." }),
    });
    const untouched = structuredClone(calls[0].decoded);
    const joined = provider.joinDeltas(calls[0].decoded);
    expect(JSON.stringify(joined).replace(/rrrRRRqqq|tttTTTuuu|aaaAAAbbb/g, "")).not.toMatch(
      /rrr|RRR|qqq|ttt|TTT|uuu|aaa|AAA|bbb/,
    );
    expect(provider.parseReply(joined)).toEqual(calls[0].reply);
    expect(calls[0].decoded).toEqual(untouched);
  });

  test("missing usage is unknown, not 0", async () => {
    const { calls } = await converse(provider, { streamed, respond: () => ({ text: "Hi", usage: null }) });
    expect(calls[0].reply).toMatchObject({ output_text: "Hi", prompt_tokens: null, completion_tokens: null });
  });

  test("its SDK shows the message of our error body, and doesn't try again", async () => {
    const relay = ({ url }) => refusal(url.href, "No recording fits");
    const { output, calls } = await converse(provider, { streamed, relay });
    expect(output.message).toContain("No recording fits");
    expect(calls).toHaveLength(1);
    expect(provider.parseReply({ json: await relay(calls[0]).json() }).error).toBe("agentprdiff: No recording fits");
  });

  test("swapping the model changes that and nothing else", async () => {
    const [{ url, body, headers, request }] = (await converse(provider, { streamed })).calls;
    const swapped = provider.withModel(url, body, "vendor/other:1 $&");
    const sent = new Headers({ ...Object.fromEntries(headers), ...swapped.headers });
    expect(providerFor(swapped.url)).toBe(provider);
    expect(provider.parseRequest(swapped.url, swapped.body, sent)).toEqual({ ...request, model: "vendor/other:1 $&" });
    expect(provider.isStreamed(swapped.url, swapped.body, sent)).toBe(streamed);
    expect(provider.parseRequest(url, body, headers)).toEqual(request);
  });

  test("no damaged request, damaged answer or cut makes it throw", async () => {
    const { calls } = await converse(provider, { streamed });
    const [{ bytes, contentType, decoded }, { url, body }] = [calls[0], calls.at(-1)];
    const read = (answer) => {
      const encoded = provider.encode(provider.joinDeltas(answer));
      for (const form of [answer, provider.decode(encoded.bytes, encoded.contentType)]) {
        const { output_text, prompt_tokens, tool_calls } = provider.parseReply(form);
        expect(typeof output_text).toBe("string");
        expect(prompt_tokens === null || prompt_tokens >= 0).toBe(true);
        expect(tool_calls.every((call) => typeof call.name === "string")).toBe(true);
      }
    };
    const property = fc.property(choices, oddValue, fc.nat(bytes.length - 1), (choice, odd, at) => {
      const { input_messages } = provider.parseRequest(url, damage(body, choice, odd));
      expect(input_messages.every((message) => typeof message.role === "string")).toBe(true);
      read(streamed ? { events: damage(decoded.events, choice, odd) } : { json: damage(decoded.json, choice, odd) });
      read(provider.decode(bytes.subarray(0, at), contentType));
      read(provider.decode(bytes.with(at, choice[0] % 256), contentType));
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

describe.each(PROVIDERS)("$name", (provider) => {
  const replyTo = (text, type) => provider.parseReply(provider.decode(Buffer.from(text), type));

  test("a gateway's error page is the error", () => {
    expect(replyTo("<h1>Bad Gateway</h1>\n", "text/html")).toMatchObject({
      error: "<h1>Bad Gateway</h1>",
      prompt_tokens: null,
    });
  });

  test("an empty body says nothing", () => {
    const nothing = { output_text: "", tool_calls: [], prompt_tokens: null, completion_tokens: null };
    for (const type of ["application/json", "text/event-stream", ""]) expect(replyTo("", type)).toEqual(nothing);
  });

  test("any bytes, and any run of a stream's own words, give a reply that joining doesn't change", () => {
    const words = [
      "data:",
      "event: error",
      "\n",
      "\r\n",
      "{",
      "}",
      "[",
      "]",
      '"error":',
      '"x"',
      "null",
      "\uFEFF",
      ": c",
    ];
    const stream = fc.array(fc.constantFrom(...words), { size: "medium" }).map((parts) => Buffer.from(parts.join("")));
    const types = fc.constantFrom("", "application/json", "text/event-stream", "application/vnd.amazon.eventstream");
    const property = fc.property(fc.oneof(fc.uint8Array(), stream), types, (bytes, type) => {
      const body = provider.decode(bytes, type);
      const reply = provider.parseReply(body);
      expect(reply).toMatchObject({ output_text: "", tool_calls: [], prompt_tokens: null });
      expect(provider.parseReply(provider.joinDeltas(body))).toEqual(reply);
      expect([undefined, "transient"]).toContain(causeOfFailure(200, body));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("a body nested without end is not built", () => {
    const deep = `${'{"content":'.repeat(50_000)}1${"}".repeat(50_000)}`;
    expect(provider.joinDeltas(provider.decode(Buffer.from(`data: ${deep}\n\n`), "text/event-stream"))).toEqual({
      events: [],
    });
    expect(replyTo(deep, "application/json").error).toHaveLength(2000);
  });
});

describeShared("real bodies, joined and encoded again", "wire", (dir) => {
  const all = Object.entries(JSON.parse(readFileSync(join(dir, "expected.json"), "utf8")));
  // The openai package can't read content that is a list of parts, as Mistral's is, whether joined or not.
  const readable = all.filter(([file]) => file !== "openai-chat/mistral-reasoning.sse");

  test.each(readable)("the SDK gets from %s what the provider said", async (file, expected) => {
    const provider = providerFor(new URL(expected.requestPath, "https://models.example"));
    const real = provider.encode(
      provider.joinDeltas(provider.decode(readFileSync(join(dir, file)), expected.contentType)),
    );
    const relay = (call, index) => (index === 0 ? responseOf(real, Math.min(expected.status, 400)) : responseOf(call));
    const { output, calls } = await converse(provider, {
      streamed: !file.endsWith(".json"),
      respond: () => ({ text: "." }),
      relay,
    });
    if (expected.error) expect(output.message).toContain(expected.error);
    else if (expected.toolCalls.length === 0) expect(output).toBe(expected.text);
    else {
      const echoed = calls[1].request.input_messages[2];
      expect({ content: "", ...echoed }).toEqual({
        role: "assistant",
        content: expected.text,
        tool_calls: expected.toolCalls,
      });
    }
  });
});
