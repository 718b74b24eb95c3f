// Import this before the hooks are installed.
import { once } from "node:events";
import { connect, createServer } from "node:net";

export const earlyFetch = globalThis.fetch;

const server = createServer((socket) => socket.unref().pipe(socket)).listen(0, "127.0.0.1");
await once(server, "listening");
const socket = connect(server.address().port, "127.0.0.1").unref();
await once(socket, "connect");

export const earlyConnection = { socket, url: `tcp://127.0.0.1:${server.address().port}` };
