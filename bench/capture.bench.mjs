// What capture adds to a model call, in process and through the proxy, and how fast real conversations replay.
import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BIN, CHECKOUT, median, node, race, scratch, target } from "./measure.mjs";

const CONVERSATIONS = join(CHECKOUT, "../shared/data/trajectories/airline");

/** Answers at once, with what `replyTo` gives for the request's URL and body. */
const MOCK = `
import { once } from "node:events";
import { createServer } from "node:http";
export async function startMock(replyTo) {
  const server = createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk)).on("end", () => {
      const body = JSON.parse(Buffer.concat(chunks));
      const message = replyTo(request.url, body);
      const head = { id: "c", model: "gpt-4o", usage: { prompt_tokens: 2000, completion_tokens: 40 } };
      response.setHeader("content-type", body.stream ? "text/event-stream" : "application/json");
      if (!body.stream) return response.end(JSON.stringify({ ...head, choices: [{ index: 0, message }] }));
      const event = (content) => "data: " + JSON.stringify({ ...head, choices: [{ index: 0, delta: { content } }] });
      response.end([...message.content.split(/(?= )/).map(event), "data: [DONE]", ""].join("\\n\\n"));
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return "http://127.0.0.1:" + server.address().port;
}`;

/** A 20-call conversation on a 6 KB system prompt. Each call is made both ways in turn; the result is mean times. */
const CALLS = `
export async function timeCalls(ways) {
  const means = {};
  const headers = { authorization: "Bearer key", "content-type": "application/json" };
  for (const stream of [false, true]) {
    const messages = [{ role: "system", content: "Follow the policy of the airline. ".repeat(180) }];
    for (let call = 0; call < 20; call++) {
      messages.push({ role: "user", content: call + " Please change my flight. ".repeat(12) });
      const init = { method: "POST", headers, body: JSON.stringify({ model: "gpt-4o", messages, stream }) };
      for (const [name, [send, base]] of call % 2 ? Object.entries(ways) : Object.entries(ways).reverse()) {
        const started = performance.now();
        await (await send(base + "/chat/completions", { ...init, signal: new AbortController().signal })).text();
        const key = name + (stream ? " streamed" : " plain");
        means[key] = (means[key] ?? 0) + (performance.now() - started) / 20;
      }
    }
  }
  return means;
}`;

const OVERHEAD_SUITE = `
import { command, suite } from "agentprdiff";
import { timeCalls } from "./calls.mjs";
import { startMock } from "./mock.mjs";
const url = await startMock(() => ({ role: "assistant", content: " word".repeat(40) }));
const common = { cases: Array.from({ length: 11 }, (_, at) => ({ name: "case_" + at })) };
const agent = () => timeCalls({ bare: [globalThis.bareFetch, url], captured: [fetch, url] });
export const inProcess = suite({ name: "in process", agent, ...common });
const child = command([process.execPath, "child.mjs"], { env: { OPENAI_BASE_URL: url } });
export const proxied = suite({ name: "through the proxy", agent: child, ...common });`;

const CHILD = `
import { timeCalls } from "./calls.mjs";
import { startMock } from "./mock.mjs";
const { OPENAI_BASE_URL } = process.env;
// A child reaches its own server directly, so that is the bare way.
const own = await startMock(() => ({ role: "assistant", content: " word".repeat(40) }));
await fetch(own, { method: "POST", body: "{}" });
console.log(JSON.stringify(await timeCalls({ bare: [fetch, own], captured: [fetch, OPENAI_BASE_URL] })));
process.exit();`;

/** Plays the user's and the tools' side of a conversation through the real SDK. */
const TALK = `
import { readdirSync, readFileSync } from "node:fs";
import OpenAI from "openai";
const folder = ${JSON.stringify(CONVERSATIONS)};
export const names = readdirSync(folder);
const talks = Object.fromEntries(names.map((name) => [name, JSON.parse(readFileSync(folder + "/" + name, "utf8"))]));
export const replyTo = (url, body) => talks[url.split("/")[1]][body.messages.length];
export async function talk(url, name) {
  const client = new OpenAI({ baseURL: url + "/" + name, apiKey: "key" });
  const messages = [];
  for (const message of talks[name]) {
    const completion = message.role === "assistant" && (await client.chat.completions.create({ model: "gpt-4o", messages }));
    messages.push(completion ? completion.choices[0].message : message);
  }
  return messages.findLast((message) => message.role === "assistant").content;
}`;

const TALK_SUITE = `
import { suite } from "agentprdiff";
import { startMock } from "./mock.mjs";
import { names, replyTo, talk } from "./talk.mjs";
const url = process.env.RECORDING ? await startMock(replyTo) : "http://127.0.0.1:1";
export default suite({ name: "airline", agent: (name) => talk(url, name), cases: names.map((name) => ({ name, input: name })) });`;

const BARE = `
import { startMock } from "./mock.mjs";
import { names, replyTo, talk } from "./talk.mjs";
const url = await startMock(replyTo);
const left = [...names];
await Promise.all(Array.from({ length: 8 }, async () => { while (left.length) await talk(url, left.pop()); }));`;

const dir = scratch({
  "mock.mjs": MOCK,
  "calls.mjs": CALLS,
  "child.mjs": CHILD,
  "keep-fetch.cjs": "globalThis.bareFetch = fetch;",
  "overhead.mjs": OVERHEAD_SUITE,
  "talk.mjs": TALK,
  "airline.mjs": TALK_SUITE,
  "bare.mjs": BARE,
});

node(
  ["--require", "./keep-fetch.cjs", BIN, "record", "overhead.mjs", "--concurrency", "1", "--json-out", "report.json"],
  dir,
);
const { cases } = JSON.parse(readFileSync(join(dir, "report.json"), "utf8"));
for (const [where, limit] of Object.entries({ "in process": 1, "through the proxy": 5 })) {
  // The first case warms up. Each of the others gives a mean over its calls.
  const [, ...traces] = cases.filter((run) => run.suite_name === where).map((run) => run.trace);
  if (traces.some((trace) => trace.llm_calls.length !== 40)) throw new Error(`Calls ${where} were not captured`);
  const timings = traces.map(({ output }) => (typeof output === "string" ? JSON.parse(output) : output));
  for (const kind of ["plain", "streamed"]) {
    const added = median(timings.map((timing) => timing[`captured ${kind}`] - timing[`bare ${kind}`]));
    const detail = `a bare call takes ${median(timings.map((timing) => timing[`bare ${kind}`])).toFixed(2)} ms`;
    target(`added to a ${kind} call, ${where}`, added, limit, " ms", detail);
  }
}

if (existsSync(CONVERSATIONS)) {
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(realpathSync(join(CHECKOUT, "node_modules/openai")), join(dir, "node_modules/openai"), "junction");
  node([BIN, "record", "airline.mjs"], dir, { RECORDING: "1" });
  const jobs = {
    bare: () => node(["bare.mjs"], dir),
    replay: () => node([BIN, "check", "--replay", "--strict", "airline.mjs"], dir),
  };
  const { bare, replay } = await race(jobs, 3);
  const detail = `whole process: ${replay.toFixed(0)} ms, the bare SDK and mock ${bare.toFixed(0)} ms`;
  target("check --replay of 52 real conversations, against the bare SDK", replay / bare, 1.5, "×", detail);
} else console.log("skipped  replay of real conversations: ../shared/data/trajectories is absent");
