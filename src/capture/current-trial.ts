import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";
import type { EventEmitter } from "node:events";
import type { Recorder } from "../core/recorder.js";
import type { Network, TrialChannel } from "../core/transport.js";
import { processWide } from "../platform/process-wide.js";

/** This is the trial on whose behalf the current code is running. */
export interface ActiveTrial {
  /** The name has the form `suite/case`. */
  readonly name: string;
  readonly recorder: Recorder;
  readonly channel: TrialChannel;
  /** This is aborted once the trial is stopped or over, so that a runaway agent spends no more. */
  readonly signal: AbortSignal;
  log(text: string): void;
  /** Applies the trial's masks to a text. */
  mask(text: string): string;
  /** Tells whether the trial crashed, timed out or was stopped. */
  wasCutShort(): boolean;
  /** Ends the trial as if the agent had thrown. Returns false if it is already over. */
  crash(error: unknown): boolean;
}

/** A scope covers user code other than the agent, such as a grader or a hook. */
export interface Scope {
  /** The scope's time limit goes by this name. */
  readonly name: string;
  /** Receives what the code prints, if that belongs to a trial. */
  log?(text: string): void;
  /** Its requests go this way. They are recorded and replayed, and are no part of a trace. */
  readonly network?: Network;
  /** The code runs for the callback of a timer that the scope set. */
  readonly isTick?: true;
  /** The code handles a request to a server that the scope started. */
  readonly isServing?: true;
  /** The scope is an `afterAll`. */
  readonly isTeardown?: true;
  /** The scope stands for the server of a `service()` while it works for no case. */
  readonly service?: "starting" | "idle" | "stopping";
  /** The code is ours, so the connections that it opens are never reported. */
  readonly isOwn?: true;
}

/** Tells whose code is running. Trials and scopes share one storage, since each storage slows every promise. */
export const trialContext: AsyncLocalStorage<ActiveTrial | Scope> = processWide("owner", () => new AsyncLocalStorage());

export function currentTrial(): ActiveTrial | undefined {
  const owner = trialContext.getStore();
  return owner && "recorder" in owner ? owner : undefined;
}

/** Each run that is under way adds the network for code whose owner is unknown, and takes it out when it ends. */
export const strayNetworks: Network[] = processWide("stray networks", () => []);

/** If the latest run replayed, this is the network that holds back what it did not record. */
export const afterReplay: { network?: Network } = processWide("after a replay", () => ({}));

/** Listeners for the process's exit have no owner. After a replay, what they start must not send either. */
export function exitAsLatestRun(exit: () => never): never {
  const { network } = afterReplay;
  return network ? trialContext.run({ name: "exit", network }, exit) : exit();
}

/** Returns the way out for the code that is running. There is none outside a run, or for our own requests. */
export function currentNetwork(): Network | undefined {
  const owner = trialContext.getStore();
  if (!owner) return strayNetworks.at(-1);
  return "recorder" in owner ? owner.channel : owner.network;
}

/** Runs work of our own, such as a judge's call or a git command, which no hook may capture or refuse. */
export function withoutCapture<Result>(work: () => Result): Result {
  const owner = trialContext.getStore();
  return trialContext.run({ name: owner?.name ?? "", log: owner?.log?.bind(owner), isOwn: true }, work);
}

/** Returns the time as ISO text. The trial is not taken to have looked at the clock. */
export function timestampNow(): string {
  return withoutCapture(() => new Date().toISOString());
}

export function isOwnWork(): boolean {
  const owner = trialContext.getStore();
  return owner !== undefined && "isOwn" in owner;
}

/** Works as `AsyncResource.bind` does, which on Node 20 spends most of its time on a deprecated property. */
export function bindToCaller<Args extends unknown[], Result>(
  work: (...args: Args) => Result,
): (...args: Args) => Result {
  const resource = new AsyncResource("agentprdiff");
  return (...args) => resource.runInAsyncScope(work, undefined, ...args);
}

const unboundEmits = new WeakMap<EventEmitter, EventEmitter["emit"]>();

/** Makes an emitter's listeners run on behalf of the current code, whoever opened the connection behind it. */
export function bindEvents<Emitter extends EventEmitter>(emitter: Emitter): Emitter {
  const emit = unboundEmits.get(emitter) ?? emitter.emit.bind(emitter);
  unboundEmits.set(emitter, emit);
  emitter.emit = bindToCaller(emit);
  return emitter;
}
