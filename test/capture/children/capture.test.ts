import { exec, execFile, execFileSync, execSync, fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer as createHttp2Server } from "node:http2";
import { join } from "node:path";
import { promisify } from "node:util";
import threads from "node:worker_threads";
import { describe, expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { programFor } from "../../support/programs.js";
import { CHECKOUT, scratchDir } from "../../support/project.js";
import { behindTls, echoService, greetingService, listen, watchingNetwork } from "../proxy/support.js";

const run = async (file, args, env) => (await promisify(execFile)(file, args, { env, cwd: CHECKOUT })).stdout.trim();
const node = (script, env = {}) =>
  run(process.execPath, ["-e", `(async () => { ${script} })().then(console.log)`], env);
const fetching = (url) => `fetch("${url}").then((response) => response.text())`;

test("a Node child with an environment of its own is captured over HTTP and HTTPS, whatever its client", async () => {
  const service = await echoService();
  const secure = await behindTls(service.port);
  const { run: asUser, seen } = watchingNetwork();
  const script = `const undici = require("undici"), axios = require("axios"), { text } = require("stream/consumers");
    const answers = [];
    for (const url of ["${service.url}", "${secure.url}"]) answers.push(
      await (await fetch(url + "/fetch?a=1", { method: "POST", body: "é" })).text(),
      await (await undici.request(url + "/undici", { dispatcher: new undici.Agent() })).body.text(),
      await text(await new Promise((resolve) => require(url.split(":")[0]).get(url + "/get", resolve))),
      (await axios.put(url + "/axios", "b")).data);
    return answers.join();`;
  const output = await asUser(() => node(script, { NODE_EXTRA_CA_CERTS: secure.caFile }));
  const requests = (url) => [`POST ${url}/fetch?a=1 é`, `GET ${url}/undici`, `GET ${url}/get`, `PUT ${url}/axios b`];
  expect(output).toBe([...requests(""), ...requests("")].join());
  expect(seen).toEqual([...requests(service.url), ...requests(secure.url)]);
  expect(service.requests.flatMap(({ rawHeaders }) => rawHeaders).join()).not.toMatch(/proxy|agentprdiff/i);
});

test("exec, fork, a grandchild and a worker are captured, and what the network refuses is not sent", async () => {
  const service = await echoService();
  const secure = await behindTls(service.port);
  const file = join(scratchDir(), "child.cjs");
  writeFileSync(file, `fetch(process.argv[2]).then((r) => r.text()).then(process.send?.bind(process) ?? console.log)`);
  const { run: asUser, seen } = watchingNetwork({ refuses: true });
  const grandchild = JSON.stringify([file, `${secure.url}/grandchild`]);
  const inWorker = `${fetching(`${secure.url}/worker`)}.then((text) => require("worker_threads").parentPort.postMessage(text + Object.keys(process.env)))`;
  const answers = await asUser(() =>
    Promise.all([
      promisify(exec)(`"${process.execPath}" "${file}" ${service.url}/exec`).then(({ stdout }) => stdout.trim()),
      once(fork(file, [`${service.url}/fork`], { execArgv: [] }), "message").then(String),
      node(`return String(require("child_process").execFileSync(process.execPath, ${grandchild}, { env: {} }))`),
      once(new threads.Worker(inWorker, { eval: true, env: {} }), "message").then(String),
    ]),
  );
  expect(answers.map((answer) => answer.split(",")[0])).toEqual(Array(4).fill("refused"));
  expect(seen.map((line) => line.split("/").at(-1)).sort()).toEqual(["exec", "fork", "grandchild", "worker"]);
  expect(service.requests).toEqual([]);
});

test.each([false, true])("traffic that can't be read is noticed, and refused: %s", async (refuses) => {
  const [service, greeter] = [await echoService(), await greetingService()];
  const secure = await behindTls(service.port);
  const sockets = new WebSocketServer({ server: service.server });
  sockets.on("connection", (socket) => socket.on("message", (message) => socket.send(`got ${message}`)));
  const { run: asUser, seen } = watchingNetwork({ refuses });
  const script = `const { once } = require("events"), { text } = require("stream/consumers");
    const attempt = (work) => work().then((result) => result || "failed", () => "failed");
    return [await attempt(async () => {
      const socket = new (require("ws"))("wss://localhost:${secure.port}/live?key=1");
      await once(socket, "open");
      socket.send("hi");
      return String((await once(socket, "message").finally(() => socket.close()))[0]);
    }), await attempt(async () => {
      const socket = require("net").connect(${greeter.port}, "127.0.0.1");
      await Promise.race([once(socket, "readable"), once(socket, "close")]);
      return text(socket.end("there"));
    }), await attempt(async () => {
      const ca = require("fs").readFileSync(${JSON.stringify(secure.caFile)});
      return text((await once(require("https").get("${secure.url}/pinned", { ca }), "response"))[0]);
    })].join();`;
  const output = await asUser(() => node(script, { SSL_CERT_FILE: secure.caFile }));
  expect(output).toBe(refuses ? "failed,failed,failed" : "got hi,hello there,GET /pinned");
  expect(seen).toEqual([
    `connect wss://localhost:${secure.port}/live`,
    `connect tcp://127.0.0.1:${greeter.port}`,
    `connect ${secure.url}`,
  ]);
  if (refuses) expect([sockets.clients.size, greeter.heard, service.requests]).toEqual([0, [], []]);
});

test("HTTP/2 is read and leaves as HTTP/2, and gRPC is piped with its trailers", async () => {
  const server = createHttp2Server((incoming, outgoing) => {
    outgoing.addTrailers({ "grpc-status": "0" });
    incoming.pipe(outgoing);
  });
  const secure = await behindTls(await listen(server), { protocol: "h2" });
  const { run: asUser, seen } = watchingNetwork();
  const script = `const session = require("http2").connect("${secure.url}"), answers = [];
    for (const type of ["json", "grpc"]) {
      const stream = session.request({ ":method": "POST", ":path": "/" + type, "content-type": "application/" + type });
      stream.on("trailers", (trailers) => answers.push(trailers["grpc-status"]));
      answers.push(await require("stream/consumers").text(stream.end(type)));
    }
    session.close();
    return answers.join();`;
  expect(await asUser(() => node(script, { SSL_CERT_FILE: secure.caFile }))).toBe("json,0,grpc");
  expect(seen).toEqual([`POST ${secure.url}/json json`, `connect h2://localhost:${secure.port}/grpc`]);
});

test("a child's own server is its own business, and its NODE_OPTIONS still hold", async () => {
  const { run: asUser, seen } = watchingNetwork({ refuses: true });
  const script = `const server = require("http").createServer((_, response) => response.setHeader("connection", "close").end(process.title)).listen(0).unref();
    return (await fetch("http://localhost:" + server.address().port)).text();`;
  expect([await asUser(() => node(script, { NODE_OPTIONS: "--title=mine" })), seen]).toEqual(["mine", []]);
});

describe("a synchronous child", () => {
  test("that uses no network runs as it does alone, and counts for nothing", () => {
    const { run: asUser, seen } = watchingNetwork({ refuses: true });
    asUser(() => {
      const upper = "process.stdout.write(fs.readFileSync(0, 'utf8').toUpperCase()); process.exitCode = 3";
      const result = spawnSync(process.execPath, ["-e", upper], { input: "é", own: () => {} });
      expect([result.status, result.stdout]).toEqual([3, Buffer.from("É")]);
      expect(execSync("echo hi", { encoding: "utf8" }).trim()).toBe("hi");
      expect(() => execFileSync(join(CHECKOUT, "no-such-program"))).toThrow(
        expect.objectContaining({ code: "ENOENT" }),
      );
    });
    expect(seen).toEqual([]);
  });

  test.each([false, true])("has its requests counted as unreadable, and refused: %s", async (refuses) => {
    // This thread will be blocked, so the service runs on another.
    const count = new Int32Array(new SharedArrayBuffer(4));
    const serve = `const { parentPort, workerData } = require("worker_threads");
      const server = require("http").createServer((_, response) => response.end("sent " + ++workerData[0]));
      server.listen(0, "127.0.0.1", () => parentPort.postMessage(server.address().port));`;
    const service = new threads.Worker(serve, { eval: true, workerData: count });
    const url = `http://127.0.0.1:${await once(service, "message")}/refunds`;
    const { run: asUser, seen } = watchingNetwork({ refuses });
    const output = asUser(() =>
      execFileSync(process.execPath, ["-e", `${fetching(url)}.then(console.log)`], { env: {} }),
    );
    await service.terminate();
    expect(String(output)).toContain(refuses ? "agentprdiff: refused" : "sent 1");
    expect([seen, count[0]]).toEqual([[`connect ${url}`], refuses ? 0 : 1]);
  });
});

const python = programFor("the tests of Python children", "python3");
test.skipIf(!python)(
  "a Python child that goes round the proxy is stopped, and its own sitecustomize runs",
  async () => {
    const service = await echoService();
    const secure = await behindTls(service.port);
    const folder = scratchDir();
    writeFileSync(join(folder, "sitecustomize.py"), "print('mine')");
    const script = `import http.client, socket, urllib.request
own = socket.create_server(("127.0.0.1", 0))
socket.create_connection(own.getsockname())
try: urllib.request.urlopen("${secure.url}/proxied")
except urllib.error.HTTPError as error: print(error.code)
try: http.client.HTTPConnection("localhost", ${service.port}).request("POST", "/direct")
except ConnectionRefusedError: print("stopped")`;
    const { run: asUser, seen } = watchingNetwork({ refuses: true });
    const output = await asUser(() => run(python, ["-c", script], { PATH: process.env.PATH, PYTHONPATH: folder }));
    expect([output.split(/\s+/), service.requests]).toEqual([["mine", "400", "stopped"], []]);
    expect(seen.slice(0, 2)).toEqual([`GET ${secure.url}/proxied`, `connect http://localhost:${service.port}`]);
  },
);

const curl = programFor("the test of curl", "curl");
test.skipIf(!curl)("curl is captured, and the roots that it is given hold no key", async () => {
  const secure = await behindTls((await echoService()).port);
  const { run: asUser, seen } = watchingNetwork();
  const caFile = join(scratchDir(), "with-key.pem");
  writeFileSync(caFile, `-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n${readFileSync(secure.caFile)}`);
  const script = `"${curl}" -sS -d a=1 ${secure.url}/form; echo; /bin/cat "$CURL_CA_BUNDLE"`;
  const output = await asUser(() => run("/bin/sh", ["-c", script], { CURL_CA_BUNDLE: caFile, NO_PROXY: "*" }));
  expect([output.split("\n")[0], seen]).toEqual(["POST /form a=1", [`POST ${secure.url}/form a=1`]]);
  expect(output).toContain(readFileSync(secure.caFile, "utf8"));
  expect(output).not.toContain("PRIVATE KEY");
});
