// The two threads of sync.ts run this, as a built file of its own.
import { receiveMessageOnPort, workerData } from "node:worker_threads";
import type { Network } from "../../core/transport.js";
import { messageOf } from "../../platform/errors.js";
import { openProxy, startProxy } from "../proxy/open.js";
import { refusal } from "../responses.js";
import { syncSpawner } from "./node-hooks.js";
import type { Job, Note, ThreadData } from "./sync.js";

const { port, notes, answers, answerPort, folder } = workerData as ThreadData;

function tell(note: Note): void {
  port.postMessage(note);
  Atomics.add(notes, 0, 1);
  Atomics.notify(notes, 0);
}

function networkOf(child: number): Network {
  const connect: Network["connect"] = ({ url }) => {
    const seen = Atomics.load(answers, 0);
    tell({ connect: url, child });
    Atomics.wait(answers, 0, seen);
    const reason: string | null = receiveMessageOnPort(answerPort)?.message;
    return reason === null ? undefined : new Error(reason);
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
  return openProxy(
    { ...networkOf(child), passThrough },
    { ...open, fail: ({ message }) => tell({ fault: message, child }) },
  ).variables;
}

port.on("message", (job: Job) => {
  try {
    tell({ done: work(job) });
  } catch (error) {
    tell({ failed: messageOf(error) });
  }
});
