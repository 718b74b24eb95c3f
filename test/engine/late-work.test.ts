import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { noHttpCalled, suite } from "../../src/index.js";
import { scratchDir } from "../support/project.js";
import { startService } from "../support/service.js";

// The service stands for one in another process, to which replay sends nothing.
vi.mock("../../src/capture/clients/own-servers.js", async (real) => ({ ...(await real()), isOwnServer: () => false }));

const HOUR = 3_600_000;

async function world() {
  const service = await startService();
  const root = join(scratchDir(), "root");
  const optionsFor = (agent, hooks) => ({
    root,
    suites: [
      suite({ name: "s", agent: async () => void (await agent()), cases: [{ name: "a", input: "" }], ...hooks }),
    ],
  });
  const queue = [];
  const refund = () => fetch(`${service.url}/refunds`, { method: "POST" });
  const flush = () => Promise.all(queue.splice(0).map(refund));
  const cleared = (timer) => {
    onTestFinished(() => clearTimeout(timer));
    return timer;
  };
  expect((await recordSuites(optionsFor(() => {}))).exit_code).toBe(0);
  return { service, optionsFor, queue, refund, flush, cleared };
}

function debounced(work, last = Date.now()) {
  setTimeout(() => (Date.now() - last >= HOUR ? work() : debounced(work, last)), HOUR);
}

test.each([
  ["a timer", ({ refund }) => void setTimeout(refund, HOUR)],
  ["a timer with no ref", ({ refund }) => void setTimeout(refund, HOUR).unref()],
  ["a timer that another sets", ({ refund }) => void setTimeout(() => setTimeout(refund, HOUR), HOUR)],
  ["a debounce", ({ refund }) => debounced(refund)],
  ["a queue", ({ queue, flush, cleared }) => void (queue.push(1) && cleared(setInterval(flush, HOUR)))],
])("a write that waits on %s is an error, and is not sent", async (_, agent) => {
  const all = await world();
  for (const replay of [false, true]) {
    const { exit_code, run } = await checkSuites("check", { ...all.optionsFor(() => agent(all)), replay });
    const problem = expect.stringContaining("s/a: POST http://127.0.0.1/refunds was still waiting on a timer");
    expect([exit_code, run.problems, all.service.seen()]).toEqual([2, [problem], []]);
  }
});

test("time limits and expiries that are left behind are harmless", async () => {
  const { service, optionsFor, cleared } = await world();
  const agent = () => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(), HOUR);
    setTimeout(() => expect.unreachable("a watchdog"), HOUR);
    cleared(setInterval(() => fetch(`${service.url}/health`), HOUR));
    const limit = new Promise((_, reject) => setTimeout(reject, HOUR, new Error("too slow")));
    return Promise.race([limit, fetch(`${service.url}/orders`, { signal: AbortSignal.timeout(HOUR) })]);
  };
  const { exit_code, run } = await recordSuites(optionsFor(agent));
  expect([exit_code, run.problems]).toEqual([0, []]);
});

test.each([
  [2, "was made by a timer"],
  [HOUR, "was still waiting on a timer"],
])("a queue that beforeAll flushes every %i ms is an error", async (ms, problem) => {
  const { optionsFor, queue, flush, cleared } = await world();
  let onSent = () => {};
  const agent = () => queue.push(1) && ms < HOUR && new Promise((resolve) => (onSent = resolve));
  const beforeAll = () => void cleared(setInterval(() => queue.length > 0 && flush().then(onSent), ms));
  const { exit_code, run } = await recordSuites(optionsFor(agent, { beforeAll }));
  expect([exit_code, run.problems]).toEqual([2, [expect.stringContaining(problem)]]);
});

test("a queue that a live run started sends nothing for a later replay", async () => {
  const { service, optionsFor, queue, flush, cleared } = await world();
  await recordSuites(optionsFor(() => void cleared(setInterval(flush, HOUR))));
  const { exit_code } = await checkSuites("check", { ...optionsFor(() => queue.push(1)), replay: true });
  expect([exit_code, queue, service.seen()]).toEqual([2, [], []]);
});

