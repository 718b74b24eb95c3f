// Import this before the hooks are installed.
import { once } from "node:events";
import http2 from "node:http2";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const earlyFetch = globalThis.fetch;
export const earlyHttp2Connect = http2.connect;

const server = createServer((socket) => socket.unref().pipe(socket)).listen(0, "127.0.0.1");
await once(server, "listening");
const socket = connect(server.address().port, "127.0.0.1").unref();
await once(socket, "connect");

export const earlyConnection = { socket, url: `tcp://127.0.0.1:${server.address().port}` };

const path = join(process.platform === "win32" ? "\\\\.\\pipe" : tmpdir(), `early-${crypto.randomUUID()}.sock`);
const atFile = createServer((one) => one.unref().pipe(one)).listen(path);
await once(atFile, "listening");
export const earlySocketFile = connect(path).unref();
await Promise.all([once(earlySocketFile, "connect"), once(atFile, "connection")]);
atFile.close();
