import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test } from "vitest";
import { acceptCase } from "../../src/engine/accept/accept-traces.js";
import { findCandidates } from "../../src/engine/accept/candidates.js";
import { http } from "../../src/index.js";
import { ask, clientOf, runTrial } from "../capture/trials.js";
import { inProcess, outcomesOf } from "../support/in-process.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const SORRY = "Sorry, try later";
const page = (html, status = 200) => ({ status, headers: { "content-type": "text/html" }, body: html });

/** Returns a port on loopback that this test held, and at which nothing listens any more. */
async function closedPort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

test.each(["model", "service"])("a caught outage of the %s is an error, and never a baseline", async (down) => {
  const state = { down: "" };
  const model = await startScriptedModel(() => (state.down === "model" ? { status: 404 } : { text: "Hello" }));
  const service = await startService(() => ({ status: state.down === "service" ? 500 : 200 }));
  const work = async () => ((await fetch(service.url)).ok ? ask(clientOf(model), "Hi") : SORRY);
  const fields = { agent: () => work().catch(() => SORRY) };
  const p = inProcess();
  await p.record(fields);
  const good = p.baselines();
  state.down = down;

  for (const run of [p.record, p.check]) {
    const { exit_code, cases } = await run(fields);
    expect([exit_code, cases[0].summary]).toEqual([2, expect.stringContaining("allowOutage: true")]);
  }
  const [candidate] = findCandidates(p.root, { cases: ["s/one"] });
  expect([acceptCase(p.root, candidate, "Meant").result, p.baselines()]).toEqual(["refused", good]);

  const meant = { ...fields, allowOutage: true };
  expect((await p.record(meant)).exit_code).toBe(0);
  expect(JSON.parse(p.baselines()["s/one.json"])).toMatchObject({ output: SORRY, allowances: ["allowOutage"] });
  expect(outcomesOf(await p.check(meant, { replay: true }))).toEqual(["pass"]);
});

test("a baseline from before requests were seen may repeat the outage that it shows, and no other", async () => {
  const service = await startService(() => ({ status: 503 }));
  const saying = (text) => ({ agent: () => fetch(service.url).then(() => text) });
  const p = inProcess();
  await p.record({ agent: () => SORRY });
  const { http_calls: _, ...old } = JSON.parse(p.baselines()["s/one.json"]);
  writeFileSync(join(p.root, "baselines/s/one.json"), JSON.stringify({ ...old, format_version: 1 }));
  expect([outcomesOf(await p.check(saying(SORRY))), outcomesOf(await p.check(saying("Oops")))]).toEqual([
    ["pass"],
    ["error"],
  ]);
});

test("an http() agent that answers with a sign-in page is an error", async () => {
  const { url } = await startService(() => page("<html><h1>Please log in</h1>"));
  const { cases } = await inProcess().record({ agent: http(url) });
  expect([cases[0].outcome, cases[0].summary]).toEqual(["error", expect.stringContaining("sign-in page")]);
});

test("an outage while a suite is set up is an error in a check too", async () => {
  const service = await startService(() => ({ status: 503 }));
  const { cases } = await inProcess().check({ agent: () => "Hi", beforeAll: () => fetch(service.url) });
  expect([cases[0].outcome, cases[0].summary]).toEqual(["error", expect.stringContaining("was down")]);
});

const asText = (response) => response.text();
const POST = { method: "POST", headers: { "content-type": "application/json" }, body: '{"model":"small"}' };

test.each([
  ["a 500", { status: 500 }, "HTTP 500"],
  ["a 401", { status: 401 }, "Check its credential"],
  ["a 403 for a bad key", { status: 403, body: { error: "Invalid API key" } }, "Check its credential"],
  ["a 404 for a model", { status: 404, body: { error: "No such model" } }, "model's name", POST],
  ["a sign-in page", page("<html><title>Acme | Sign in</title>"), "web page"],
  ["a page in answer to JSON", page("<html>Welcome"), "web page", POST],
  ["a page that is read as JSON", page("<html>Welcome"), "web page", {}, (response) => response.json()],
  ["a 404 for an order", { status: 404, body: { error: "No such order" } }, undefined, POST],
  ["a 403 for another customer's order", { status: 403, body: { error: "Not your order" } }, undefined],
  ["a 422", { status: 422 }, undefined, POST],
  ["a page that was asked for", page('<html><title>How to log in</title><a href="/login">Sign in</a>'), undefined],
])("whether a service's answer is an outage: %s", async (_, answer, said, init = {}, read = asText) => {
  const { url } = await startService(() => answer);
  const agent = async () => void (await read(await fetch(url, init)).catch(() => SORRY));
  expect((await runTrial(agent)).fault?.message).toEqual(said && expect.stringContaining(said));
});

test("a 401 that a fresh token mends is no outage", async () => {
  const { url } = await startService(({ headers }) => ({ status: headers.authorization === "Bearer new" ? 200 : 401 }));
  const get = (token) => fetch(url, { headers: { authorization: `Bearer ${token}` } });
  expect((await runTrial(async () => (await get("old")).ok || (await get("new")).ok)).fault).toBeUndefined();
});

test("a database that takes no connection is an outage, unless a later try gets through", async () => {
  const port = await closedPort();
  const query = async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
  };
  const { fault, output } = await runTrial(() => query().catch(() => SORRY));
  expect([output, fault.message]).toEqual([SORRY, expect.stringMatching(/^tcp:.* was down.*ECONNREFUSED/)]);

  const server = createServer();
  const again = () => once(server.listen(port, "127.0.0.1"), "listening").then(query);
  const mended = await runTrial(() => query().catch(again));
  server.close();
  expect([mended.error, mended.fault]).toEqual([null, undefined]);
});

test.each([
  ["over HTTP", async () => new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${await closedPort()}/mcp`))],
  ["whose program quits as it starts", () => new StdioClientTransport({ command: process.execPath, args: ["-e", ""] })],
])("an MCP server %s that is down is an outage", async (_, makeTransport) => {
  const transport = await makeTransport();
  const agent = () => new Client({ name: "c", version: "1" }).connect(transport).catch(() => SORRY);
  expect(await runTrial(agent)).toMatchObject({ output: SORRY, fault: { code: "outage" } });
});
