import { fork, spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import threads from "node:worker_threads";
import { expect, onTestFinished, test } from "vitest";
import { recordSuites } from "../../../src/engine/baselines/record.js";
import { noHttpCalled, suite } from "../../../src/index.js";
import { scratchDir } from "../../support/project.js";
import { startService } from "../../support/service.js";

/** It posts to each address that it is given, and answers every job. */
const HELPER = `const { parentPort: port } = require("node:worker_threads");
const work = (reply) => async (job) => (String(job).startsWith("http") && (await fetch(job, { method: "POST" })), reply("done"));
if (port) port.on("message", work((text) => port.postMessage(text)));
else if (process.send) process.on("message", work((text) => process.send(text)));
else process.stdin.setEncoding("utf8").on("data", work(console.log));`;

const STARTS = {
  "a worker": (file) => {
    const worker = new threads.Worker(file, { execArgv: [] });
    return [(job) => worker.postMessage(job), (done) => worker.once("message", done), () => worker.terminate()];
  },
  "a fork": (file) => {
    const child = fork(file, { execArgv: [] });
    return [(job) => child.send(job), (done) => child.once("message", done), () => child.kill()];
  },
  "a child on pipes": (file) => {
    const child = spawn(process.execPath, [file]);
    return [(job) => child.stdin.write(job), (done) => child.stdout.once("data", done), () => child.kill()];
  },
};

/** The first case starts the helper, and waits while the second gives it a job. */
async function faultsWith(start, job) {
  const file = join(scratchDir(), "helper.cjs");
  writeFileSync(file, HELPER);
  let [onStart, onDone] = [];
  const [started, done] = [new Promise((resolve) => (onStart = resolve)), new Promise((resolve) => (onDone = resolve))];
  const stops = [];
  onTestFinished(() => Promise.all(stops.map((stop) => stop())));
  const agent = async (input) => {
    if (input === "starts") onStart(start(file));
    else {
      const [give, onAnswer, stop] = await started;
      stops.push(stop);
      onAnswer(onDone);
      give(job);
    }
    await done;
    return input;
  };
  const cases = [
    { name: "a", input: "starts" },
    { name: "b", input: "borrows", expect: [noHttpCalled("POST /refunds")] },
  ];
  const suites = [suite({ name: "s", agent, cases })];
  const { run } = await recordSuites({ root: join(scratchDir(), "root"), suites, concurrency: 2 });
  return run.cases.map(({ trials }) => trials[0].fault?.message);
}

test.each(Object.entries(STARTS))("a request of %s that two cases use is an error of both", async (_, start) => {
  const { url } = await startService();
  const fault = expect.stringContaining("that s/a started made a request after another trial had given it work");
  expect(await faultsWith(start, `${url}/refunds`)).toEqual([fault, fault]);
});

test("cases may share a worker that only computes", async () => {
  expect(await faultsWith(STARTS["a worker"], "2 + 2")).toEqual([undefined, undefined]);
});
