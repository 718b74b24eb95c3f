import { expect, test } from "vitest";
import { http, httpCalled, service } from "../../src/index.js";
import { inProcess, outcomesOf } from "../support/in-process.js";
import { startService } from "../support/service.js";

const url = "http://127.0.0.1:$PORT/chat";

test.each([
  ["npm start", { url }, "a list of the program and its arguments"],
  [["npm", "start"], undefined, "needs the url"],
  [["npm", "start"], { url: "https://example.com/chat" }, "an address on this machine"],
  [["npm", "start"], { url: "/chat" }, "an address on this machine"],
  [["npm", "start"], { url, ready: "//example.com/health" }, 'a path, such as "/health"'],
  [["npm", "start"], { url, quietMs: -1 }, "quietMs"],
  [["npm", "start"], { url, trace: "trace" }, "trace"],
])("service(%j, %j) is refused at once", (argv, options, message) => {
  expect(() => service(argv, options)).toThrow(message);
});

test("a program that is missing is each case's error", async () => {
  const { cases } = await inProcess().check({ agent: service(["no-such-server"], { url }) });
  expect([cases[0].outcome, cases[0].summary]).toEqual(["error", expect.stringContaining("it was not found")]);
});

test("a server in this process works for several cases at once, and never sees how they are told apart", async () => {
  const shop = await startService();
  const waiting = [];
  const app = await startService(async ({ body }) => {
    await new Promise((resolve) => waiting.push(resolve) === 2 && waiting.reverse().map((go) => go()));
    await fetch(`${shop.url}/${body.input}`, { method: "POST" });
  });
  const expectOnly = (name) => [httpCalled(`POST /${name}`), httpCalled("POST", { maxTimes: 1 })];
  const cases = ["a", "b"].map((name) => ({ name, input: name, expect: expectOnly(name) }));
  const verdict = await inProcess().record({ agent: http(app.url), cases });
  const grades = verdict.cases.flatMap(({ run }) => run.trials[0].grades.map(({ status }) => status));
  expect([outcomesOf(verdict), grades]).toEqual([["new", "new"], Array(4).fill("pass")]);
  expect(JSON.stringify([app.requests, shop.requests])).not.toContain("agentprdiff");
});

test("a case that was recorded with a server in this process is not replayed against another", async () => {
  const [p, app] = [inProcess(), await startService()];
  const agent = http(app.url);
  await p.record({ agent });
  app.seen();
  const { cases } = await p.check({ agent: { ...agent, replayable: false } }, { replay: true });
  expect([cases[0].outcome, cases[0].summary, app.seen()]).toEqual(["error", expect.stringContaining("no longer"), []]);
});
