import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { onTestFinished } from "vitest";
import { installHooks } from "../../../src/capture/clients/install.js";
import { trialContext, withoutCapture } from "../../../src/capture/current-trial.js";
import { createAuthority } from "../../../src/capture/proxy/authority.js";
import { scratchDir } from "../../support/project.js";

installHooks();

/** A network that lists what it is asked, and lets it out unless it `refuses`. `run` runs code as its user's. */
export function watchingNetwork({ refuses = false } = {}) {
  const seen = [];
  const network = {
    async send(request, upstream) {
      seen.push(`${request.method} ${request.url} ${Buffer.from(request.body)}`.trim());
      return refuses ? new Response("refused", { status: 400 }) : upstream(request);
    },
    connect({ url }) {
      seen.push(`connect ${url}`);
      return refuses ? new Error("refused") : undefined;
    },
  };
  return { network, seen, run: (work) => trialContext.run({ name: "user", network }, work) };
}

/** Listens on loopback until the test ends, and returns the port. */
export async function listen(server) {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** A service that answers with the method, path and body that it got. */
export async function echoService() {
  const requests = [];
  const server = createHttpServer(async (incoming, outgoing) => {
    requests.push(incoming);
    outgoing.end(`${incoming.method} ${incoming.url} ${Buffer.concat(await incoming.toArray())}`.trim());
  });
  const port = await listen(server);
  return { server, port, requests, url: `http://127.0.0.1:${port}` };
}

/** A server that speaks first, and then echoes. */
export async function greetingService() {
  const heard = [];
  const greet = (socket) =>
    socket
      .on("data", (bytes) => heard.push(String(bytes)))
      .pipe(socket)
      .write("hello ");
  return { heard, port: await listen(createServer(greet)) };
}

/** A proxy of the user's own that leads every tunnel to one port, so that a mock can have a vendor's name. */
export async function tunnelsTo(port) {
  const server = createHttpServer().on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  return `http://127.0.0.1:${await listen(server)}`;
}

const mockAuthority = createAuthority();

/** Puts TLS in front of a port, with a root of the mocks' own, which is in `caFile`. */
export async function behindTls(port, { name = "localhost", protocol = "http/1.1" } = {}) {
  const options = { SNICallback: (_, done) => done(null, mockAuthority.contextFor(name)), ALPNProtocols: [protocol] };
  const server = createTlsServer(options, (socket) => {
    const inner = withoutCapture(() => connect(port, "127.0.0.1")).on("error", () => {});
    socket
      .on("error", () => {})
      .on("close", () => inner.destroy())
      .pipe(inner)
      .pipe(socket);
  });
  const caFile = join(scratchDir(), "ca.pem");
  writeFileSync(caFile, mockAuthority.certificate);
  const outer = await listen(server);
  return { caFile, port: outer, url: `https://${name}:${outer}` };
}
