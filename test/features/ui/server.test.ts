import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { routesOf } from "../../../src/features/ui/routes.js";
import { serve } from "../../../src/features/ui/server.js";
import { inProcess } from "../../support/in-process.js";

/** Serves a root with one run. `send` goes only to that server, and sends its path and headers just as they are given. */
async function served() {
  const app = inProcess();
  const { run } = await app.record({ agent: () => "hello" });
  const started: string[][] = [];
  const cli = async (words) => {
    started.push(words);
    return { stdout: "{}", stderr: "" };
  };
  const server = await serve(routesOf({ root: app.root, runViews: {}, cli }), 0);
  onTestFinished(() => server.close());
  const { hostname, port, origin, pathname: home } = new URL(server.address);
  const send = async (path: string, { method = "GET", headers = {}, body = undefined as unknown } = {}) => {
    const sent = request({ hostname, port, path, method, headers }).end(body && JSON.stringify(body));
    const [response] = await once(sent, "response");
    return { status: response.statusCode, headers: response.headers, text: await text(response) };
  };
  const accept = (path: string, headers: object) =>
    send(`${path}accept`, { method: "POST", headers, body: { run: run.id, stamp: "", cases: [], reason: "Fine" } });
  return { app, run, started, hostname, port, origin, home, send, accept };
}

test("it listens on loopback, with a new token each time, and says so if the port is taken", async () => {
  const [one, other] = [await served(), await served()];
  expect(one.hostname).toBe("127.0.0.1");
  expect(one.home).toMatch(/^\/[\w-]{32}\/$/);
  expect((await one.send(other.home)).status).toBe(403);
  await expect(serve(new Map(), Number(one.port))).rejects.toThrow(`port ${one.port}: it is in use.`);
});

test("nothing is answered without the token", async () => {
  const { send, accept, home, origin, started } = await served();
  for (const path of ["/", "//", "/state?run=", `${home.slice(0, -2)}/`, `/x${home}`, `/?token=${home.slice(1, -1)}`]) {
    expect(await send(path)).toMatchObject({ status: 403, text: expect.stringContaining("token") });
    expect((await accept(path, { origin })).status).toBe(403);
  }
  expect(started).toEqual([]);
  const page = await send(home);
  expect(page.status).toBe(200);
  expect(page.headers).toMatchObject({
    "content-security-policy": "frame-ancestors 'none'",
    "cache-control": "no-store",
  });
});

test("even with the token, another Host or Origin is refused, and so is a POST with no Origin", async () => {
  const { send, accept, home, origin, port, started } = await served();
  for (const host of [`site.example:${port}`, `127.0.0.1.site.example:${port}`, "localhost.example"]) {
    expect((await send(home, { headers: { host } })).status).toBe(403);
    expect((await accept(home, { host, origin: `http://${host}` })).status).toBe(403);
  }
  for (const other of ["http://site.example", "null", "http://127.0.0.1:1", origin.replace("http", "https")]) {
    expect((await send(`${home}state?run=`, { headers: { origin: other } })).status).toBe(403);
    expect((await accept(home, { origin: other })).status).toBe(403);
  }
  expect((await accept(home, {})).status).toBe(403);
  expect((await send(`${home}accept`)).status).toBe(404);
  expect(started).toEqual([]);

  expect((await accept(home, { origin })).status).toBe(200);
  expect((await accept(home, { host: "localhost:4777", origin: "http://localhost:4777" })).status).toBe(200);
  expect(started).toHaveLength(2);
});

test("no address reaches a file, or a run outside the root", async () => {
  const { app, run, send, home } = await served();
  const outside = inProcess();
  const { run: other } = await outside.record({ agent: () => "private words" });
  writeFileSync(join(dirname(app.root), "notes.txt"), "private words");
  for (const path of [
    "../notes.txt",
    "%2e%2e/notes.txt",
    "notes.txt",
    "baselines/s/one.json",
    `runs/${run.id}/@run.json`,
  ])
    expect((await send(home + path)).status).toBe(404);
  const folder = join(outside.root, "runs", other.id);
  for (const id of [folder, `../../../../../../../..${folder}`, `${run.id}/..`])
    for (const route of ["run?run=", "report?run=", "summary?run=", "comparison?to=.&from="]) {
      const answer = await send(home + route + encodeURIComponent(id));
      expect(answer).toMatchObject({ status: 409, text: expect.not.stringContaining("private words") });
    }
  expect((await send(`${home}run?run=${run.id}`)).text).toContain("hello");
});

test("a request that makes no sense gets an error that says why, and never a crash", async () => {
  const { send, home, origin, run, started } = await served();
  const post = (route, body) => send(home + route, { method: "POST", headers: { origin }, body });
  expect((await post("accept", { run: run.id, stamp: "", cases: [], reason: " " })).text).toContain("reason must be");
  expect((await post("rerun", { run: run.id, name: "s/one" })).text).toContain("mode is missing");
  const unsized = { origin, "transfer-encoding": "chunked" };
  expect((await send(`${home}reject`, { method: "POST", headers: unsized, body: {} })).status).toBe(413);
  const route = fc.constantFrom("accept", "reject", "rerun");
  const path = fc.string({ unit: fc.constantFrom(..."/?%&=.#a0", "run", "state", "__proto__") });
  const property = fc.asyncProperty(route, fc.object(), path, async (name, body, rest) => {
    expect((await post(name, body)).status).toBe(409);
    expect((await send(home + rest)).status).not.toBe(500);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
  expect(started).toEqual([]);
});
