// A synchronous child blocks the thread that would serve its requests. So one thread runs it and another serves its
// proxy, while this one waits and answers their only question: whether a connection may be made. A network can answer
// that at once, but can't record or replay without the event loop, so all such traffic counts as unreadable.
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { Network } from "../../core/transport.js";
import { HarnessError } from "../../platform/errors.js";
import { builtPath } from "../../platform/package-files.js";
import { makeTempFolder } from "../../platform/process/temp-folder.js";
import { currentTrial, withoutCapture } from "../current-trial.js";
import { listenForUuids } from "../volatile/child-uuids.js";
import type { LaunchRequest } from "./admit.js";
import { networkForChild } from "./hook.js";
import { canConfine } from "./namespace.js";
import { optionsFor, requestFor, type SyncOptions, type SyncResult, syncSpawner } from "./node-hooks.js";
import type { Launch } from "./programs.js";

export type Job = { open: LaunchRequest; child: number; passThrough: Network["passThrough"] } | { spawn: SyncOptions };

/** A thread sends these. Only `connect` gets an answer, which is a `Decision`. */
export type Note =
  | { done: unknown }
  | { failed: string }
  | { connect: string; mayConfine: boolean; child: number }
  | { fault: string; child: number };

export interface Decision {
  refusal: string | undefined;
  isConfined: boolean;
}

export interface ThreadData {
  port: MessagePort;
  /** A thread adds one to this after each note. */
  notes: Int32Array;
  /** The main thread adds one to this after each answer. */
  answers: Int32Array;
  answerPort: MessagePort;
  folder: string;
}

/** The rest of the options are the caller's own, and may hold what can't be sent to a thread. */
const NATIVE_OPTIONS = /^(file|args|envPairs|cwd|stdio|uid|gid|detached|windows\w+|timeout|maxBuffer|killSignal)$/;
const START_LIMIT_MS = 60_000;

export function hookSyncChildren(): void {
  const spawner = syncSpawner();
  if (!spawner) return;
  const original = spawner.spawn;
  let threads: Threads | undefined;
  spawner.spawn = (options) => {
    const network = networkForChild();
    if (!network) return original(options);
    threads ??= withoutCapture(() => new Threads());
    return threads.run(options, network);
  };
}

class Threads {
  readonly #notes = new Int32Array(new SharedArrayBuffer(4));
  readonly #answers = new Int32Array(new SharedArrayBuffer(4));
  readonly #folder = listenForUuids(makeTempFolder().path);
  readonly #proxy = this.#start();
  readonly #runner = this.#start();
  /** A daemon that a child left behind may ask long after, so each child's owner is kept. */
  readonly #owners: { network: Network; fail(error: Error): void }[] = [];

  run(options: SyncOptions, network: Network): SyncResult {
    const trial = currentTrial();
    const child = this.#owners.push({ network, fail: (error) => void trial?.crash(error) }) - 1;
    const job = { open: requestFor(options), child, passThrough: network.passThrough };
    const launch = this.#call(this.#proxy.port, job, START_LIMIT_MS) as Launch | string;
    if (typeof launch === "string") throw new Error(launch);
    const native = Object.entries(optionsFor(launch, options)).filter(([name]) => NATIVE_OPTIONS.test(name));
    const spawn = Object.fromEntries(native) as unknown as SyncOptions;
    const result = this.#call(this.#runner.port, { spawn }) as SyncResult;
    return { ...result, output: result.output?.map((bytes) => bytes && Buffer.from(bytes)) ?? null };
  }

  #start(): { port: MessagePort; answerPort: MessagePort } {
    const [jobs, answers] = [new MessageChannel(), new MessageChannel()];
    const shared = { notes: this.#notes, answers: this.#answers, folder: this.#folder };
    const workerData: ThreadData = { ...shared, port: jobs.port2, answerPort: answers.port2 };
    const options = { workerData, transferList: [jobs.port2, answers.port2], execArgv: [], env: {} };
    new Worker(builtPath("sync-thread.cjs"), options).unref();
    jobs.port1.on("message", (note: Note) => this.#hear(note)).unref();
    return { port: jobs.port1, answerPort: answers.port1 };
  }

  #call(port: MessagePort, job: Job, limitMs?: number): unknown {
    port.postMessage(job);
    for (;;) {
      const seen = Atomics.load(this.#notes, 0);
      const note: Note | undefined = (receiveMessageOnPort(this.#proxy.port) ?? receiveMessageOnPort(port))?.message;
      if (note && "done" in note) return note.done;
      if (note && "failed" in note) throw new HarnessError(note.failed);
      if (note) this.#hear(note);
      else if (Atomics.wait(this.#notes, 0, seen, limitMs) === "timed-out") {
        throw new HarnessError("the thread that watches synchronous children did not start. Reinstall agentprdiff.");
      }
    }
  }

  #hear(note: Note): void {
    if ("fault" in note) this.#owners[note.child]?.fail(new HarnessError(note.fault));
    if (!("connect" in note)) return;
    let isConfined = false;
    const confine = (): boolean => (isConfined = note.mayConfine && canConfine());
    const refusal = this.#owners[note.child]?.network.connect({ url: note.connect, confine })?.message;
    this.#proxy.answerPort.postMessage({ refusal, isConfined } satisfies Decision);
    Atomics.add(this.#answers, 0, 1);
    Atomics.notify(this.#answers, 0);
  }
}
