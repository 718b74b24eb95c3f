import type { AgentAdapter } from "../core/agent.js";
import { requireOptions } from "../platform/arguments.js";
import { HarnessError } from "../platform/errors.js";
import { isHttpUrl } from "../platform/text.js";
import type { HttpOptions } from "./http-session.js";

/** A running service as the agent. Its model calls happen out of sight, so it can't be replayed. */
export function http<Input = unknown, Body = unknown>(
  url: string | URL,
  options: HttpOptions<Input, Body> = {},
): AgentAdapter {
  if (!isHttpUrl(String(url))) {
    throw new HarnessError('http needs a URL that starts with http:// or https://: http("http://localhost:8000/chat")');
  }
  requireOptions("http", options, ["headers", "body", "output"]);
  const { headers = {}, body, output } = options;
  // A `Headers` or a `Map` has no keys of its own, so nothing would be sent.
  if (Symbol.iterator in Object(headers)) {
    throw new HarnessError('http: headers must be a plain object: headers: { "x-api-key": process.env.API_KEY }');
  }
  if (body !== undefined && typeof body !== "function") {
    throw new HarnessError("http: body must be a function of the input: body: (input) => ({ message: input })");
  }
  if (output !== undefined && typeof output !== "function" && typeof output !== "string") {
    throw new HarnessError('http: output must be a dotted path or a function: output: "reply.text"');
  }
  return {
    kind: "http",
    replayable: false,
    open: async (context) => (await import("./http-session.js")).openHttp(new URL(url), options, context),
  };
}
