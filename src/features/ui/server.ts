// The server knows a fixed table of routes and maps no address to a file, so it can serve nothing but its own.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { codeOf, HarnessError, isHarnessError, messageOf } from "../../platform/errors.js";
import { sha256, tryParseJson } from "../../platform/json.js";

const LOOPBACK = "127.0.0.1";
const MOST_BODY_BYTES = 8 * 1024 * 1024;
const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

/**
 * `input` is the query of a GET, or the JSON of a POST. `signal` aborts if the browser stops waiting. A string is sent
 * as a page, and anything else as JSON.
 */
export type Route = (input: unknown, signal: AbortSignal) => string | object | Promise<string | object>;

/** The keys are such as `GET runs`. */
export type Routes = ReadonlyMap<string, Route>;

export interface UiServer {
  /** It holds the token. */
  address: string;
  close(): Promise<void>;
}

type Answer = [status: number, content: string | object];

/** With a port of 0, the system picks a free one. */
export async function serve(routes: Routes, port: number): Promise<UiServer> {
  const token = randomBytes(24).toString("base64url");
  const server = createServer((request, response) => {
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    void answer(request, routes, token, gone.signal)
      .catch((error: unknown): Answer => {
        if (isHarnessError(error)) return [409, { error: error.message }];
        const detail = error instanceof Error ? error.stack : messageOf(error);
        return [500, { error: `agentprdiff met a bug of its own. Please report it, with this trace:\n${detail}` }];
      })
      .then((result) => send(response, result));
  });
  await once(server.listen(port, LOOPBACK), "listening").catch((error: unknown) => {
    const cause = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new HarnessError(`cannot listen on port ${port}: ${cause}. Choose another --port, or leave it out.`);
  });
  const listening = server.address() as AddressInfo;
  return {
    address: `http://${listening.address}:${listening.port}/${token}/`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

async function answer(request: IncomingMessage, routes: Routes, token: string, signal: AbortSignal): Promise<Answer> {
  const { method, headers, url = "" } = request;
  const refuse = (status: number, error: string): Answer => [status, { error }];
  // Another site can point its own name at this machine, but its requests then carry that name. A tunnel may change the port.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(headers.host ?? ""))
    return refuse(403, `This server answers only as ${LOOPBACK} or localhost.`);
  if (headers.origin === undefined ? method !== "GET" : headers.origin !== `http://${headers.host}`)
    return refuse(403, "This server takes requests only from its own page.");
  // The token is in the path and not in a cookie, since a browser sends a cookie to every port of a host.
  const [, given = "", name, query] = /^\/([^/?]*)\/([^?]*)(?:\?(.*))?$/.exec(url) ?? [];
  if (!timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(token))))
    return refuse(403, "The token is missing or out of date. Open the whole address that 'agentprdiff ui' printed.");
  const route = routes.get(`${method} ${name}`);
  if (!route) return refuse(404, "There is no such page.");
  if (method === "GET") return [200, await route(Object.fromEntries(new URLSearchParams(query)), signal)];
  if (!(Number(headers["content-length"]) <= MOST_BODY_BYTES))
    return refuse(413, "The request is too large, or doesn't state its length.");
  return [200, await route(tryParseJson(await text(request)), signal)];
}

function send(response: ServerResponse, [status, content]: Answer): void {
  const isPage = typeof content === "string";
  const type = `${isPage ? "text/html" : "application/json"}; charset=utf-8`;
  response.writeHead(status, { ...HEADERS, "content-type": type }).end(isPage ? content : JSON.stringify(content));
}
