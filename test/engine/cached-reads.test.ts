import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { httpCalled, sameRequests, suite } from "../../src/index.js";
import { scratchDir } from "../support/project.js";
import { startService } from "../support/service.js";

// The service stands for one in another process, whose answers are recorded.
vi.mock("../../src/capture/clients/own-servers.js", async (real) => ({ ...(await real()), isOwnServer: () => false }));

/** Each run has an empty cache, as a new process has. `order` says which case comes first, and so fills it. */
async function shop(act = ({ cached, get }, id) => cached("/v1/config").then(() => get(`/v1/orders/${id}`))) {
  const service = await startService(({ path }) => ({ body: { path } }));
  const root = join(scratchDir(), "root");
  const optionsFor = (order, { agent = act, suites = [order], network, ofFirst = [], ...more } = {}) => {
    const cache = {};
    const get = async (path) => (await fetch(service.url + path)).json();
    const world = { get, cached: (path) => (cache[path] ??= get(path)) };
    const suiteOf = (names) =>
      suite({
        name: suites.length > 1 ? names : "s",
        agent: (id) => agent(world, id),
        network,
        expect: [sameRequests()],
        cases: [...names].map((name) => ({ name, input: name === "a" ? 1 : 2, expect: name === "a" ? ofFirst : [] })),
      });
    return { root, suites: suites.map(suiteOf), ...more };
  };
  const check = async (order, more) => {
    const { cases } = await checkSuites("check", optionsFor(order, more));
    return Object.fromEntries(cases.map((one) => [one.run.case_name, one.shown.replay?.miss?.summary ?? one.outcome]));
  };
  const files = () =>
    readdirSync(root, { recursive: true })
      .filter((path) => path.endsWith(".json") && !path.startsWith("runs"))
      .map((path) => [path, readFileSync(join(root, path), "utf8")]);
  const record = async (order, more) => expect((await recordSuites(optionsFor(order, more))).exit_code).toBe(0);
  return { service, check, files, record };
}

test.each([1, 8])("a cached read is no difference whichever case makes it (concurrency %i)", async (concurrency) => {
  const { service, check, files, record } = await shop();
  await record("ab");
  const recorded = files();
  for (const mode of [{}, { replayOrLive: true }, { replay: true }]) {
    service.seen();
    expect(await check("ba", { ...mode, concurrency, ofFirst: [httpCalled("GET /v1/config")] })).toEqual({
      a: "pass",
      b: "pass",
    });
    expect(await check("ab", { ...mode, cases: ["s/b"] })).toEqual({ b: "pass" });
  }
  expect(service.seen()).toEqual([]);
  await record("ba", { concurrency });
  await record("ab", { cases: ["s/b"] });
  expect(files()).toEqual(recorded);
});

test("a cached read that stays real is no difference either", async () => {
  const { check, record } = await shop();
  const network = { passThrough: ["/v1/config"] };
  await record("ab", { network });
  for (const replay of [false, true]) expect(await check("ba", { network, replay })).toEqual({ a: "pass", b: "pass" });
});

test("to tell a cached read, no write that stays real is sent twice", async () => {
  const { service, check, record } = await shop(async ({ cached }) => {
    await cached("/v1/config");
    await fetch(`${service.url}/audit`, { method: "POST" });
  });
  const network = { passThrough: ["/audit"] };
  await record("ab", { network });
  service.seen();
  await check("ba", { network, concurrency: 1 });
  expect(service.seen().filter((one) => one === "POST /audit")).toHaveLength(2);
});

test("a cache that suites share is no difference either", async () => {
  const { check, record } = await shop();
  await record("", { suites: ["a", "b"] });
  expect(await check("", { suites: ["b", "a"], replay: true })).toEqual({ a: "pass", b: "pass" });
});

test.each([
  ["while another case fills the cache", "ba", { force: true }],
  ["from several trials", "ab", { force: true, repeats: 3 }],
])("cases that are recorded again %s still replay alone", async (_, order, options) => {
  const { check, record } = await shop();
  await record("ab", { repeats: options.repeats });
  await record(order, options);
  for (const name of "ab")
    expect(await check("ab", { replay: true, cases: [`s/${name}`] })).toEqual({ [name]: "pass" });
});

test("a case that starts to read another case's address is a difference, also alone", async () => {
  const own = ({ get }, id) => get(id === 1 ? "/customers/7" : "/orders/1");
  const { service, check, record } = await shop(own);
  await record("ab");
  const agent = (world, id) =>
    world.get("/customers/7").then(() => (id === 1 ? { path: "/customers/7" } : own(world, id)));
  expect(await check("ab", { agent, cases: ["s/b"] })).toEqual({ b: "regression" });
  service.seen();
  const missed = "GET 127.0.0.1/customers/7: the recording has no such request";
  expect(await check("ab", { agent, replay: true })).toEqual({ a: "pass", b: missed });
  expect(await check("ab", { agent, replay: true, cases: ["s/b"] })).toEqual({ b: missed });
  expect(service.seen()).toEqual([]);
});

test("a case that drops a read which other cases still make is a difference", async () => {
  const { check, record } = await shop(({ get }) => get("/permissions").then(() => "ok"));
  await record("ab");
  const agent = ({ get }, id) => (id === 1 ? get("/permissions").then(() => "ok") : "ok");
  for (const replay of [false, true])
    expect(await check("ab", { agent, replay })).toEqual({ a: "pass", b: "regression" });
});
