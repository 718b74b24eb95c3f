// A server that the suite started does its work for whoever called it, so that work belongs in the caller's trace.
import type { IncomingMessage, ServerResponse } from "node:http";
import { Server } from "node:net";
import type { Send } from "../../core/transport.js";
import { processWide } from "../../platform/process-wide.js";
import { bindEvents, bindToCaller } from "../current-trial.js";
import { serviceAt } from "./own-servers.js";

const HEADER = "x-agentprdiff-caller";

const callers = processWide("server callers", () => ({
  count: 0,
  byId: new Map<string, (work: () => boolean) => boolean>(),
}));

/** A server in this process handles the request that carries `headers` on behalf of the code that is running now. */
export async function asCaller<Result>(send: (headers: Record<string, string>) => Result): Promise<Awaited<Result>> {
  const id = String(++callers.count);
  callers.byId.set(
    id,
    bindToCaller((work) => work()),
  );
  try {
    return await send({ [HEADER]: id });
  } finally {
    callers.byId.delete(id);
  }
}

/** Wraps the way to a server that the suite started, in this process or as a `service()`. */
export function toOwnServer(url: URL, upstream: Send): Send {
  const service = serviceAt(url);
  if (service) return (request) => service.forCaller(() => upstream(request));
  return (request) =>
    asCaller((more) => upstream({ ...request, headers: new Headers([...request.headers, ...Object.entries(more)]) }));
}

/** The servers of `http`, `https` and `http2` all inherit this method. */
export function hookServerRequests(): void {
  const { emit } = Server.prototype;
  Server.prototype.emit = function (this: Server, ...args: unknown[]): boolean {
    const [event, request, response] = args as [string, IncomingMessage?, ServerResponse?];
    const id = event === "request" && request?.headers?.[HEADER];
    const runAsCaller = typeof id === "string" && callers.byId.get(id);
    if (!runAsCaller || !request || !response) return Reflect.apply(emit, this, args);
    removeHeader(request);
    return runAsCaller(() => Reflect.apply(emit, this, [event, bindEvents(request), bindEvents(response)]));
  };
}

/** The app may pass its headers on, or echo them. Node builds the two objects from the list, so that is changed last. */
function removeHeader({ headers, headersDistinct, rawHeaders }: IncomingMessage): void {
  delete headers[HEADER];
  delete headersDistinct?.[HEADER];
  const at = rawHeaders.findIndex((name) => name.toLowerCase() === HEADER);
  if (at >= 0) rawHeaders.splice(at, 2);
}
