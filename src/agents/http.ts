import * as v from "valibot";
import type { AgentAdapter } from "../core/agent.js";
import { HarnessError } from "../platform/errors.js";
import { readOptions } from "../platform/schema.js";
import { isHttpUrl } from "../platform/text.js";
import type { HttpOptions } from "./http-session.js";

const OPTIONS = {
  // A `Headers` or a `Map` has no keys of its own, so nothing would be sent.
  headers: v.custom((given) => !(Symbol.iterator in Object(given)), 'a plain object, such as { "x-api-key": key }'),
  body: v.function("a function of the input, such as (input) => ({ message: input })"),
  output: v.union([v.string(), v.function()], 'a dotted path such as "reply.text", or a function'),
  trace: v.union([v.string(), v.function()], 'a dotted path such as "debug.trace", or a function'),
};

/** Uses a running service as the agent. We can't see its model calls, so it can't be replayed. */
export function http<Input = unknown, Body = unknown>(
  url: string | URL,
  options: HttpOptions<Input, Body> = {},
): AgentAdapter {
  if (!isHttpUrl(String(url))) {
    throw new HarnessError('http needs a URL that starts with http:// or https://: http("http://localhost:8000/chat")');
  }
  readOptions("http", OPTIONS, options, { hideValues: true });
  return {
    kind: "http",
    replayable: false,
    open: async (context) => (await import("./http-session.js")).openHttp(new URL(url), options, context),
  };
}
