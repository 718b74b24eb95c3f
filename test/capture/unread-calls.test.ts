import Anthropic from "@anthropic-ai/sdk";
import { BedrockRuntimeClient, InvokeModelCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { FetchHttpHandler } from "@smithy/fetch-http-handler";
import { createGateway, generateText } from "ai";
import { AzureOpenAI } from "openai";
import { expect, onTestFinished, test } from "vitest";
import { instrumentTools } from "../../src/capture/instrument.js";
import { prepareForReplay } from "../../src/capture/replay-setup.js";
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
    "Vercel's gateway": ({ url }) =>
      generateText({ model: createGateway({ baseURL: `${url}/v3/ai`, apiKey: "k" })("openai/gpt-4o"), prompt: "Hi" }),
    "a compressed chat request": ({ url }) =>
      fetch(`${url}/v1/chat/completions`, { method: "POST", headers: { "content-encoding": "gzip" }, body: "x" }),
  }),
)("under replay, a call for %s reaches no model, and is an error though the agent catches it", async (_, call) => {
  const server = await countingServer();
  onTestFinished(prepareForReplay());
  const { error } = await runTrial(() => call(server).catch(() => "Caught"), { mode: "replay" });
  expect(error).toMatch(/^HarnessError: the request to 127\.0\.0\.1:\d+\/.* is a model call .*instrumentTools/);
  expect(server.paths).toEqual([]);
});

test("embeddings go out live, replay from a replayed tool, and are refused outside a case under replay", async () => {
  const server = await countingServer();
  const { vectorOf } = instrumentTools({ vectorOf: async () => (await embed(server)).data[0] }, { replay: true });
  const live = await runTrial(() => vectorOf());
  onTestFinished(prepareForReplay());
  expect(await replayTrial(() => vectorOf(), live)).toMatchObject({ output: { embedding: [0.5] }, error: null });
  await expect(embed(server)).rejects.toThrow("belongs to no case");
  expect(server.paths).toHaveLength(1);
});

test("under replay, a service's own path with a like name and a count of tokens still go out", async () => {
  const server = await countingServer();
  onTestFinished(prepareForReplay());
  const post = (path, body) => fetch(server.url + path, { method: "POST", body: JSON.stringify(body) });
  const agent = async () => {
    await post("/crm/interactions", { customer: 7 });
    await post("/v1/messages/count_tokens", { model: "m", messages: [] });
  };
  expect((await runTrial(agent, { mode: "replay" })).error).toBeNull();
  expect(server.paths).toHaveLength(2);
});
