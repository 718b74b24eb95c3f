import { once } from "node:events";
import { request } from "node:http";
import { pipeline } from "node:stream/promises";
import fc from "fast-check";
import OpenAI, { AzureOpenAI } from "openai";
import { expect, onTestFinished, test, vi } from "vitest";
import { withoutCapture } from "../../../src/capture/current-trial.js";
import { unhookedFetch } from "../../../src/capture/fetch-hook.js";
import { openProxy } from "../../../src/capture/proxy/open.js";
import { serve, startScriptedModel } from "../../support/scripted-model.js";
import { ask, endless, runTrial, user } from "../trials.js";

/** The client bypasses the hooks, as a child process would. */
function throughProxy(env, use) {
  return runTrial(async (_, trial) => {
    const proxy = openProxy(trial.channel, { env, setsBaseUrls: true });
    const client = new OpenAI({
      baseURL: proxy.variables.OPENAI_BASE_URL,
      apiKey: "k",
      fetch: unhookedFetch,
      maxRetries: 0,
    });
    return withoutCapture(() => use(client, { env: proxy.variables })).finally(proxy.close);
  });
}

test("a call goes to the upstream's own path, with its key, and a gzip reply comes back readable", async () => {
  const model = await startScriptedModel(() => ({ text: "Hello", gzip: true }));
  const env = { OPENAI_API_BASE: `${model.url}/gateway/v1/` };
  const { output, trace } = await throughProxy(env, (client) => ask(client, "Hi"));
  expect([output, trace.llm_calls.length]).toEqual(["Hello", 1]);
  expect(model.requests).toMatchObject([
    { path: "/gateway/v1/chat/completions", headers: { authorization: "Bearer k" } },
  ]);
});

test("a stream's first event arrives before its last is sent, and leaving it hangs up on the model", async () => {
  const model = await startScriptedModel(() => ({ text: "one two three", chunkDelayMs: 5000 }));
  const { error, fault } = await throughProxy(model.env, async (client) => {
    const body = { model: "gpt-4o", messages: [user("Hi")], stream: true };
    for await (const _ of await client.chat.completions.create(body)) break;
    await vi.waitFor(() => expect(model.requests[0].aborted).toBe(true));
  });
  expect([error, fault]).toEqual([null, undefined]);
});

test("what is no model call is forwarded and not traced, and a path without the trial's token is not", async () => {
  const model = await startScriptedModel(() => ({}));
  const { output, trace } = await throughProxy(model.env, async (_, { env }) => {
    const counted = await unhookedFetch(`${env.ANTHROPIC_BASE_URL}/v1/messages/count_tokens`, {
      method: "POST",
      body: "{}",
    });
    const stranger = await unhookedFetch(`${new URL(env.OPENAI_BASE_URL).origin}/token/0/models`);
    return [await counted.json(), stranger.status, await stranger.text()];
  });
  expect(output).toEqual([{ input_tokens: 1 }, 404, expect.stringContaining("children of a trial")]);
  expect(trace.llm_calls).toEqual([]);
});

test("an upstream that is down gives the child a 502 and the trial a transient fault", async () => {
  const model = await startScriptedModel(() => ({}));
  await model.close();
  const { error, fault } = await throughProxy(model.env, (client) => ask(client, "Hi"));
  expect(error).toMatch(/502 .*cannot reach 127\.0\.0\.1/);
  expect(fault.transient).toBe(true);
});

test("a base URL that is no URL is refused by its variable's name", async () => {
  const { error } = await throughProxy({ ANTHROPIC_BASE_URL: "localhost:4000" }, async () => {});
  expect(error).toContain("HarnessError: ANTHROPIC_BASE_URL must be a URL");
});

test("signed Bedrock calls and unset Azure variables get no base URL", async () => {
  const { output } = await throughProxy({ AWS_REGION: "us-east-1" }, async (_, { env }) => Object.keys(env).join());
  expect(output).not.toMatch(/AWS_ENDPOINT|AZURE/);
});

test("an Azure client finds its own endpoint, and no base URL that would lead it to OpenAI", async () => {
  const model = await startScriptedModel(() => ({ text: "Hello" }));
  onTestFinished(() => vi.unstubAllEnvs());
  const { trace } = await throughProxy({ AZURE_OPENAI_ENDPOINT: model.url }, async (_, { env }) => {
    vi.stubEnv("OPENAI_BASE_URL", env.OPENAI_BASE_URL);
    const options = { endpoint: env.AZURE_OPENAI_ENDPOINT, apiKey: "k", apiVersion: "1", fetch: unhookedFetch };
    return ask(new AzureOpenAI(options), "Hi");
  });
  expect(model.requests).toMatchObject([{ path: "/openai/deployments/gpt-4o/chat/completions" }]);
  expect(trace.llm_calls).toMatchObject([{ output_text: "Hello" }]);
});

test("Gemini's version is in a path once, whether or not the client adds it to the base URL", async () => {
  const { url } = await serve((incoming, response) => response.end(incoming.url));
  const { output } = await throughProxy({ GEMINI_API_BASE: `${url}/v1beta` }, (_, { env }) =>
    Promise.all(
      ["/files", "/v1beta/files"].map(async (path) => (await unhookedFetch(env.GEMINI_API_BASE + path)).text()),
    ),
  );
  expect(output).toEqual(["/v1beta/files", "/v1beta/files"]);
});

test("a request without end is cut off at the limit, and ends the trial", async () => {
  const model = await startScriptedModel(() => ({}));
  const { error } = await throughProxy(model.env, (_, { env }) =>
    pipeline(endless(), request(`${env.OPENAI_BASE_URL}/chat/completions`, { method: "POST" })),
  );
  expect([error, model.requests]).toEqual([expect.stringMatching(/^HarnessError: .*limit of 128 MiB/), []]);
});

test("any path below a base URL reaches that upstream or gets a 404", async () => {
  const upstream = await serve((_, response) => response.end("upstream"));
  const pieces = fc.constantFrom("/", "?", "#", "%", "%2e", "..", "\\", ":", "0", "chat/completions", "&key=%zz");
  const paths = fc.sample(
    fc.array(pieces).map((parts) => parts.join("")),
    { seed: 1, numRuns: 40 },
  );
  const names = ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"];
  const everywhere = Object.fromEntries(names.map((name) => [name, upstream.url]));
  const { output, error } = await throughProxy(everywhere, async (_, { env }) => {
    const { port, pathname } = new URL(env.OPENAI_BASE_URL);
    const statuses = new Set();
    for (const path of paths) {
      const sent = request({ host: "127.0.0.1", port, path: pathname + path, method: "POST" }).end("{");
      const [response] = await once(sent, "response");
      statuses.add(response.resume().statusCode);
    }
    return [...statuses].sort();
  });
  expect([output, error]).toEqual([[200, 404], null]);
});
