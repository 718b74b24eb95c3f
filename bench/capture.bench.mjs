// What capture adds to a model call, in process and through the proxy, and how fast real conversations replay.
import { spawn } from "node:child_process";
import { once } from "node:events";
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

/** It runs in a process of its own, so that bare and captured calls meet the same model. It ends with its stdin. */
const MODEL = `
import { startMock } from "./mock.mjs";
console.log(await startMock(() => ({ role: "assistant", content: " word".repeat(40) })));
process.stdin.resume();`;

/** A 20-call conversation on a 6 KB system prompt, plain and then streamed. The result is mean times. */
const CALLS = `
export async function timeCalls() {
  const base = process.env.OPENAI_BASE_URL;
  const means = { plain: 0, streamed: 0 };
  const headers = { authorization: "Bearer key", "content-type": "application/json" };
  // A new process loads its client and connects on the first request.
  await (await fetch(base + "/warm-up", { method: "POST", body: "{}" })).text();
  for (const stream of [false, true]) {
    const messages = [{ role: "system", content: "Follow the policy of the airline. ".repeat(180) }];
    for (let call = 0; call < 20; call++) {
      messages.push({ role: "user", content: call + " Please change my flight. ".repeat(12) });
      const init = { method: "POST", headers, body: JSON.stringify({ model: "gpt-4o", messages, stream }) };
      const started = performance.now();
      await (await fetch(base + "/chat/completions", { ...init, signal: new AbortController().signal })).text();
      means[stream ? "streamed" : "plain"] += (performance.now() - started) / 20;
    }
  }
  return means;
}`;

const CASES = 11;

const OVERHEAD_SUITE = `
import { command, suite } from "agentprdiff";
import { timeCalls } from "./calls.mjs";
const agent = process.env.WHERE === "in process" ? timeCalls : command([process.execPath, "child.mjs", "1"]);
export default suite({ name: process.env.WHERE, agent, cases: Array.from({ length: ${CASES} }, (_, at) => ({ name: "case_" + at })) });`;

/** It holds as many conversations as its argument says, and prints a line for each. */
const CHILD = `
import { timeCalls } from "./calls.mjs";
for (let left = Number(process.argv[2]); left > 0; left--) console.log(JSON.stringify(await timeCalls()));`;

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
  "model.mjs": MODEL,
  "overhead.mjs": OVERHEAD_SUITE,
  "talk.mjs": TALK,
  "airline.mjs": TALK_SUITE,
  "bare.mjs": BARE,
});

const model = spawn(process.execPath, ["model.mjs"], { cwd: dir, stdio: ["pipe", "pipe", "inherit"] });
const env = { OPENAI_BASE_URL: String((await once(model.stdout, "data"))[0]).trim() };

/** Every client in a run is captured, so the bare calls are made by a process that never loads us. */
const bareTimings = (count) =>
  node(["child.mjs", String(count)], dir, env)
    .stdout.trim()
    .split("\n")
    .map((line) => JSON.parse(line));

function capturedTimings(WHERE) {
  const flags = ["--force", "--concurrency", "1", "--json-out", "report.json"];
  node([BIN, "record", "overhead.mjs", ...flags], dir, { ...env, WHERE });
  const traces = JSON.parse(readFileSync(join(dir, "report.json"), "utf8")).cases.map((run) => run.trace);
  if (traces.some((trace) => trace.llm_calls.length !== 40)) throw new Error(`Calls ${WHERE} were not captured`);
  return traces.map(({ output }) => (typeof output === "string" ? JSON.parse(output) : output));
}

for (const [where, limit, timeBare] of [
  ["in process", 1, () => bareTimings(CASES)],
  // A command is a new process for each case.
  ["through the proxy", 5, () => Array.from({ length: CASES }, () => bareTimings(1)[0])],
]) {
  // The two ways take turns. The first case of each warms up, and each of the others gives a mean over its calls.
  const rounds = Array.from({ length: 3 }, () => ({ captured: capturedTimings(where), bare: timeBare() }));
  for (const kind of ["plain", "streamed"]) {
    const [captured, bare] = ["captured", "bare"].map((way) =>
      median(rounds.flatMap((round) => round[way].slice(1).map((means) => means[kind]))),
    );
    target(
      `added to a ${kind} call, ${where}`,
      captured - bare,
      limit,
      " ms",
      `a bare call takes ${bare.toFixed(2)} ms`,
    );
  }
}
model.stdin.end();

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
