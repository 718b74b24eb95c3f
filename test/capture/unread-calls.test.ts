import Anthropic from "@anthropic-ai/sdk";
import { BedrockRuntimeClient, InvokeModelCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { FetchHttpHandler } from "@smithy/fetch-http-handler";
import { AzureOpenAI } from "openai";
import { expect, test } from "vitest";
import { instrumentTools } from "../../src/capture/instrument.js";
import { serve } from "../support/scripted-model.js";
import { clientOf, replayTrial, runTrial } from "./trials.js";

async function countingServer() {
  const paths = [];
  const server = await serve((incoming, response) => {
    paths.push(incoming.url);
    response.setHeader("content-type", "application/json").end('{"data":[{"embedding":[0.5]}]}');
  });
  return { ...server, paths };
}

const embed = (server) => clientOf(server).embeddings.create({ model: "e", input: "Hi", encoding_format: "float" });

test.each(
  Object.entries({
    embeddings: embed,
    "a transcription": (server) =>
      clientOf(server).audio.transcriptions.create({ model: "w", file: new File(["x"], "a.wav") }),
    "a moderation": (server) => clientOf(server).moderations.create({ input: "Hi" }),
    "Azure's embeddings": ({ url }) =>
      new AzureOpenAI({ baseURL: `${url}/openai`, apiKey: "k", apiVersion: "1" }).embeddings.create({ model: "e" }),
    "Anthropic's batches": ({ url }) =>
      new Anthropic({ baseURL: url, apiKey: "k" }).messages.batches.create({ requests: [] }),
    "Gemini's embeddings": ({ url }) =>
      new GoogleGenAI({ apiKey: "k", vertexai: false, httpOptions: { baseUrl: url } }).models.embedContent({
        model: "e",
        contents: "Hi",
      }),
    InvokeModel: ({ url }) =>
      new BedrockRuntimeClient({
        endpoint: url,
        region: "us-east-1",
        token: { token: "k" },
        authSchemePreference: ["httpBearerAuth"],
        requestHandler: new FetchHttpHandler(),
      }).send(new InvokeModelCommand({ modelId: "m", body: "{}" })),
    "a compressed chat request": ({ url }) =>
      fetch(`${url}/v1/chat/completions`, { method: "POST", headers: { "content-encoding": "gzip" }, body: "x" }),
  }),
)("a call for %s is recorded, and under replay never reaches its model, even if it is a miss", async (_, call) => {
  const server = await countingServer();
  const agent = () =>
    call(server).then(
      () => "Done",
      () => "Caught",
    );
  const missed = await runTrial(agent, { mode: "replay" });
  expect([Boolean(missed.replay.miss), missed.output, server.paths]).toEqual([true, null, []]);
  const live = await runTrial(agent);
  const replayed = await replayTrial(agent, live);
  expect([replayed.replay.miss, replayed.output, server.paths.length]).toEqual([undefined, live.output, 1]);
});

test("the requests of a replayed tool come back into the trace, though the tool does not run", async () => {
  const server = await countingServer();
  const { vectorOf } = instrumentTools({ vectorOf: async () => (await embed(server)).data[0] }, { replay: true });
  const live = await runTrial(() => vectorOf());
  expect(await replayTrial(() => vectorOf(), live)).toMatchObject({
    output: { embedding: [0.5] },
    error: null,
    trace: { http_calls: [{ url: "http://127.0.0.1/v1/embeddings", read: true, status: 200 }] },
  });
  expect(server.paths).toHaveLength(1);
});

test("a service's own path with a like name is a write, and a count of tokens is a read", async () => {
  const server = await countingServer();
  const post = (path, body) => fetch(server.url + path, { method: "POST", body: JSON.stringify(body) });
  const { trace } = await runTrial(async () => {
    await post("/crm/interactions", { customer: 7 });
    await post("/surveys/7/responses", { answer: 1 });
    await post("/v1/messages/count_tokens", { model: "m", messages: [] });
  });
  expect(trace.http_calls.map(({ read }) => read)).toEqual([undefined, undefined, true]);
});
