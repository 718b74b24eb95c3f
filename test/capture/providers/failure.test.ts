import { expect, test } from "vitest";
import { causeOfFailure } from "../../../src/capture/providers/failure.js";
import { openaiChat } from "../../../src/capture/providers/openai-chat.js";

const failed = (code) => ({
  type: "response.failed",
  response: { instructions: "Internal tool. The rate limit is 5 perDay.", error: { code, message: "No" } },
});

test.each([
  ["Anthropic's api_error", { type: "error", error: { type: "api_error", message: "Oops" } }, "transient"],
  ["Anthropic's timeout_error", { type: "error", error: { type: "timeout_error", message: "Too slow" } }, "transient"],
  ["Anthropic's billing_error", { type: "error", error: { type: "billing_error", message: "No" } }, "credit"],
  ["OpenRouter's 502", { error: { code: 502, message: "Provider disconnected" } }, "transient"],
  ["OpenRouter's 502 on a choice", { choices: [{ error: { code: 502, message: "Gone" } }] }, "transient"],
  ["Google's 429", { error: { code: 429, status: "RESOURCE_EXHAUSTED", message: "Try later" } }, "transient"],
  ["Google's 400", { error: { code: 400, message: "The timeout field is unknown" } }, undefined],
  ["Bedrock's stream error", { modelStreamErrorException: { message: "Retry" } }, "transient"],
  ["Bedrock's validation error", { validationException: { message: "Too long" } }, undefined],
  ["a response that failed at the server", failed("server_error"), "transient"],
  ["a response that failed for its prompt, whatever words that holds", failed("invalid_prompt"), undefined],
])("within a stream that began with a 200, the cause of %s is told", (_, event, cause) => {
  expect(causeOfFailure(200, { events: [{}, event] })).toBe(cause);
});

test("Anthropic's monthly cap is no rate limit, though both are a 429", () => {
  const refusal = (message) => ({ json: { type: "error", error: { type: "rate_limit_error", message } } });
  expect(causeOfFailure(429, refusal("You have reached your API usage limits: …"))).toBe("credit");
  expect(causeOfFailure(429, refusal("Too many input tokens per minute"))).toBe("transient");
});

const quota = (quotaId) => ({ message: "You exceeded your current quota", details: [{ violations: [{ quotaId }] }] });

test.each([
  [400, { message: "API key not valid.", details: [{ reason: "API_KEY_INVALID" }] }, "key"],
  [429, quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "credit"],
  [429, quota("DailyRequestsPerProject"), "credit"],
  [429, quota("GenerateRequestsPerMinutePerProjectPerModel"), "transient"],
  [429, { message: "Quota exceeded for metric: requests, limit: 0, model: pro" }, "credit"],
  [429, { message: "Quota exceeded for metric: requests, limit: 0.5, model: pro" }, "transient"],
  [429, { message: "Your project has exceeded its monthly spending cap." }, "credit"],
  [400, { message: "Your project has exceeded its spend cap." }, "credit"],
])("Gemini's %i with %j has the cause %s", (status, error, cause) => {
  expect(causeOfFailure(status, { json: { error } })).toBe(cause);
});

test("xAI refuses a key with a 400, and may be unavailable within a 200", () => {
  const code = "Client specified an invalid argument";
  expect(causeOfFailure(400, { json: { code, error: "Incorrect API key provided: xa***ey." } })).toBe("key");
  expect(causeOfFailure(400, { json: { code, error: "Unknown field" } })).toBeUndefined();
  expect(causeOfFailure(200, { json: { code: "The service is currently unavailable", error: "No" } })).toBe(
    "transient",
  );
});

test.each([
  ["DeepSeek", { choices: [{ finish_reason: "insufficient_system_resource" }] }],
  ["Mistral", { choices: [{ finish_reason: "error" }] }],
  ["Groq", { choices: [], x_groq: { error: "over_capacity" } }],
])("an answer that %s broke off is the provider's fault", (_, ending) => {
  for (const body of [{ json: ending }, { events: [{ choices: [{ delta: { content: "Half" } }] }, ending, {}] }]) {
    expect(openaiChat.parseReply(body).error).toContain("broke off");
    expect(causeOfFailure(200, body)).toBe("transient");
  }
});
