import { expect, test } from "vitest";
import { PROVIDERS, providerFor } from "../../../src/capture/providers/formats.js";
import { ALTERNATIVE_KEYS, OTHER_KEYS, VENDOR_KEYS } from "../../../src/capture/providers/keys.js";
import { ENDPOINTS } from "../../../src/capture/providers/table.js";

const at = (path) => new URL(path, "https://models.example");

test.each([
  "/v1/embeddings",
  "/v1/responses/resp_1/cancel",
  "/v1/responses/input_tokens",
  "/v1/threads/thread_1/messages",
  "/v1/messages/count_tokens",
  "/v1/messages/batches",
  "/v1/projects/p/locations/l/publishers/anthropic/models/count-tokens:rawPredict",
  "/v1beta/models/gemini-2.5-flash:countTokens",
  "/v3/ai/embedding-model",
  "/search?q=/chat/completions",
])("%s is no model call", (path) => {
  expect(providerFor(at(path))).toBeUndefined();
});

test("another service's call to a like-named path is told apart by its body", () => {
  expect(providerFor(at("/v1/messages"), { to: "+15550100", text: "Hi" })).toBeUndefined();
  expect(providerFor(at("/forms/7/responses"), { answers: [] })).toBeUndefined();
  expect(providerFor(at("/crm/interactions"), { customer: 7, input: "Hi" })).toBeUndefined();
  expect(providerFor(at("/model/titan-embed/invoke"), { inputText: "Hi" })).toBeUndefined();
  const chat = { model: "m", messages: [{ role: "user", content: "Hi" }] };
  expect(providerFor(at("/api/chat"), chat)).toBeUndefined();
  expect(providerFor(at("http://localhost:11434/api/chat"), chat).name).toBe("ollama");
  expect(providerFor(at("/openai/v1/responses"), { model: "m", input: "Hi" }).name).toBe("openai-responses");
});

test("the formats keep the names under which committed recordings store them", () => {
  expect(PROVIDERS.map(({ name }) => name)).toEqual([
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "bedrock",
    "vercel-gateway",
    "bedrock-invoke",
    "ollama",
    "gemini-interactions",
    "openai-completions",
  ]);
});

test("a deployment behind Azure's API Management is Azure's", () => {
  const url = new URL("https://shop.azure-api.net/openai/deployments/mine/chat/completions");
  expect(providerFor(url).parseRequest(url, { messages: [] })).toMatchObject({ provider: "azure", model: "mine" });
});

test("every entry of the table has a format, and replay knows its keys", () => {
  expect(PROVIDERS).toHaveLength(ENDPOINTS.length);
  expect(VENDOR_KEYS).toEqual(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]);
  expect(ALTERNATIVE_KEYS).toEqual(["ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"]);
  expect(OTHER_KEYS).toHaveLength(10);
});
