import * as v from "valibot";
import { isInProcess } from "../capture/clients/own-servers.js";
import { asCaller } from "../capture/clients/server-callers.js";
import type { AgentAdapter, AgentSession } from "../core/agent.js";
import { HarnessError } from "../platform/errors.js";
import { readOptions } from "../platform/schema.js";
import { isHttpUrl } from "../platform/text.js";
import type { HttpOptions } from "./http-session.js";

export const HTTP_OPTIONS = {
  // A `Headers` or a `Map` has no keys of its own, so nothing would be sent.
  headers: v.custom((given) => !(Symbol.iterator in Object(given)), 'a plain object, such as { "x-api-key": key }'),
  body: v.function("a function of the input, such as (input) => ({ message: input })"),
  output: v.union([v.string(), v.function()], 'a dotted path such as "reply.text", or a function'),
};
const OPTIONS = {
  ...HTTP_OPTIONS,
  trace: v.union([v.string(), v.function()], 'a dotted path such as "debug.trace", or a function'),
};

/** Uses a running service as the agent. Its calls are seen and replayed only if it runs in this process. */
export function http<Input = unknown, Body = unknown>(
  url: string | URL,
  options: HttpOptions<Input, Body> = {},
): AgentAdapter {
  if (!isHttpUrl(String(url))) {
    throw new HarnessError('http needs a URL that starts with http:// or https://: http("http://localhost:8000/chat")');
  }
  readOptions("http", OPTIONS, options, { hideValues: true });
  // A server that reports its calls would have each counted twice.
  const isCaptured = (): boolean => options.trace === undefined && isInProcess(new URL(url));
  return {
    kind: "http",
    get replayable() {
      return isCaptured();
    },
    async open(context) {
      const { openHttp } = await import("./http-session.js");
      const open = (more?: Record<string, string>): AgentSession =>
        openHttp(new URL(url), { ...options, headers: { ...options.headers, ...more } }, context);
      if (!isCaptured()) return open();
      return { send: (input, history) => asCaller((headers) => open(headers).send(input, history)) };
    },
  };
}
