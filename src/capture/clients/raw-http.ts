// A local socket stays real under replay, as a database's should. A web service's must not, so its first bytes decide.
import { resolve } from "node:path";
import { isLoopback } from "../../core/network.js";
import { isOwnServer } from "./own-servers.js";

/** The start of a request line, which may come in pieces. An inline Redis command, as in `GET key`, is none. */
const HTTP_REQUEST = /^(?:[A-Z-]+ \S+ HTTP\/\d|(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)(?: (?:\/|http)\S* ?| )?$)/;

export function isHttp(chunk: string | Uint8Array): boolean {
  if (typeof chunk === "string") return HTTP_REQUEST.test(chunk.slice(0, 2048));
  return HTTP_REQUEST.test(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength).toString("latin1", 0, 2048));
}

/** Returns the address of a local connection that turns out to carry HTTP. Any other has been judged already. */
export function asHttp(address: string): string | undefined {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol === "unix:") return isOwnServer(url) ? undefined : `http://localhost${url.pathname}`;
  return url && isLoopback(url.hostname) ? `${url.protocol === "tls:" ? "https" : "http"}://${url.host}` : undefined;
}

export function socketFileUrl(path: string): string {
  const file = path.startsWith("\0") ? path : resolve(path);
  return `unix:///${file.replace(/^\//, "").split("/").map(encodeURIComponent).join("/")}`;
}
