import { createServer } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import { expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { command } from "../../src/agents/command.js";
import { expectedBaseUrls } from "../../src/agents/expected-base-urls.js";
import { behindTls, listen, tunnelsTo } from "../capture/proxy/support.js";
import { replayTrial, runTrial } from "../capture/trials.js";
import { CHECKOUT } from "../support/project.js";

/** An agent that runs a Node script through `command()`, with only the given variables. */
function scriptAgent(script, env = {}) {
  const unset = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
  const argv = [process.execPath, "-e", `(async () => { ${script} })().then(console.log)`];
  const adapter = command(argv, { cwd: CHECKOUT, env: { ...unset, ...env } });
  return async (_, trial) => {
    const session = await adapter.open({ ...trial, trial: 0 });
    return session.send("", []).finally(session.close);
  };
}

/** Returns the variables under which a vendor's host leads to a mock. */
async function asVendor(name, server, protocol) {
  const secure = await behindTls(await listen(server), { name, protocol });
  return { HTTPS_PROXY: await tunnelsTo(secure.port), NODE_EXTRA_CA_CERTS: secure.caFile };
}

test("a Node program finds the base URLs that it would have had alone, and another runtime finds the proxy's", async () => {
  // @ai-sdk/anthropic and Anthropic's own SDK disagree on whether ANTHROPIC_BASE_URL holds /v1.
  const script = "return JSON.stringify([process.env.ANTHROPIC_BASE_URL, process.env.OPENAI_BASE_URL])";
  const env = { OPENAI_BASE_URL: "https://gateway.test/v1" };
  expect((await runTrial(scriptAgent(script, env))).output).toBe('[null,"https://gateway.test/v1"]');
  if (process.platform === "win32") return;
  const { output } = await runTrial(async (_, trial) => {
    const session = await command(["/bin/sh", "-c", "echo $OPENAI_BASE_URL"], { env }).open({ ...trial, trial: 0 });
    return session.send("", []).finally(session.close);
  });
  expect(output).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\w{32}\/\d$/);
});

test("a program that can't do without a base URL finds the vendor's, and one with a default of its own keeps that", async () => {
  const script = 'return process.env.OPENAI_BASE_URL + "/chat/completions"';
  expect((await runTrial(scriptAgent(script))).output).toBe("https://api.openai.com/v1/chat/completions");
  const isSet = (source) => "OPENAI_BASE_URL" in expectedBaseUrls([source], ".", {});
  const needing = [
    'base = os.environ["OPENAI_BASE_URL"].rstrip("/")',
    'base = os.getenv("OPENAI_BASE_URL")\nurlopen(f"{base}/chat/completions")',
    'const base = process.env.OPENAI_BASE_URL;\nfetch(base + "/chat/completions");',
  ];
  const others = [
    'fetch((process.env.OPENAI_BASE_URL ?? "https://gateway.test") + "/chat/completions")',
    'base = os.getenv("OPENAI_BASE_URL")\nif not base: base = GATEWAY\nurlopen(f"{base}/chat/completions")',
    'load_dotenv()\nbase = os.environ["OPENAI_BASE_URL"]',
    "new OpenAI({ baseURL: process.env.OPENAI_BASE_URL })",
  ];
  expect([...needing, ...others].filter(isSet)).toEqual(needing);
});

test("Gemini's file upload, which goes on at an address that the server names, works and replays", async () => {
  const host = "generativelanguage.googleapis.com";
  const got = [];
  const server = createServer(async (incoming, outgoing) => {
    got.push(String(Buffer.concat(await incoming.toArray())));
    const headers = {
      "x-goog-upload-url": `https://${host}/upload/v1beta/files?upload_id=7`,
      "x-goog-upload-status": "final",
    };
    outgoing.writeHead(200, { ...headers, "content-type": "application/json" }).end('{"file":{"name":"files/a"}}');
  });
  const script = `const client = new (require("@google/genai").GoogleGenAI)({ apiKey: "key-0123456789" });
    return (await client.files.upload({ file: new Blob(["notes"], { type: "text/plain" }) })).name;`;
  const agent = scriptAgent(script, await asVendor(host, server));
  const recorded = await runTrial(agent);
  expect([recorded.error, recorded.output, got[1]]).toEqual([null, "files/a", "notes"]);
  expect([(await replayTrial(agent, recorded)).output, got.length]).toEqual(["files/a", 2]);
});

test("a WebSocket works live, and under replay is refused by name", async () => {
  const server = createServer();
  let connections = 0;
  new WebSocketServer({ server }).on("connection", (socket) => socket.send(`hello ${++connections}`));
  const script = `const socket = new (require("ws"))("wss://live.test/rt");
    const [message] = await require("node:events").once(socket, "message");
    socket.terminate();
    return String(message);`;
  const agent = scriptAgent(script, await asVendor("live.test", server));
  const recorded = await runTrial(agent);
  expect([recorded.error, recorded.output]).toEqual([null, "hello 1"]);
  expect([(await replayTrial(agent, recorded)).error, connections]).toEqual([expect.stringContaining("live.test"), 1]);
});

test("the Bedrock client's signed call over HTTP/2 is captured, and keeps the host that it signed", async () => {
  const host = "bedrock-runtime.us-east-1.amazonaws.com";
  const got = [];
  const server = createHttp2Server((incoming, outgoing) => {
    got.push(incoming.headers);
    const output = { message: { role: "assistant", content: [{ text: "Hello" }] } };
    incoming
      .resume()
      .on("end", () => outgoing.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ output })));
  });
  const script = `const { BedrockRuntimeClient, ConverseCommand } = require("@aws-sdk/client-bedrock-runtime");
    const client = new BedrockRuntimeClient({ region: "us-east-1", credentials: { accessKeyId: "id", secretAccessKey: "secret" } });
    const reply = await client.send(new ConverseCommand({ modelId: "nova:0", messages: [{ role: "user", content: [{ text: "Hi" }] }] }));
    return reply.output.message.content[0].text;`;
  const env = { ...(await asVendor(host, server, "h2")), AWS_EC2_METADATA_DISABLED: "true" };
  const { error, output, trace } = await runTrial(scriptAgent(script, env));
  expect([error, output, trace.llm_calls[0]?.output_text]).toEqual([null, "Hello", "Hello"]);
  expect(got).toMatchObject([
    { ":authority": host, ":path": "/model/nova%3A0/converse", authorization: expect.stringMatching(/^AWS4/) },
  ]);
});
