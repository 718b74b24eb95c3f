import { AsyncLocalStorage } from "node:async_hooks";
import { type ActiveTrial, currentTrial, trialContext } from "../capture/current-trial.js";
import { describeError } from "../platform/errors.js";
import { processWide } from "../platform/process-wide.js";
import { Clock } from "./clock.js";

class ExitError extends Error {
  override name = "ExitError";
}

type Listener = (problem: string) => void;

/** Runs may overlap in one process, so the first run patches the process, and the last to end restores it. */
const guards = processWide("guards", () => ({
  listeners: new Set<Listener>(),
  /** It holds the listener of the run whose code is running. */
  owner: new AsyncLocalStorage<Listener>(),
  restore: (): void => {},
}));

/**
 * Keeps the user's code from taking the process down, or writing over the report, while `work` runs. An error that can
 * no longer fail a trial goes to `onProblem`.
 */
export async function withProcessGuards<Result>(onProblem: Listener, work: () => Promise<Result>): Promise<Result> {
  if (guards.listeners.size === 0) guards.restore = patchProcess();
  guards.listeners.add(onProblem);
  try {
    return await guards.owner.run(onProblem, work);
  } finally {
    guards.listeners.delete(onProblem);
    if (guards.listeners.size === 0) guards.restore();
  }
}

function patchProcess(): () => void {
  const [exit, folder] = [process.exit, process.cwd()];
  process.exit = (code) => {
    const error = new ExitError(`process.exit(${code ?? ""}) was called`);
    currentTrial()?.crash(error);
    throw error;
  };
  const restoreStreams = [process.stdout, process.stderr].map(divertToTrial);
  const handlers = { uncaughtException: onStrayError, unhandledRejection: onStrayError, beforeExit: Clock.endStalled };
  for (const [event, handler] of Object.entries(handlers)) process.on(event, handler);
  return () => {
    process.exit = exit;
    if (process.cwd() !== folder) process.chdir(folder);
    for (const restore of restoreStreams) restore();
    for (const [event, handler] of Object.entries(handlers)) process.off(event, handler);
  };
}

function onStrayError(error: unknown): void {
  const trial = currentTrial();
  if (trial?.crash(error) || (trial && isExpectedAfterAbort(error, trial))) return;
  const cause = trial?.mask(describeError(error)) ?? describeError(error);
  const problem = trial
    ? `${trial.name}: an error came after the agent had returned: ${cause}. Await all the work that the agent starts.`
    : `an error came from outside any case: ${cause}. Await all the work that suites and hooks start.`;
  const owner = guards.owner.getStore();
  // An error whose run is unknown or over must not vanish, so every run hears of it.
  for (const listener of owner && guards.listeners.has(owner) ? [owner] : guards.listeners) listener(problem);
}

/** An agent that was cut short, or whose background work we aborted, is expected to throw. */
function isExpectedAfterAbort(error: unknown, trial: ActiveTrial): boolean {
  return trial.wasCutShort() || error === trial.signal.reason || /abort/i.test(describeError(error));
}

function divertToTrial(stream: NodeJS.WriteStream): () => void {
  const write = stream.write;
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const owner = trialContext.getStore();
    if (!owner?.log) return Reflect.apply(write, stream, [chunk, ...rest]) as boolean;
    owner.log(typeof chunk === "string" ? chunk : Buffer.from(chunk).toString());
    const done = rest.at(-1);
    if (typeof done === "function") process.nextTick(done);
    return true;
  };
  return () => {
    stream.write = write;
  };
}
