import type { AgentAdapter, PastTurn } from "../core/agent.js";
import { requireOptions } from "../platform/arguments.js";
import { HarnessError } from "../platform/errors.js";
import { isHttpUrl } from "../platform/text.js";

export interface HttpOptions<Input = never, Body = never> {
  /** Their values are treated as secrets. One that is `undefined` is not sent. */
  headers?: Readonly<Record<string, string | undefined>>;
  /** Makes the request's body. A string goes as it is, and anything else as JSON. Default: `{ input }`. */
  body?(input: Input, context: { trial: number; history: readonly PastTurn[] }): unknown;
  /** Picks the output from the response's body: a dotted path such as `choices.0.text`, or a function. */
  output?: string | ((body: Body) => unknown);
}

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
