// A tool-using agent on the openai SDK, with a REST tool: `check` beside vitest-evals, and `check --replay` beside nock.back.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BIN, CHECKOUT, figure, node, race, scratch, target } from "./measure.mjs";

const SERVICES = `
const reply = (message) => ({ id: "chatcmpl-1", object: "chat.completion", created: 1, model: "gpt-4o-mini", usage: { prompt_tokens: 180, completion_tokens: 20 },
  choices: [{ index: 0, finish_reason: message.tool_calls ? "tool_calls" : "stop", message: { role: "assistant", content: null, ...message } }] });
function answer(url, body) {
  if (url.startsWith("/orders/")) return { id: url.slice(8), status: "shipped", total: 79.99 };
  const { messages } = JSON.parse(body);
  const [id] = /\\d+/.exec(messages[1].content);
  if (messages.at(-1).role === "tool") return reply({ content: "Order " + id + " has shipped." });
  return reply({ tool_calls: [{ id: "call_" + id, type: "function", function: { name: "lookup_order", arguments: JSON.stringify({ id }) } }] });
}
const server = require("node:http").createServer(async (request, response) => {
  const body = await require("node:stream/consumers").text(request);
  response.setHeader("content-type", "application/json").end(JSON.stringify(answer(request.url, body)));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));`;

/** It returns its calls too, since the peers see no tool call by themselves. */
const AGENT = `
import OpenAI from "openai";
const client = new OpenAI({ fetch: (...request) => fetch(...request) });
const tools = [{ type: "function", function: { name: "lookup_order", description: "Looks an order up.", parameters: { type: "object", properties: { id: { type: "string" } } } } }];
export async function agent(input: string): Promise<{ text: string; calls: string[] }> {
  const messages: any[] = [{ role: "system", content: "You are the support agent of a small shop. Follow the refund policy. ".repeat(15) }, { role: "user", content: input }];
  const calls: string[] = [];
  for (;;) {
    const { message } = (await client.chat.completions.create({ model: "gpt-4o-mini", messages, tools })).choices[0];
    if (!message.tool_calls) return { text: message.content, calls };
    messages.push(message);
    for (const { id, function: { name, arguments: given } } of message.tool_calls) {
      calls.push(name);
      const response = await fetch(process.env.SHOP + "/orders/" + JSON.parse(given).id);
      messages.push({ role: "tool", tool_call_id: id, content: await response.text() });
    }
  }
}
export const cases = Array.from({ length: Number(process.env.COUNT) }, (_, at) => ({ name: "case_" + at, input: "Where is order " + at + "?" }));`;

const SUITE = `
import { contains, suite, toolCalled } from "agentprdiff";
import { agent, cases } from "../agent";
export default suite({ name: "s", agent: async (input: string) => (await agent(input)).text, expect: [contains("shipped"), toolCalled("lookup_order")], cases });`;

/** No tool that runs this agent live, with the SDK's own client, can be quicker than this. */
const BARE = `
import { register } from ${JSON.stringify(import.meta.resolve("tsx/esm/api"))};
register();
const { agent, cases } = await import("./agent.ts");
const left = cases.values();
await Promise.all(Array.from({ length: 8 }, async () => { for (const { input } of left) await agent(input); }));`;

const EVALS = `
import { expect } from "vitest";
import { createHarness, describeEval, toolCalls } from "vitest-evals";
import { agent, cases } from "./agent";
const harness = createHarness({ name: "shop", async run({ input }) {
  const { text, calls } = await agent(input);
  const events = [{ type: "message", role: "user", content: input }, ...calls.map((name, at) => ({ type: "tool_call", id: "call_" + at, name })), { type: "message", role: "assistant", content: text }];
  return { output: text, events };
} });
describeEval("s", { harness }, (it) => it.concurrent.for(cases)("$name", async ({ input }, { run }) => {
  const result = await run(input);
  expect(result.output).toContain("shipped");
  expect(toolCalls(result).map(({ name }) => name)).toContain("lookup_order");
}));`;

const NOCK = `
import nock from "nock";
import { expect, test } from "vitest";
import { agent, cases } from "./agent";
nock.back.fixtures = "fixtures";
nock.back.setMode(process.env.NOCK_BACK_MODE);
test.for(cases)("$name", async ({ name, input }) => {
  const { nockDone, context } = await nock.back(name + ".json");
  const { text, calls } = await agent(input);
  nockDone();
  context.assertScopesFinished();
  expect([text, calls]).toEqual([expect.stringContaining("shipped"), ["lookup_order"]]);
});`;

/** The peers are no dependency of ours, so they go into a folder that later runs find again. */
function installPeers() {
  const { devDependencies } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  const wanted = [
    "vitest-evals@0.16",
    ...["vitest", "nock", "openai"].map((name) => `${name}@${devDependencies[name]}`),
  ];
  const folder = join(tmpdir(), "agentprdiff-bench-peers");
  if (!existsSync(join(folder, "node_modules/vitest-evals"))) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), "{}");
    execFileSync("npm", ["install", "--no-audit", "--no-fund", "--ignore-scripts", ...wanted], { cwd: folder });
  }
  return join(folder, "node_modules");
}

const packages = installPeers();
const services = spawn(process.execPath, ["-e", SERVICES], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => services.kill());
const SHOP = `http://127.0.0.1:${String((await once(services.stdout, "data"))[0]).trim()}`;
const ms = (time) => `${time.toFixed(0)} ms`;

for (const [count, limit, rounds] of [
  [10, 1, 9],
  [1000, 0.75, 3],
]) {
  const dir = scratch({
    "package.json": '{ "type": "module" }',
    "agent.ts": AGENT,
    "bare.mjs": BARE,
    "suites/s.ts": SUITE,
    "evals.test.ts": EVALS,
    "nock.test.ts": NOCK,
  });
  symlinkSync(packages, join(dir, "node_modules"), "junction");
  const env = { SHOP, COUNT: String(count), OPENAI_BASE_URL: `${SHOP}/v1`, OPENAI_API_KEY: "bench-key-0123456789" };
  const ours = (...words) => node([BIN, ...words], dir, env);
  const vitest = (words, more) =>
    node([join(packages, "vitest/vitest.mjs"), "run", ...words], dir, { ...env, ...more });
  ours("record");
  vitest(["nock"], { NOCK_BACK_MODE: "record" });
  // nock.back is global, so it replays one case at a time, and we do too.
  const time = await race(
    {
      check: () => ours("check", "--strict", "--concurrency=8"),
      evals: () => vitest(["evals", "--maxConcurrency=8"]),
      bare: () => node(["bare.mjs"], dir, env),
      replay: () => ours("check", "--replay", "--concurrency=1"),
      nock: () => vitest(["nock"], { NOCK_BACK_MODE: "lockdown" }),
    },
    rounds,
  );
  target(
    `${count} cases live, against vitest-evals`,
    time.check / time.evals,
    limit,
    "×",
    `${ms(time.check)}, ${ms(time.evals)}`,
  );
  figure(`${count} cases live, the agent alone against vitest-evals`, time.bare / time.evals, "×", ms(time.bare));
  target(
    `${count} cases replayed, against nock.back`,
    time.replay / time.nock,
    limit,
    "×",
    `${ms(time.replay)}, ${ms(time.nock)}`,
  );
}
services.kill();
