// The two threads of sync.ts run this, as a built file of its own.
import { receiveMessageOnPort, workerData } from "node:worker_threads";
import type { Network } from "../../core/transport.js";
import { messageOf } from "../../platform/errors.js";
import { openProxy, startProxy } from "../proxy/open.js";
import { refusal } from "../responses.js";
import { syncSpawner } from "./node-hooks.js";
import type { Decision, Job, Note, ThreadData } from "./sync.js";

const { port, notes, answers, answerPort, folder } = workerData as ThreadData;

function tell(note: Note): void {
  port.postMessage(note);
  Atomics.add(notes, 0, 1);
  Atomics.notify(notes, 0);
}

function networkOf(child: number): Network {
  const connect: Network["connect"] = ({ url, confine }) => {
    const seen = Atomics.load(answers, 0);
    tell({ connect: url, mayConfine: confine !== undefined, child });
    Atomics.wait(answers, 0, seen);
    const decision: Decision = receiveMessageOnPort(answerPort)?.message;
    const { refusal: reason, isConfined } = decision;
    if (isConfined && !confine?.()) return new Error(`agentprdiff: no network namespace could be made for ${url}.`);
    return reason === undefined ? undefined : new Error(reason);
  };
  const send: Network["send"] = async (request, upstream) => {
    const refused = connect({ url: request.url.replace(/\?.*/s, "") });
    return refused ? refusal(request.url, refused.message) : upstream(request);
  };
  return { connect, send };
}

function work(job: Job): unknown {
  if ("spawn" in job) return syncSpawner()?.spawn(job.spawn);
  const { open, child, passThrough } = job;
  startProxy(folder);
  const launch = openProxy(
    { ...networkOf(child), passThrough },
    { ...open, fail: ({ message }) => tell({ fault: message, child }) },
  ).admit(open);
  return launch instanceof Error ? launch.message : launch;
}

port.on("message", (job: Job) => {
  try {
    tell({ done: work(job) });
  } catch (error) {
    tell({ failed: messageOf(error) });
  }
});
