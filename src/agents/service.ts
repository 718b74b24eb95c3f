import type { AgentAdapter } from "../core/agent.js";
import { isLoopback } from "../core/network.js";
import { HarnessError } from "../platform/errors.js";
import { NOT_EMPTY, numberFrom, OBJECT, readOptions, TIMEOUT_MS, textWhere } from "../platform/schema.js";
import { isHttpUrl } from "../platform/text.js";
import { HTTP_OPTIONS } from "./http.js";
import type { ServiceOptions } from "./service/options.js";
import type { Service } from "./service/service.js";

const EXAMPLE = 'service(["python3", "server.py"], { url: "http://127.0.0.1:$PORT/chat" })';

function isLocalAddress(template: string): boolean {
  const url = template.replace(/^(\w+:\/\/[^/]*:)\$PORT\b/, "$11");
  return isHttpUrl(url) && isLoopback(new URL(url).hostname) && new URL(url).port !== "0";
}

const OPTIONS = {
  ...HTTP_OPTIONS,
  url: textWhere(isLocalAddress, 'an address on this machine, such as "http://127.0.0.1:$PORT/chat"'),
  cwd: NOT_EMPTY,
  env: OBJECT,
  ready: textWhere((path) => /^\/(?![/\\])/.test(path), 'a path, such as "/health"'),
  startTimeoutMs: TIMEOUT_MS,
  quietMs: numberFrom(0, 60_000, "a number of milliseconds from 0 to 60000"),
};

/** Starts a server under capture for each suite that uses it, posts each input to it, and ends it. */
export function service<Input = unknown, Body = unknown>(
  argv: readonly string[],
  options: ServiceOptions<Input, Body>,
): AgentAdapter {
  if (!Array.isArray(argv) || !argv[0] || argv.some((word) => typeof word !== "string")) {
    throw new HarnessError(`service needs a list of the program and its arguments, since no shell runs: ${EXAMPLE}`);
  }
  if (!readOptions("service", OPTIONS, options ?? {}, { hideValues: true }).url)
    throw new HarnessError(`service needs the url that takes the inputs: ${EXAMPLE}`);
  let loading: Promise<Service> | undefined;
  const load = (): Promise<Service> =>
    (loading ??= import("./service/service.js").then((loaded) => new loaded.Service(argv, options)));
  return {
    kind: "service",
    replayable: true,
    server: {
      reserve: async (suite, signal) => (await load()).reserve(suite, signal),
      stop: async (suite) => (await load()).stop(suite),
    },
    open: async (context) => (await load()).open(context),
  };
}
