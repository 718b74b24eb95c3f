import { expect, test } from "vitest";
import { refundAgent, runnerProject } from "../support/test-runners.js";

const NOTHING = { model: 0, shop: [] };

const testFile = (...names) => `
require("agentprdiff/jest");
const { agent } = require("./agent.js");
test.concurrent.each(${JSON.stringify(names)})("%s", (name) => expect(() => agent(name)).toMatchAgentBaseline(), 60_000);
`;
const FILES = {
  "package.json": '{ "jest": { "transform": {}, "cacheDirectory": "<rootDir>/node_modules/.cache" } }',
  "agent.js": refundAgent({ isCommonJs: true }),
  "a.test.js": testFile("first", "second"),
  "b.test.js": testFile("third"),
};
const all = (status) => ({ first: status, second: status, third: status });
const CASES = ["a.test.js/first", "a.test.js/second", "b.test.js/third"];

test("Jest records with -u, never in CI, and replays with no key into one saved run", async () => {
  const app = await runnerProject("jest", FILES);
  const missing = await app.live(["--maxWorkers=2", "-u"], { CI: "true" });
  expect([missing.statuses, app.baselines()], missing.all).toEqual([all("failed"), []]);
  expect(missing.messages.third).toContain("npx jest b.test.js -t '^(third)$' -u");
  expect(await app.lastRun()).toEqual(CASES.map((name) => `${name}: new`));

  const updated = await app.live(["--runInBand", "-u"]);
  expect(updated.statuses, updated.all).toEqual(all("passed"));
  for (const name of CASES)
    expect(app.baseline(`.agentprdiff/baselines/${name}.json`).http_calls).toMatchObject([
      { body: { order: name.split("/")[1] } },
    ]);
  app.commit();
  app.traffic();
  const replayed = await app.replay(["--runInBand"]);
  expect([replayed.statuses, app.traffic()], replayed.all).toEqual([all("passed"), NOTHING]);
  expect(await app.lastRun()).toEqual(CASES.map((name) => `${name}: pass`));
  expect((await app.run("prune --all-suites")).code).toBe(0);
  expect(app.status()).toBe("");

  app.write({ "agent.js": refundAgent({ isCommonJs: true, amount: 7050 }) });
  expect((await app.replay(["b.test.js"])).messages.third).toContain("7050");
  expect(app.traffic()).toEqual(NOTHING);
  expect((await app.live(["b.test.js", "-u"])).messages.third).toContain("-u alone doesn't accept this");
});

test("replay guards a file to its last hook, and leaves the files that have no agent alone", async () => {
  const post = (path) => `() => new Promise((done) => require("node:http")
    .request(process.env.SHOP_URL + "${path}", { method: "POST" }, (response) => done(void response.resume()))
    .on("error", () => done()).end())`;
  const app = await runnerProject("jest", {
    ...FILES,
    "package.json": '{ "jest": { "transform": {}, "cache": false, "testSequencer": "./by-name.js" } }',
    "by-name.js": `module.exports = class { cacheResults() {} sort = (tests) => tests.toSorted((a, b) => a.path.localeCompare(b.path)); };`,
    "agentprdiff.config.cjs": 'module.exports = { root: "snaps" };',
    "a.test.js": `${testFile("first")} afterAll(${post("/cleanup")});`,
    "b.test.js": `test("plain", ${post("/plain")});`,
    "c.test.js": `require("agentprdiff/jest");
      test("http", () => expect(${post("/agent")}).toMatchAgentBaseline(), 60_000);`,
  });
  const updated = await app.live(["--runInBand", "-u"]);
  expect(updated.code, updated.all).toBe(0);
  expect(app.traffic().shop).toEqual(["POST /refunds", "POST /cleanup", "POST /plain", "POST /agent"]);
  expect(app.baseline("snaps/baselines/c.test.js/http.json").http_calls).toHaveLength(1);
  const replayed = await app.replay(["--runInBand"], app.keys);
  expect([replayed.code, app.traffic()], replayed.all).toEqual([0, { model: 0, shop: ["POST /plain"] }]);
});
