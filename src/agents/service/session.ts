import { setTimeout as sleep } from "node:timers/promises";
import type { AgentSession, TrialContext } from "../../core/agent.js";
import { isHarnessError } from "../../platform/errors.js";
import { openHttp } from "../http-session.js";
import type { ServiceOptions } from "./options.js";
import type { RunningServer } from "./server.js";
import { NEVER_QUIET } from "./traffic.js";

/** A server whose case was cut short has this long to give up its work, before it is ended. */
const LAST_ANSWER_MS = 2000;
/** A connection breaks a moment before the process behind it is known to have ended. */
const EXIT_MS = 1000;

function within(event: Promise<unknown>, limitMs: number): Promise<boolean> {
  const timer = new AbortController();
  const limit = sleep(limitMs, false, { signal: timer.signal });
  return Promise.race([event.then(() => true), limit]).finally(() => timer.abort());
}

/** `discard` ends a server that the next trial can't use. */
export function openSession(
  server: RunningServer,
  options: ServiceOptions,
  context: TrialContext,
  discard: () => Promise<void>,
): AgentSession {
  const { traffic, quietMs } = server;
  // A request that we hung up on would leave us unable to tell when the server has stopped working for this case.
  const hangUp = new AbortController();
  const http = openHttp(server.url, options, { ...context, signal: hangUp.signal });
  let answered: Promise<unknown> = Promise.resolve();
  let isSpoiled = false;
  const { untimed = (wait) => wait } = context;
  traffic.beginTrial(context.channel);
  server.log = context.log;

  return {
    async send(input, history) {
      const answer = Promise.resolve(http.send(input, history));
      const failure = answer.then(
        () => undefined,
        (error: unknown) => error,
      );
      answered = failure;
      if (isHarnessError(await failure)) await untimed(within(server.ended, EXIT_MS));
      const isQuiet = await untimed(traffic.untilQuiet(quietMs, context.signal));
      context.signal.throwIfAborted();
      if (isQuiet && !server.ending) return answer;
      isSpoiled = true;
      throw server.error(server.ending ? `${server.ending} during this case.` : NEVER_QUIET);
    },
    async finish() {
      if (context.signal.aborted) {
        // What it still does for this case would land in the next one. The case's failure may also have crashed it.
        const isIdle = answered.then(() => traffic.untilQuiet(quietMs, hangUp.signal));
        isSpoiled ||= !(await within(isIdle, quietMs + LAST_ANSWER_MS)) || server.ending !== undefined;
      }
      if (isSpoiled) await discard();
      hangUp.abort();
      traffic.endTrial();
      server.log = undefined;
    },
    // A trial that ends while its session opens is closed without having been finished.
    async close() {
      traffic.endTrial();
    },
  };
}
