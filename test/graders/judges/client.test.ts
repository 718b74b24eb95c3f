import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { PLACEHOLDER_KEY } from "../../../src/capture/providers/keys.js";
import { Throttle } from "../../../src/engine/throttle.js";
import { anthropicJudge, hasDefaultJudge, openaiJudge, resolveModel } from "../../../src/graders/judges/model.js";
import { startScriptedModel } from "../../support/scripted-model.js";

const access = { fetch, signal: new AbortController().signal };
const setEnv = (values) => {
  for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value);
};

beforeEach(() => {
  for (const name of Object.keys(process.env))
    if (/^(OPENAI|ANTHROPIC|AGENTPRDIFF|AGENTGUARD)_/.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

test.each([
  [{ OPENAI_API_KEY: "k", ANTHROPIC_API_KEY: "k" }, "openai:gpt-4o-mini"],
  [{ OPENAI_API_KEY: PLACEHOLDER_KEY, ANTHROPIC_API_KEY: "k" }, "anthropic:claude-haiku-4-5"],
  [{ OPENAI_API_KEY: "", ANTHROPIC_API_KEY: "k" }, "anthropic:claude-haiku-4-5"],
  [{ OPENAI_API_KEY: "k", AGENTGUARD_JUDGE: " Anthropic " }, "anthropic:claude-haiku-4-5"],
  [{ AGENTPRDIFF_JUDGE: "openai:llama3:8b", AGENTGUARD_JUDGE: "fake" }, "openai:llama3:8b"],
])("the default model follows the variables, then the keys: %j", (env, name) => {
  expect(hasDefaultJudge()).toBe(false);
  setEnv(env);
  expect(hasDefaultJudge()).toBe(true);
  expect(resolveModel().name).toBe(name);
});

test.each([
  ["fake", "AGENTGUARD_JUDGE=fake asks for a keyword stand-in"],
  ["gpt-4o", "names no known provider"],
])("the judge %s is an error even where a key is set", (value, message) => {
  setEnv({ AGENTGUARD_JUDGE: value, OPENAI_API_KEY: "k" });
  expect(() => resolveModel()).toThrow(message);
});

test("both providers take their base URL and key from the environment, and are priced", async () => {
  const server = await startScriptedModel(() => ({ text: "hi", usage: { prompt: 1000, completion: 0 } }));
  setEnv(server.env);
  expect(await openaiJudge().complete("a", access)).toEqual({ text: "hi", costUsd: 0.00015 });
  expect(await anthropicJudge().complete("a", access)).toEqual({ text: "hi", costUsd: 0.001 });
  expect(server.requests).toMatchObject([
    { path: "/v1/chat/completions", headers: { authorization: `Bearer ${server.env.OPENAI_API_KEY}` } },
    { path: "/v1/messages", headers: { "x-api-key": server.env.ANTHROPIC_API_KEY } },
  ]);
});

test("a compatible server needs no key, and gets the headers and parameters", async () => {
  const server = await startScriptedModel(() => ({ text: "hi" }));
  const options = {
    model: "house-model",
    baseUrl: `${server.url}/v1/`,
    headers: { "X-Team": "a" },
    parameters: { seed: 1 },
  };
  expect(await openaiJudge(options).complete("a", access)).toEqual({ text: "hi", costUsd: null });
  expect(server.requests[0]).toMatchObject({ headers: { "x-team": "a" }, body: { model: "house-model", seed: 1 } });
  expect(server.requests[0].headers.authorization).toBeUndefined();
});

test("a named key that is not set is an error before any request", async () => {
  const server = await startScriptedModel(() => ({}));
  await expect(openaiJudge({ baseUrl: server.url, apiKeyEnv: "HOUSE_TICKET" }).complete("a", access)).rejects.toThrow(
    "Set HOUSE_TICKET",
  );
  expect(server.requests).toEqual([]);
});

test("a passing fault is tried again twice, and no more", async () => {
  const busy = { status: 503, headers: { "retry-after": "0" } };
  const server = await startScriptedModel(({ index }) => (index === 2 ? { text: "hi" } : busy));
  const model = openaiJudge({ baseUrl: server.url });
  expect((await model.complete("a", access)).text).toBe("hi");
  await expect(model.complete("a", access)).rejects.toThrow(/HTTP 503.*Tried 3 times/);
  expect(server.requests).toHaveLength(6);
});

test("a refused key is not tried again, stops the run, and is not repeated in the error", async () => {
  setEnv({ HOUSE_TICKET: "ticket-12345" });
  const server = await startScriptedModel(() => ({ status: 401, message: "Bad key ticket-12345" }));
  const error = await openaiJudge({ baseUrl: server.url, apiKeyEnv: "HOUSE_TICKET" })
    .complete("a", access)
    .catch((e) => e);
  expect(error).toMatchObject({
    stopsRun: true,
    message: expect.stringContaining("Bad key <secret>. Check HOUSE_TICKET."),
  });
  expect(server.requests).toHaveLength(1);
});

test("a redirect is not followed with the key", async () => {
  const elsewhere = await startScriptedModel(() => ({ text: "hi" }));
  const server = await startScriptedModel(() => ({
    status: 307,
    headers: { location: `${elsewhere.url}/v1/messages` },
  }));
  await expect(anthropicJudge({ baseUrl: server.url }).complete("a", access)).rejects.toThrow("HTTP 307");
  expect(elsewhere.requests).toEqual([]);
});

test("a model that refuses a temperature is asked without one", async () => {
  const server = await startScriptedModel(({ body }) =>
    "temperature" in body ? { status: 400, message: "Unsupported value: 'temperature'" } : { text: "hi" },
  );
  expect((await openaiJudge({ baseUrl: server.url }).complete("a", access)).text).toBe("hi");
});

test("a server that never answers runs into the timeout", async () => {
  const server = await startScriptedModel(() => new Promise(() => {}));
  await expect(openaiJudge({ baseUrl: server.url, timeoutMs: 30 }).complete("a", access)).rejects.toThrow(
    "no answer in 30 ms",
  );
});

test("a wait for the rate limit is no part of the timeout", async () => {
  const server = await startScriptedModel(({ index }) =>
    index === 0 ? { status: 429, headers: { "retry-after-ms": "1200" } } : { text: "hi" },
  );
  const throttle = new Throttle(undefined);
  let attempts = 0;
  const throttled = (url, init) => {
    attempts++;
    return throttle.send(() => fetch(url, init), access.signal);
  };
  const { text } = await openaiJudge({ baseUrl: server.url, timeoutMs: 1000 }).complete("a", {
    ...access,
    fetch: throttled,
  });
  expect([text, attempts]).toEqual(["hi", 1]);
});

test.each([
  [{ status: 409 }, 2],
  [{ status: 400, headers: { "x-should-retry": "true" } }, 2],
  [{ status: 500, headers: { "x-should-retry": "false" } }, 1],
])("it tries again where the providers' SDKs do: %j", async (refusal, requests) => {
  const server = await startScriptedModel(({ index }) => (index === 0 ? refusal : { text: "hi" }));
  await Promise.allSettled([openaiJudge({ baseUrl: server.url }).complete("a", access)]);
  expect(server.requests).toHaveLength(requests);
});

test.each([
  ["retry-after-ms", () => "900"],
  ["retry-after", () => new Date(Date.now() + 1900).toUTCString()],
])("it waits as long as %s asks, in milliseconds or until a date", async (name, value) => {
  const times = [];
  const server = await startScriptedModel(() =>
    times.push(Date.now()) === 1 ? { status: 503, headers: { [name]: value() } } : { text: "hi" },
  );
  await openaiJudge({ baseUrl: server.url }).complete("a", access);
  expect(times[1] - times[0]).toBeGreaterThan(800);
});

test.each([
  { status: 429, message: "insufficient_quota" },
  { status: 402 },
  { status: 400, message: "Your credit balance is too low" },
])("an account with no credit is not tried again, and stops the run: %j", async (refusal) => {
  const server = await startScriptedModel(() => refusal);
  await expect(openaiJudge({ baseUrl: server.url }).complete("a", access)).rejects.toMatchObject({
    stopsRun: true,
    message: expect.stringContaining("Check the credit of OPENAI_API_KEY"),
  });
  expect(server.requests).toHaveLength(1);
});

test("OpenAI's organization and project go with its own key, and with no other", async () => {
  const server = await startScriptedModel(() => ({ text: "hi" }));
  setEnv({ ...server.env, OPENAI_ORG_ID: "org-a", OPENAI_PROJECT_ID: "proj_b", HOUSE_TICKET: "t" });
  await openaiJudge().complete("a", access);
  await openaiJudge({ apiKeyEnv: "HOUSE_TICKET" }).complete("a", access);
  expect(server.requests.map(({ headers }) => [headers["openai-organization"], headers["openai-project"]])).toEqual([
    ["org-a", "proj_b"],
    [undefined, undefined],
  ]);
});

test("the run's throttle doesn't send again what a spend limit refused", async () => {
  const message = "You have reached your API usage limits";
  const server = await startScriptedModel(() => ({ status: 429, message }));
  const throttled = (url, init) => new Throttle(undefined).send(() => fetch(url, init), access.signal);
  const asking = anthropicJudge({ baseUrl: server.url }).complete("a", { ...access, fetch: throttled });
  await expect(asking).rejects.toMatchObject({ stopsRun: true });
  expect(server.requests).toHaveLength(1);
});

test.each([
  [{ "retry-after": "0" }, 6],
  [{ "retry-after": "301" }, 1],
  [{ "x-should-retry": "false" }, 1],
])("a lasting 429 is sent again by the throttle alone: %j", async (headers, requests) => {
  const server = await startScriptedModel(() => ({ status: 429, headers }));
  const throttle = new Throttle(undefined);
  const throttled = (url, init) => throttle.send(() => fetch(url, init), access.signal);
  const asking = openaiJudge({ baseUrl: server.url }).complete("a", { ...access, fetch: throttled });
  await expect(asking).rejects.toThrow(/HTTP 429.*did not lift/);
  expect(server.requests).toHaveLength(requests);
});

test.each([
  ["0.7s", [429, 200]],
  ["3600s", [429]],
])("the throttle goes by the wait that Google names in the body: %s", async (retryDelay, statuses) => {
  const error = { code: 429, details: [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay }] };
  const times = [];
  const answer = async () => Response.json({ error }, { status: statuses[times.push(performance.now()) - 1] });
  await new Throttle(undefined).send(answer, access.signal);
  expect(times).toHaveLength(statuses.length);
  for (const time of times.slice(1)) expect(time - times[0]).toBeGreaterThan(690);
});
