// What capture adds to an outside request, and how recording and replay grow with the number of requests.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BIN, median, node, race, scratch, target } from "./measure.mjs";
import { PEAK_MEMORY } from "./projects.mjs";

/** It runs in a process of its own, since a server in the suite's process is never recorded. */
const SERVICE = `
const body = JSON.stringify({ items: Array.from({ length: 20 }, (_, at) => ({ name: "Item " + at, price: at + 0.5 })) });
const server = require("node:http").createServer((request, response) =>
  request.resume().on("end", () => response.setHeader("content-type", "application/json").end(body)));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));`;

/** It makes distinct writes one after another, and returns the mean time of one in milliseconds. */
const CLIENTS = `
import { request } from "node:http";
const headers = { authorization: "Bearer 0123456789abcdef0123", "content-type": "application/json" };
const clients = {
  fetch: async (url, body) => (await fetch(url, { method: "POST", headers, body })).text(),
  http: (url, body) => new Promise((end) => request(url, { method: "POST", headers }, (reply) => reply.resume().on("end", end)).end(body)),
};
export async function timeRequests(client, count) {
  const started = performance.now();
  for (let at = 0; at < count; at++) await clients[client](process.env.SERVICE + "/orders", JSON.stringify({ item: "Item " + at, amount: 70.5 }));
  return (performance.now() - started) / count;
}`;

const CHILD = `
import { timeRequests } from "./clients.mjs";
await timeRequests(process.argv[2], 200);
console.log(await timeRequests(process.argv[2], 200));`;

const SUITE = `
import { command, suite } from "agentprdiff";
import { timeRequests } from "./clients.mjs";
const { CLIENT, WHERE, COUNT } = process.env;
const inProcess = async () => { await timeRequests(CLIENT, 200); return timeRequests(CLIENT, 200); };
const agents = { process: inProcess, proxy: command([process.execPath, "child.mjs", CLIENT ?? ""]), growth: () => timeRequests("fetch", Number(COUNT)).then(() => "ok") };
export default suite({ name: "s", agent: agents[WHERE], cases: [{ name: "one" }] });`;

const service = spawn(process.execPath, ["-e", SERVICE], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => service.kill());
const env = { SERVICE: `http://127.0.0.1:${String((await once(service.stdout, "data"))[0]).trim()}` };
const dir = scratch({ "clients.mjs": CLIENTS, "child.mjs": CHILD, "suite.mjs": SUITE, "peak.cjs": PEAK_MEMORY });

for (const [CLIENT, WHERE, limit] of [
  ["fetch", "process", 1],
  ["http", "process", 1],
  ["fetch", "proxy", 5],
]) {
  const rounds = Array.from({ length: 5 }, () => {
    node([BIN, "record", "suite.mjs", "--force"], dir, { ...env, CLIENT, WHERE });
    const { output, http_calls } = JSON.parse(readFileSync(join(dir, ".agentprdiff/baselines/s/one.json"), "utf8"));
    if (http_calls.length !== 400) throw new Error(`${http_calls.length} of 400 requests were captured`);
    return { captured: Number(output), bare: Number(node(["child.mjs", CLIENT], dir, env).stdout) };
  });
  const [captured, bare] = ["captured", "bare"].map((way) => median(rounds.map((round) => round[way])));
  const label = `added to a request on ${CLIENT}, ${WHERE === "proxy" ? "through the proxy" : "in process"}`;
  target(label, captured - bare, limit, " ms", `a bare one takes ${bare.toFixed(2)} ms`);
}

for (const command of [
  ["record", "--force"],
  ["check", "--replay", "--strict"],
]) {
  const peaks = {};
  const job = (COUNT) => () => {
    node(["--require", "./peak.cjs", BIN, ...command, "suite.mjs", "--root", `root-${COUNT}`], dir, {
      ...env,
      WHERE: "growth",
      COUNT,
    });
    peaks[COUNT] = Number(readFileSync(join(dir, "peak"), "utf8")) / 1024;
  };
  const times = await race({ 1: job("1"), 500: job("500"), 5000: job("5000") }, 3);
  // Start-up is subtracted before the ratio is taken.
  const growth = (figures) => (figures[5000] - figures[1]) / (figures[500] - figures[1]);
  const range = (figures, unit) => `${figures[500].toFixed(0)} → ${figures[5000].toFixed(0)} ${unit}`;
  target(`${command[0]}, 500 → 5,000 requests: time`, growth(times), 12, "×", range(times, "ms"));
  target(`${command[0]}, 500 → 5,000 requests: memory`, growth(peaks), 12, "×", range(peaks, "MB"));
}
service.kill();
