import * as timers from "node:timers";
import { type Scope, trialContext } from "../capture/current-trial.js";
import { LONGEST_TIMER_MS } from "../platform/limits.js";
import { processWide } from "../platform/process-wide.js";

// These are copied now, since the user's code may later replace them with fake timers, even inside node:timers.
const { clearTimeout, setTimeout } = timers;

/** The timer of a longer limit doesn't keep the process alive, so a promise that never settles is reported at once. */
const KEEP_ALIVE_LIMIT_MS = 10_000;

const running = processWide("clocks", () => new Set<Clock>());

/** Times a piece of the user's code, and says when it has run out of time. Waits that we impose don't count. */
export class Clock {
  /** Messages use this name for the code that is being timed. */
  readonly label: string;
  readonly limitMs: number;
  readonly #onEnd: ((cause: "timeout" | "stalled") => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #pauses = 0;
  #since = performance.now();
  #earlierMs = 0;

  /** With no `onEnd` it sets no timer, and only the watchdog reads it. */
  constructor(label: string, limitMs: number, onEnd?: (cause: "timeout" | "stalled") => void) {
    this.label = label;
    this.limitMs = limitMs;
    this.#onEnd = onEnd;
    running.add(this);
    if (onEnd) this.#arm();
  }

  get elapsedMs(): number {
    return this.#earlierMs + (this.#pauses > 0 ? 0 : performance.now() - this.#since);
  }

  /** Stops the clock while `wait` lasts. */
  async pausedFor<Value>(wait: Promise<Value>): Promise<Value> {
    this.#earlierMs = this.elapsedMs;
    this.#pauses++;
    clearTimeout(this.#timer);
    try {
      return await wait;
    } finally {
      this.#since = performance.now();
      if (--this.#pauses === 0 && running.has(this)) this.#arm();
    }
  }

  stop(): void {
    clearTimeout(this.#timer);
    running.delete(this);
  }

  #arm(): void {
    const remaining = this.limitMs - this.elapsedMs;
    clearTimeout(this.#timer);
    const wake = (): void => (this.elapsedMs >= this.limitMs ? this.#end("timeout") : this.#arm());
    this.#timer = setTimeout(wake, Math.min(Math.max(0, Math.ceil(remaining)), LONGEST_TIMER_MS));
    if (this.limitMs > KEEP_ALIVE_LIMIT_MS) this.#timer.unref();
  }

  #end(cause: "timeout" | "stalled"): void {
    this.stop();
    this.#onEnd?.(cause);
  }

  /** Ends every clock. It is called when the event loop has drained, since nothing can then settle the timed work. */
  static endStalled(): void {
    if (running.size === 0) return;
    // This waits for a new turn of the loop, so that Node emits `beforeExit` again if the loop drains once more.
    setImmediate(() => {
      for (const clock of [...running]) clock.#end("stalled");
    });
  }

  static overdue(): Clock[] {
    return [...running].filter((clock) => clock.elapsedMs > clock.limitMs);
  }
}

export function timeoutError(cause: "timeout" | "stalled", what: string, limitMs: number): Error {
  const stalled = `${what} is waiting on a promise that can never settle`;
  const error = new Error(cause === "stalled" ? stalled : `${what} did not finish within ${limitMs} ms`);
  error.name = "TimeoutError";
  error.stack = undefined;
  return error;
}

type TimeLimit = Scope & { what: string; ms: number; signal?: AbortSignal };

/** Runs the user's code other than an agent, such as a hook or a grader, so that it can't hang the run. */
export function withinLimit<Value>(limit: TimeLimit, work: () => Value | Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => fail(limit.signal?.reason);
    const clock = new Clock(limit.name, limit.ms, (cause) => fail(timeoutError(cause, limit.what, limit.ms)));
    const release = (): void => {
      clock.stop();
      limit.signal?.removeEventListener("abort", abort);
    };
    const fail = (error: unknown): void => {
      release();
      reject(error);
    };
    limit.signal?.addEventListener("abort", abort);
    (async () => trialContext.run(limit, work))().then((value) => {
      release();
      resolve(value);
    }, fail);
  });
}
