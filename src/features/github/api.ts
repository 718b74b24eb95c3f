import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { unhookedFetch } from "../../capture/fetch-hook.js";
import { HarnessError, messageOf } from "../../platform/errors.js";
import { isObject, type Json, tryParseJson } from "../../platform/json.js";
import { retryAfterMs } from "../../platform/retry-after.js";
import { formatDuration, truncate } from "../../platform/text.js";

const TIMEOUT_MS = 30_000;
const ATTEMPTS = 4;

/** A request that GitHub refused, or that never reached it (status 0). */
export class GitHubError extends HarnessError {
  constructor(
    message: string,
    readonly status: number,
    /** How long to wait before the given retry, counted from 0. It is absent where a retry can't help. */
    readonly waitMs?: (retry: number) => number,
  ) {
    super(message);
  }
}

export async function request(
  token: string,
  method: string,
  url: string,
  body?: Json,
): Promise<{ data: Json; headers: Headers }> {
  let response: Response;
  let data: Json | undefined;
  try {
    response = await unhookedFetch(url, {
      method,
      // No API version is named: GitHub refuses one that it has retired, and a pinned copy of this tool must outlive that.
      headers: {
        accept: "application/vnd.github+json",
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        "user-agent": "agentprdiff",
      },
      body: body === undefined ? null : JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    data = tryParseJson(await response.text());
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error).replaceAll(token, "<token>");
    throw new GitHubError(`cannot reach ${url}: ${cause}`, 0, backOff);
  }
  // GraphQL reports its errors, a rate limit among them, with status 200.
  if (response.ok && data !== undefined && !(isObject(data) && "errors" in data)) {
    return { data, headers: response.headers };
  }
  const reason = reasonsIn(data).join(": ") || "no JSON that explains it";
  const message = `GitHub answered ${method} ${new URL(url).pathname} with ${response.status}: ${truncate(reason, 300)}`;
  throw new GitHubError(message, response.status, waitFor(response, reason));
}

/** A 422 says only "Validation Failed", and has its cause among the `errors`. */
function reasonsIn(data: Json | undefined): string[] {
  const [first] = v.is(v.object({ errors: v.array(v.unknown()) }), data) ? data.errors : [];
  return [data, first].flatMap((holder) => (v.is(v.object({ message: v.string() }), holder) ? holder.message : []));
}

function backOff(retry: number): number {
  return 1000 * 2 ** retry;
}

/** GitHub's rules apply in this order: `retry-after`, the primary limit's reset, else a minute that doubles. */
function waitFor({ status, headers }: Response, reason: string): GitHubError["waitMs"] {
  if (status >= 500) return backOff;
  // The limit on making content can come as a 422.
  const isLimit = status === 429 || /rate limit|submitted too quickly/i.test(reason);
  if (!isLimit && status !== 200 && status !== 403) return undefined;
  const retryAfter = retryAfterMs(headers);
  if (retryAfter !== undefined) return () => retryAfter;
  const reset = Number.parseFloat(headers.get("x-ratelimit-reset") ?? "");
  if (headers.get("x-ratelimit-remaining") === "0" && reset >= 0) {
    // The wait is measured by GitHub's own clock, which a runner's may not match.
    const now = Date.parse(headers.get("date") ?? "") || Date.now();
    return () => Math.max(1000, reset * 1000 - now);
  }
  return isLimit ? (retry) => 60 * backOff(retry) : undefined;
}

export interface RetryOptions {
  /** The most to wait, over all retries. */
  maxWaitMs: number;
  onWait(message: string): void;
}

/** Runs a job again after a rate limit or a transient fault. */
export async function withRetries<Result>(job: () => Promise<Result>, options: RetryOptions): Promise<Result> {
  let waited = 0;
  for (let retry = 0; ; retry++) {
    try {
      return await job();
    } catch (error) {
      if (!(error instanceof GitHubError) || !error.waitMs) throw error;
      if (retry + 1 === ATTEMPTS)
        throw new HarnessError(`${error.message}\nGave up after ${ATTEMPTS} tries. Try later.`);
      const wait = error.waitMs(retry);
      waited += wait;
      if (waited > options.maxWaitMs) {
        const next = `The next try is due in ${formatDuration(wait)}, which is past --max-wait. Raise it, or try later.`;
        throw new HarnessError(`${error.message}\n${next}`);
      }
      options.onWait(`${error.message}\nTrying again in ${formatDuration(wait)}.`);
      await sleep(wait);
    }
  }
}
