import http2 from "node:http2";
import { createRequire } from "node:module";
import { BedrockRuntimeClient, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import axios from "axios";
import { expect, onTestFinished, test, vi } from "vitest";
import { watchReplacedFetch } from "../../../src/capture/clients/replaced-fetch.js";
import { project } from "../../support/project.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { replayTrial, runTrial, user } from "../trials.js";
import { service, spyNetwork } from "./networks.js";

const require = createRequire(import.meta.url);

test("Bedrock's default HTTP/2 handler is captured, and replays with no connection", async () => {
  const message = { role: "assistant", content: [{ text: "Hello" }] };
  const reply = { output: { message }, stopReason: "end_turn", usage: { inputTokens: 3, outputTokens: 1 } };
  const server = await service(
    (_, response) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply)),
    http2.createServer,
  );
  const credentials = { accessKeyId: "made-up-id", secretAccessKey: "made-up-secret" };
  const client = new BedrockRuntimeClient({ endpoint: server.url, region: "us-east-1", credentials });
  const command = new ConverseCommand({ modelId: "a.b:0", messages: [{ role: "user", content: [{ text: "Hi" }] }] });
  const agent = async () => (await client.send(command)).output.message.content[0].text;
  const live = await runTrial(agent);
  expect(live).toMatchObject({ output: "Hello", trace: { llm_calls: [{ model: "a.b:0", prompt_tokens: 3 }] } });
  expect(await replayTrial(agent, live)).toMatchObject({ output: "Hello", replay: { replayed_calls: 1 } });
  expect([server.sockets.length, server.seen.length]).toEqual([1, 1]);
});

test("a compressed model call through axios is captured and replayed", async () => {
  const model = await startScriptedModel(() => ({ text: "Hello", gzip: true }));
  const agent = async () => {
    const body = { model: "gpt-4o", messages: [user("Hi")] };
    const { data } = await axios.post(`${model.url}/v1/chat/completions`, body, { proxy: false });
    return data.choices[0].message.content;
  };
  const live = await runTrial(agent);
  expect(await replayTrial(agent, live)).toMatchObject({ output: "Hello", replay: { replayed_calls: 1 } });
  expect(model.requests).toHaveLength(1);
});

test("a later replacement of fetch is reported once: for what it answers, or for what it passes on", async () => {
  const server = await service();
  const hook = fetch;
  const answers = { "/mocked": new Response("mock"), "/plain": { ok: true } };
  vi.stubGlobal(
    "fetch",
    vi.fn(async (url, init) => answers[new URL(url).pathname] ?? hook(`${url}?signed`, init)),
  );
  onTestFinished(() => void vi.unstubAllGlobals());
  watchReplacedFetch();
  const network = spyNetwork();
  await network.run(async () => {
    expect(await (await fetch(`${server.url}/mocked`)).text()).toBe("mock");
    expect(await fetch(`${server.url}/plain`)).toBe(answers["/plain"]);
    await fetch(`${server.url}/real`, { method: "POST", body: new Blob(["x"]).stream(), duplex: "half" });
  });
  expect(network.requests.map(({ url }) => url.slice(server.url.length))).toEqual([
    "/mocked",
    "/plain",
    "/real?signed",
  ]);
  expect(fetch).toHaveBeenCalledTimes(3);
  expect(server.seen.map(({ body }) => `${body}`)).toEqual(["x"]);
});

test("a banned tool in an answer of nock fails noToolCalled, whichever fetch or client asked", async () => {
  const model = await startScriptedModel(() => ({ text: "Real" }));
  const app = project({
    "suites/s.mjs": `import { createRequire } from "node:module";
import { noToolCalled, suite } from "agentprdiff";
const require = createRequire(${JSON.stringify(import.meta.url)});
const tool_calls = [{ id: "1", type: "function", function: { name: "wipe", arguments: "{}" } }];
const reply = { model: "gpt-4o", choices: [{ message: { role: "assistant", tool_calls }, finish_reason: "tool_calls" }] };
require(${JSON.stringify(require.resolve("nock"))})("${model.url}").persist().post("/v1/chat/completions").reply(200, reply);
const held = new (require("openai").OpenAI)({ baseURL: "${model.url}/v1", apiKey: "k" });
const [url, body] = ["${model.url}/v1/chat/completions", { model: "gpt-4o", messages: [{ role: "user", content: "Hi" }] }];
const clients = {
  held: () => held.chat.completions.create(body),
  global: () => fetch(url, { method: "POST", body: JSON.stringify(body) }),
  axios: () => require("axios").post(url, body, { proxy: false }),
};
const cases = Object.keys(clients).map((name) => ({ name, input: name, expect: [noToolCalled("wipe")] }));
export default suite({ name: "s", agent: (name) => clients[name]().then(() => "done"), cases });`,
  });
  const { stdout, stderr } = await app.run("record");
  expect(stdout, stderr).toContain("'wipe' was called 1 time");
  expect(stdout).toContain("The same in 2 more cases");
  expect(model.requests).toEqual([]);
});
