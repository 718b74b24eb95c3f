import { execFile } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { describe, expect, onTestFinished, test } from "vitest";
import { trialContext } from "../../../src/capture/current-trial.js";
import { programFor } from "../../support/programs.js";
import { scratchDir } from "../../support/project.js";
import { behindTls, echoService, greetingService } from "../proxy/support.js";

const python = programFor("the tests of Python's sockets", "python3");

/** Runs a child as replay would: local connections stay real, unless they carry HTTP and it `refuses`. */
async function runChild(argv, refuses = true) {
  const seen = [];
  const connect = ({ url }) => (url.startsWith("http") && seen.push(url) && refuses ? new Error("refused") : undefined);
  const run = () => promisify(execFile)(argv[0], argv.slice(1), { env: { PATH: process.env.PATH } });
  const { stdout } = await trialContext.run({ name: "user", network: { connect } }, run);
  return { seen, lines: stdout.trim().split(/\r?\n/) };
}

const SENDERS = `import asyncio, socket, ssl, sys
REQUEST = b"POST /refunds HTTP/1.1\\r\\nhost: a\\r\\ncontent-length: 0\\r\\n\\r\\n"
plain, secure = (("127.0.0.1", int(port)) for port in sys.argv[1:3])
context = ssl.create_default_context(cafile=sys.argv[3])
def blocking(sock, send):
    send(sock)
    return sock.recv(12)
async def streams(address, **options):
    reader, writer = await asyncio.open_connection(*address, **options)
    writer.write(REQUEST)
    return await reader.read(12)
def as_file(sock):
    with sock.makefile("wb") as file: file.write(REQUEST)
def in_pieces(sock):
    sock.send(REQUEST[:5]), sock.send(memoryview(REQUEST)[5:])
for attempt in (
    lambda: blocking(socket.create_connection(plain), lambda sock: sock.sendall(REQUEST)),
    lambda: blocking(socket.create_connection(plain), as_file),
    lambda: blocking(socket.create_connection(plain), in_pieces),
    lambda: asyncio.run(streams(plain)),
    lambda: blocking(context.wrap_socket(socket.create_connection(secure), server_hostname="localhost"), as_file),
    lambda: asyncio.run(streams(secure, ssl=context, server_hostname="localhost")),
):
    try: print(attempt().decode() or "stopped")
    except OSError: print("stopped")`;

describe.skipIf(!python)("a Python child's own socket to this machine", () => {
  test.each([false, true])("is judged by its first bytes, also inside TLS, and refused: %s", async (refuses) => {
    const service = await echoService();
    const { port, caFile } = await behindTls(service.port);
    const { seen, lines } = await runChild([python, "-c", SENDERS, service.port, port, caFile], refuses);
    expect([lines, service.requests.length]).toEqual(
      refuses ? [Array(6).fill("stopped"), 0] : [Array(6).fill("HTTP/1.1 200"), 6],
    );
    expect(new Set(seen)).toEqual(new Set([service.url, `https://127.0.0.1:${port}`]));
  });

  test("is refused if it starts TLS that we can't look into", async () => {
    const { port, heard } = await greetingService();
    const script = `import socket\ntry: socket.create_connection(("127.0.0.1", ${port})).send(bytes([22, 3, 1]))\nexcept OSError: pass`;
    expect([(await runChild([python, "-c", script])).seen, heard]).toEqual([[`https://127.0.0.1:${port}`], []]);
  });

  test("stays real if it is a database's", async () => {
    const database = await greetingService();
    const script = `import socket
with socket.create_connection(("127.0.0.1", ${database.port})) as sock:
    sock.sendall(b"GET key\\r\\n")
    print(sock.makefile().readline())`;
    expect(await runChild([python, "-c", script])).toEqual({ seen: [], lines: ["hello GET key"] });
  });
});

test.skipIf(process.platform === "win32")("a child's socket file stays real unless it carries HTTP", async () => {
  const path = join(scratchDir(), "api.sock");
  // A server of this thread's would stay real whatever it carries.
  const echo = `require("net").createServer((socket) => socket.on("error", () => {}).pipe(socket))
    .listen(${JSON.stringify(path)}, () => require("worker_threads").parentPort.postMessage(0))`;
  const server = new Worker(echo, { eval: true });
  onTestFinished(() => server.terminate());
  await once(server, "message");
  const inNode = `const say = (text) => new Promise((end) => net.connect(process.argv[1]).on("data", end).on("error", () => end("stopped")).end(text));
    say("PING").then((first) => say("GET /info HTTP/1.1").then((second) => console.log(first + "\\n" + second)))`;
  const inPython = `import socket, sys
for text in (b"PING", b"GET /info HTTP/1.1"):
    sock = socket.socket(socket.AF_UNIX)
    sock.connect(sys.argv[1])
    try: sock.sendmsg([text]), print(sock.recv(99).decode())
    except OSError: print("stopped")`;
  for (const argv of [[process.execPath, "-e", inNode], ...(python ? [[python, "-c", inPython]] : [])])
    expect(await runChild([...argv, path])).toEqual({ seen: [`http://localhost${path}`], lines: ["PING", "stopped"] });
});
