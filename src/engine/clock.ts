import * as timers from "node:timers";
import { type Scope, trialContext } from "../capture/current-trial.js";
import { LONGEST_TIMER_MS } from "../platform/limits.js";
import { processWide } from "../platform/process-wide.js";

// Taken now, since the user's code may later replace them with fakes, in that module too.
const { clearTimeout, setTimeout } = timers;

/** A longer limit doesn't keep the process alive, so that work which nothing can wake is found out at once. */
const WORTH_WAITING_MS = 10_000;
const ARM_AFTER_MS = 1000;

const running = processWide("clocks", () => new Set<Clock>());
let unarmed: Set<Clock> | undefined;

/** Times a piece of the user's code, and says when it has run out of time. Waits that we impose don't count. */
export class Clock {
  /** What is being timed, as a message names it. */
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
    if (onEnd && limitMs <= WORTH_WAITING_MS) this.#arm();
    else if (onEnd) this.#armSoon();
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
    unarmed?.delete(this);
  }

  /** Quick work is over by then, and never needs a timer of its own. */
  #armSoon(): void {
    if (!unarmed) {
      const clocks = (unarmed = new Set<Clock>());
      setTimeout(() => {
        unarmed = undefined;
        for (const clock of clocks) if (clock.#pauses === 0) clock.#arm();
      }, ARM_AFTER_MS).unref();
    }
    unarmed.add(this);
  }

  #arm(): void {
    const remaining = this.limitMs - this.elapsedMs;
    clearTimeout(this.#timer);
    const wake = (): void => (this.elapsedMs >= this.limitMs ? this.#end("timeout") : this.#arm());
    this.#timer = setTimeout(wake, Math.min(Math.max(0, Math.ceil(remaining)), LONGEST_TIMER_MS));
    if (this.limitMs > WORTH_WAITING_MS) this.#timer.unref();
  }

  #end(cause: "timeout" | "stalled"): void {
    this.stop();
    this.#onEnd?.(cause);
  }

  /** For when the event loop has drained: nothing is left that could settle the timed work. */
  static endStalled(): void {
    if (running.size === 0) return;
    // From a new turn of the loop, so that Node tells us again if it drains once more.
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

export type TimeLimit = Scope & { what: string; ms: number; signal?: AbortSignal };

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
