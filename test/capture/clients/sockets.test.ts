import { spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { Resolver } from "node:dns/promises";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import tls from "node:tls";
import * as undici from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import WsClient, { WebSocketServer } from "ws";
import { isOwnServer } from "../../../src/capture/clients/own-servers.js";
import { currentNetwork, withoutCapture } from "../../../src/capture/current-trial.js";
import { earlyConnection, earlyHttp2Connect, earlySocketFile } from "./before-hooks.js";
import { certificate, listen, service, spyNetwork } from "./networks.js";

const refusing = () => spyNetwork({ refuse: () => true });
const errorOf = async (emitter) => (await once(emitter, "error"))[0].message;

async function echo(create = createServer, scheme = "tcp") {
  const received = [];
  const server = create((socket) =>
    socket
      .on("error", () => {})
      .on("data", (data) => received.push(`${data}`))
      .pipe(socket),
  );
  return { ...(await listen(server, scheme)), received };
}

async function say(socket, text) {
  socket.write(text);
  return `${(await once(socket, "data"))[0]}`;
}

test("a refused TCP or TLS connection is never opened", async () => {
  const { port, sockets } = await echo();
  await refusing().run(async () => {
    expect(await errorOf(connect(port, "127.0.0.1").end("x"))).toBe(`refused tcp://127.0.0.1:${port}`);
    expect(await errorOf(tls.connect({ port, host: "127.0.0.1" }))).toBe(`refused tls://127.0.0.1:${port}`);
    expect(await withoutCapture(() => say(connect(port, "127.0.0.1"), "ours"))).toBe("ours");
  });
  expect(sockets).toHaveLength(1);
});

test.each(["tcp", "tls", "starttls"])(
  "each trial that writes to a pooled %s connection is asked once",
  async (kind) => {
    const { key, cert } = certificate();
    const server = await (kind === "tcp" ? echo() : echo((handle) => tls.createServer({ key, cert }, handle)));
    const target = { port: server.port, host: "127.0.0.1", ca: cert };
    const url = `${kind === "tls" ? "tls" : "tcp"}://127.0.0.1:${server.port}`;
    const [first, second, third] = [spyNetwork(), spyNetwork(), refusing()];
    const socket = await first.run(() =>
      kind === "tcp"
        ? connect(target)
        : tls.connect({ ...target, socket: kind === "tls" ? undefined : connect(target) }),
    );
    for (const network of [first, second, second]) await network.run(() => say(socket, "GET key\r\n"));
    expect(await third.run(() => errorOf(socket.end("DEL key\r\n")))).toBe(`refused ${url}`);
    expect([first, second, third].map(({ connections }) => connections)).toEqual([[url], [url], [url]]);
    expect(server.received.join("")).toBe("GET key\r\n".repeat(3));
  },
);

test.each(["POST /refunds HTTP/1.1\r\n\r\n", "POST ", "PRI * HTTP/2.0\r\n"])(
  "%j on loopback is no local database",
  async (text) => {
    const server = await echo();
    const network = spyNetwork({ refuse: (url) => url.startsWith("http:") });
    const message = await network.run(async () => {
      const socket = connect(server.port, "127.0.0.1");
      await once(socket, "connect");
      return errorOf(socket.end(Buffer.from(text)));
    });
    await vi.waitFor(() => expect(server.sockets[0].destroyed).toBe(true));
    expect([message, server.received]).toEqual([`refused http://127.0.0.1:${server.port}`, []]);
  },
);

test.skipIf(process.platform === "win32")("a socket file is reported, and a child's pipes are not", async () => {
  const folder = mkdtempSync(join(tmpdir(), "socket-"));
  const path = join(folder, "a b.sock");
  const server = createServer((socket) => socket.pipe(socket)).listen(path);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const network = spyNetwork();
  const child = spawn("cat");
  await network.run(async () => {
    await once(connect(path).end("x").resume(), "close");
    child.stdin.end("x");
    await once(child.stdout, "data");
  });
  expect(network.connections).toEqual([`unix://${folder}/a%20b.sock`]);
  expect(isOwnServer(new URL(network.connections[0]))).toBe(true);
  server.close();
});

test("a refused datagram is not sent", async () => {
  const [receiver, sender] = [createSocket("udp4").bind(0, "127.0.0.1"), createSocket("udp4")];
  onTestFinished(() => void [receiver.close(), sender.close()]);
  await once(receiver, "listening");
  const { port } = receiver.address();
  const [allowed, refused] = [spyNetwork(), refusing()];
  const error = await refused.run(
    () => new Promise((done) => sender.send(Buffer.from("no"), 0, 2, port, "127.0.0.1", done)),
  );
  await allowed.run(() => ["yes", "again"].map((text) => sender.send(text, port, "127.0.0.1")));
  expect(`${(await once(receiver, "message"))[0]}`).toBe("yes");
  expect([error.message, allowed.connections]).toEqual([
    `refused udp://127.0.0.1:${port}`,
    [`udp://127.0.0.1:${port}`],
  ]);
});

test.each([
  ["ws", WsClient],
  ["undici", undici.WebSocket],
])("a WebSocket of %s is reported, for each trial", async (_, Client) => {
  const server = await listen(http.createServer(), "ws");
  new WebSocketServer({ server: server.server }).on("connection", (peer) =>
    peer.on("message", (data) => peer.send(`${data}`)),
  );
  const url = `${server.url}/live`;
  const next = (socket, name) =>
    new Promise((resolve) => socket.addEventListener(name, () => resolve(currentNetwork())));
  const [refused, first, second] = [refusing(), spyNetwork(), spyNetwork()];
  await refused.run(() => next(new Client(url), "error"));
  expect(server.sockets).toEqual([]);

  const socket = await first.run(async () => {
    const opened = new Client(url);
    await next(opened, "open");
    opened.send("a");
    // A tool that runs from a message still belongs to its trial.
    expect(await next(opened, "message")).toBe(currentNetwork());
    return opened;
  });
  await second.run(() => socket.send("b"));
  await next(socket, "message");
  expect([refused, first, second].map(({ connections }) => connections)).toEqual([[url], [url], [url]]);
});

test("gRPC is reported as a connection, and a shared HTTP/2 session gives each trial its own requests", async () => {
  const server = await service(undefined, http2.createServer);
  const [first, second, refused] = [spyNetwork(), spyNetwork(), refusing()];
  const grpc = { ":method": "POST", ":path": "/grpc", "content-type": "application/grpc" };
  const url = `h2://127.0.0.1:${server.port}`;
  for (const session of [await first.run(() => http2.connect(server.url)), http2.connect(server.url)]) {
    onTestFinished(() => session.destroy());
    expect(await refused.run(() => errorOf(session.request(grpc).end("no")))).toBe(`refused ${url}`);
    await second.run(() => session.request({ ":path": "/a" }).toArray());
    await first.run(() => session.request(grpc).end("yes").toArray());
  }
  expect(server.seen.map(({ path, body }) => path + body)).toEqual(["/a", "/grpcyes", "/a", "/grpcyes"]);
  expect(server.seen[0].headers).not.toHaveProperty("x-agentprdiff-caller");
  expect([first.connections, second.lines()]).toEqual([[url, url], Array(2).fill(`GET ${server.url}/a`)]);
});

test("a server is our own while it listens, and only at its own address", async () => {
  const { server, port } = await echo();
  const areOwn = () =>
    ["http://localhost", "tcp://127.0.0.1", "http://127.0.0.2", "http://example.test"].map((host) =>
      isOwnServer(new URL(`${host}:${port}`)),
    );
  expect(areOwn()).toEqual([true, true, false, false]);
  server.close();
  expect(areOwn()).not.toContain(true);
});

test("a server and a connection from before the hooks are known too", async () => {
  const { socket, url } = earlyConnection;
  const network = spyNetwork();
  await network.run(() => say(socket, "x"));
  expect([isOwnServer(new URL(url)), network.connections]).toEqual([true, [url]]);
});

test("HTTP on a socket file from before the hooks is no local database's", async () => {
  const network = spyNetwork({ refuse: (url) => url.startsWith("http:") });
  await network.run(() => void earlySocketFile.write("POST /containers/create HTTP/1.1\r\n\r\n"));
  expect([await errorOf(earlySocketFile), earlySocketFile.bytesRead]).toEqual([
    expect.stringContaining("refused http://localhost/"),
    0,
  ]);
});

test("an HTTP/2 session that our hook did not open is read all the same", async () => {
  const server = await service(undefined, http2.createServer);
  const session = earlyHttp2Connect(server.url);
  await once(session, "connect");
  const post = async () => `${await session.request({ ":method": "POST", ":path": "/refunds" }).end("a").toArray()}`;
  const [replaying, live] = [spyNetwork({ answer: () => new Response("recorded") }), spyNetwork()];
  expect([await replaying.run(post), server.seen]).toEqual(["recorded", []]);
  expect([await live.run(post), live.lines()]).toEqual(["ok", [`POST ${server.url}/refunds`]]);
  session.close();
});

test("a query of node:dns is noticed, and a refused one reaches no name server", async () => {
  const heard = [];
  const server = createSocket("udp4").on("message", (query, { port }) => {
    heard.push(query);
    // The query comes back as an answer that says there is no such name.
    server.send(query.fill(Buffer.of(0x81, 0x83), 2, 4), port, "127.0.0.1");
  });
  await once(server.bind(0, "127.0.0.1"), "listening");
  const resolver = new Resolver();
  resolver.setServers([`127.0.0.1:${server.address().port}`]);
  const [network, query] = [refusing(), () => resolver.resolveMx("shop.test").catch(({ code }) => code)];
  expect([await network.run(query), network.connections, heard]).toEqual(["ECONNREFUSED", ["dns://shop.test"], []]);
  expect(await spyNetwork().run(query)).toBe("ENOTFOUND");
  server.close();
});
