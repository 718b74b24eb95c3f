import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { installHooks } from "../../../src/capture/clients/install.js";
import { trialContext } from "../../../src/capture/current-trial.js";

installHooks();

/** A network that notes what reaches it. It sends each request upstream, unless `answer` is given. */
export function spyNetwork({ answer = (request, upstream) => upstream(request), refuse = () => false } = {}) {
  const requests = [];
  const connections = [];
  const network = {
    send(request, upstream) {
      requests.push({ method: request.method, url: request.url, body: Buffer.from(request.body) });
      return Promise.resolve(answer(request, upstream));
    },
    connect({ url }) {
      connections.push(url);
      return refuse(url) ? new Error(`refused ${url}`) : undefined;
    },
  };
  const lines = () => requests.map(({ method, url }) => `${method} ${url}`);
  return {
    requests,
    connections,
    lines,
    run: (work) => trialContext.run({ name: "test", network }, async () => work()),
  };
}

/** Starts any kind of server on loopback, and counts the connections that it accepts. */
export async function listen(server, scheme = "http") {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { url: `${scheme}://127.0.0.1:${port}`, port, sockets, server };
}

/** A server that notes each request with its body, and then lets `respond` answer. */
export async function service(respond = (_, response) => response.end("ok"), create = createServer, scheme = "http") {
  const seen = [];
  const server = create(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    seen.push({ method: request.method, path: request.url, headers: request.headers, body });
    respond(request, response);
  });
  return { ...(await listen(server, scheme)), seen };
}

let made = "";

/** A key and its certificate for 127.0.0.1, which is its own authority. One text holds both. */
export function certificate() {
  const command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test -addext";
  made ||= execFileSync("openssl", [...command.split(" "), "subjectAltName=IP:127.0.0.1"], {
    stdio: "pipe",
  }).toString();
  return { key: made, cert: made.slice(made.indexOf("-----BEGIN CERTIFICATE")) };
}
