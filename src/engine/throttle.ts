import { setTimeout as sleep } from "node:timers/promises";
import { unhookedFetch } from "../capture/fetch-hook.js";
import { retryAfterMs, SPENT_QUOTA } from "../platform/retry-after.js";

/** A refused request is sent again this many times, depending on whether the provider said how long to wait. */
const RESENDS = { told: 5, untold: 3 };
const FIRST_BACKOFF_MS = 500;
/** A longer `Retry-After` means a spent quota, which no run can wait out. */
const LONGEST_WAIT_MS = 300_000;
/** A 429 puts this gap between requests. It doubles with each refusal, and shrinks with each answer. */
const GAP_MS = { least: 50, most: 5000 };

/** Wraps each wait, so that a trial's clock can stop for it. */
export type Waiting = <Value>(wait: Promise<Value>) => Promise<Value>;

/** Paces all the model requests of a run: `--rpm`, and what providers ask for with a 429. */
export class Throttle {
  readonly #leastGapMs: number;
  #gapMs = 0;
  #nextSlot = 0;
  #blockedUntil = 0;

  constructor(requestsPerMinute: number | undefined) {
    this.#leastGapMs = requestsPerMinute ? 60_000 / requestsPerMinute : 0;
  }

  /** Returns a paced `fetch` for the model calls that we make ourselves, which are never captured. */
  fetcher(signal: AbortSignal): (url: string, init: RequestInit) => Promise<Response> {
    return (url, init) => this.send(() => unhookedFetch(url, init), signal);
  }

  /** A 429 is absorbed here, since the wait of an SDK's own retry would count as the agent's time. */
  async send(
    request: () => Promise<Response>,
    signal: AbortSignal,
    waiting: Waiting = (wait) => wait,
  ): Promise<Response> {
    for (let resends = 0; ; resends++) {
      await this.#takeTurn(signal, waiting);
      const response = await request();
      if (response.status !== 429) {
        this.#gapMs = this.#gapMs > GAP_MS.least ? this.#gapMs * 0.8 : 0;
        return response;
      }
      const said = await response.clone().text();
      const told = retryAfterMs(response.headers) ?? retryDelayMs(said);
      const waitMs = told ?? FIRST_BACKOFF_MS * 2 ** resends;
      const isFinal = SPENT_QUOTA.test(said) || response.headers.get("x-should-retry") === "false";
      if (isFinal || waitMs > LONGEST_WAIT_MS) return response;
      // Requests that were refused together count as one refusal.
      if (performance.now() >= this.#blockedUntil)
        this.#gapMs = Math.min(Math.max(this.#gapMs * 2, GAP_MS.least), GAP_MS.most);
      const isLast = resends >= RESENDS[told === undefined ? "untold" : "told"];
      if (told !== undefined || !isLast) this.#blockedUntil = Math.max(this.#blockedUntil, performance.now() + waitMs);
      if (isLast) return response;
    }
  }

  async #takeTurn(signal: AbortSignal, waiting: Waiting): Promise<void> {
    do {
      const now = performance.now();
      const slot = Math.max(now, this.#nextSlot, this.#blockedUntil);
      this.#nextSlot = slot + Math.max(this.#leastGapMs, this.#gapMs);
      if (slot > now) await waiting(sleep(Math.ceil(slot - now) + 1, undefined, { signal }));
    } while (performance.now() < this.#blockedUntil);
  }
}

/** Google names its wait in the body, in a `RetryInfo`. */
function retryDelayMs(body: string): number | undefined {
  const seconds = /"retryDelay":\s*"(\d+(?:\.\d+)?)s"/.exec(body)?.[1];
  return Number(seconds) * 1000 || undefined;
}