test("a queue from before a replay does not send what the replay left in it, and then works again", async () => {
  const { service, optionsFor, queue, flush, cleared } = await world();
  const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  let onTick = (_) => {};
  const interval = cleared(setInterval(() => onTick(flush()), HOUR));
  const tick = () =>
    new Promise((resolve) => {
      onTick = resolve;
      Object.assign(interval, { _idleTimeout: 1 }).refresh();
    });
  await checkSuites("check", { ...optionsFor(() => queue.push(1)), replay: true });
  await tick();
  expect([service.seen(), warned.mock.calls]).toEqual([[], [[expect.stringContaining("came after a replay")]]]);
  queue.push(1);
  await tick();
  expect(service.seen()).toEqual(["POST /refunds"]);
});

/** A worker's loop that waits on a promise, so that no timer shows it. */
function worker(work) {
  let wake = (_) => {};
  const start = async () => {
    for (;;) await new Promise((resolve) => (wake = resolve)).then((done) => work().then(done));
  };
  return { beforeAll: () => void start(), enqueue: () => new Promise((done) => wake(done)) };
}

test("a write by a worker that beforeAll started is an error, and its reads and the hooks' own writes are not", async () => {
  const { service, optionsFor, refund } = await world();
  const problemsOf = async (work) => {
    const { beforeAll, enqueue } = worker(work);
    const hooks = { beforeAll: () => refund().then(beforeAll), afterAll: refund };
    return (await recordSuites(optionsFor(enqueue, hooks))).run.problems;
  };
  expect(await problemsOf(refund)).toEqual([
    expect.stringContaining("/refunds was made outside any case, by a worker"),
  ]);
  expect(await problemsOf(() => fetch(`${service.url}/orders`))).toEqual([]);
});

test("a server that beforeAll started may write for a case, whose guard then can't pass", async () => {
  const { optionsFor, refund } = await world();
  const server = createServer((request, response) =>
    request.resume().on("end", () => refund().then(() => response.end())),
  );
  onTestFinished(() => void server.close());
  const agent = () => fetch(`http://127.0.0.1:${server.address().port}/orders`, { method: "POST", body: "1" });
  const beforeAll = () => once(server.listen(0, "127.0.0.1"), "listening");
  const { run } = await recordSuites(optionsFor(agent, { beforeAll, expect: [noHttpCalled("POST /refunds")] }));
  expect([run.problems, run.cases[0].trials[0].grades[0].status]).toEqual([[], "error"]);
});

test("a write by a worker that beforeEach started is the case's, and the hooks' own are not", async () => {
  const { optionsFor, refund } = await world();
  const { beforeAll: start, enqueue } = worker(refund);
  const hooks = { beforeEach: () => refund().then(start), afterEach: refund, expect: [noHttpCalled("POST /refunds")] };
  const resultOf = async (agent) => {
    const { run } = await recordSuites(optionsFor(agent, hooks));
    const [{ trace, grades }] = run.cases[0].trials;
    return [trace.http_calls.length, grades[0].status, run.problems];
  };
  expect(await resultOf(() => {})).toEqual([0, "pass", []]);
  expect(await resultOf(enqueue)).toEqual([1, "fail", []]);
});

test("a case's second run does not send its late write again", async () => {
  const { service, optionsFor, refund } = await world();
  const late = [];
  const agent = async () => {
    await fetch(`${service.url}/orders?on=${new Date().toISOString().slice(0, 10)}`);
    late.push(new Promise((resolve) => setTimeout(resolve, 200)).then(refund));
  };
  await recordSuites(optionsFor(agent));
  await Promise.allSettled(late);
  expect([late.length, service.seen().filter((one) => one.startsWith("POST"))]).toEqual([2, ["POST /refunds"]]);
});
