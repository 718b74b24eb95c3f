import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { ProxyAgent, request as undiciRequest } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { openProxy } from "../../../src/capture/proxy/open.js";
import { userProxyFor } from "../../../src/capture/proxy/user-proxy.js";
import { runProcess } from "../../../src/platform/process/run.js";
import { programFor } from "../../support/programs.js";
import { behindTls, echoService, listen, watchingNetwork } from "./support.js";

/** `get` goes through a tunnel, and `plain` sends a whole URL, as the clients of a child do. */
function proxyFor(env = {}, passThrough = []) {
  const { network, seen } = watchingNetwork();
  const faults = [];
  const proxy = openProxy({ ...network, passThrough }, { env, fail: (error) => faults.push(error.message) });
  onTestFinished(proxy.close);
  const url = new URL(proxy.variables.HTTPS_PROXY);
  const token = `Basic ${btoa(`${url.username}:${url.password}`)}`;
  const requestTls = { ca: readFileSync(proxy.variables.NODE_EXTRA_CA_CERTS) };
  const get = async (address, login = token) => {
    const dispatcher = new ProxyAgent({ uri: url.origin, token: login, requestTls });
    const { statusCode, body } = await undiciRequest(address, { dispatcher });
    return `${statusCode} ${await body.text()}`;
  };
  const plain = async (path, more = {}) => {
    const headers = { "proxy-authorization": token, host: new URL(path).host, ...more };
    return (await once(request(url.origin, { path, headers, agent: false }).end(), "response"))[0];
  };
  return { ...proxy, url, token, seen, faults, get, plain };
}

test("only a token that is in force opens the proxy", async () => {
  const service = await echoService();
  const proxy = proxyFor();
  expect([proxy.url.hostname, await proxy.get(service.url)]).toEqual(["127.0.0.1", "200 GET /"]);
  await expect(proxy.get(service.url, `Basic ${btoa("agentprdiff:wrong")}`)).rejects.toThrow("407");
  expect((await proxy.plain(service.url, { "proxy-authorization": "" })).statusCode).toBe(407);
  proxy.close();
  expect((await proxy.plain(service.url)).statusCode).toBe(407);
  expect(service.requests).toHaveLength(1);
});

test("an upstream's certificate must be for its host, and from a root that the child trusts", async () => {
  const service = await echoService();
  const [right, wrong] = [await behindTls(service.port), await behindTls(service.port, { name: "other.test" })];
  const trusting = proxyFor({ REQUESTS_CA_BUNDLE: right.caFile });
  expect(await proxyFor().get(right.url)).toMatch(/^502 .*unable to verify/);
  expect(await trusting.get(`https://localhost:${wrong.port}`)).toMatch(/^502 .*does not match/);
  expect(service.requests).toEqual([]);
  expect(await trusting.get(right.url)).toBe("200 GET /");
});

const curl = programFor("the test of a pinned root", "curl");
test.skipIf(!curl)("a child that refuses our certificate ends the trial with the ways on", async () => {
  const secure = await behindTls((await echoService()).port);
  const proxy = proxyFor();
  await runProcess([curl, "--cacert", secure.caFile, secure.url], { env: proxy.variables });
  await vi.waitFor(() => expect(proxy.faults).toEqual([expect.stringMatching(/localhost:\d+.*passThrough/)]));

  const listed = proxyFor({}, ["tls://localhost"]);
  const { stdout } = await runProcess([curl, "--cacert", secure.caFile, secure.url], { env: listed.variables });
  expect([stdout, listed.seen]).toEqual(["GET /", [`connect tls://localhost:${secure.port}`]]);
});

test("requests leave through the user's own proxy, with its login", async () => {
  const service = await echoService();
  const secure = await behindTls(service.port, { name: "api.test" });
  const asked = [];
  const note = ({ url, headers }) => asked.push(`${url} ${atob(headers["proxy-authorization"].slice(6))}`);
  const theirs = createServer((incoming, outgoing) => outgoing.end(`proxied ${note(incoming)}`));
  theirs.on("connect", (incoming, socket) => {
    note(incoming);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(secure.port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  const address = `me:p%40ss@127.0.0.1:${await listen(theirs)}`;
  const proxy = proxyFor({ HTTPS_PROXY: `http://${address}`, http_proxy: address, SSL_CERT_FILE: secure.caFile });
  const answers = [
    await proxy.get("http://api.test/a"),
    await proxy.get("https://api.test/b"),
    await proxy.get(service.url),
  ];
  expect(answers).toEqual(["200 proxied 1", "200 GET /b", "200 GET /"]);
  expect(asked).toEqual(["http://api.test/a me:p@ss", "api.test:443 me:p@ss"]);
});

test.each([
  ["*", "https://a.test", true],
  ["b.test, .a.test", "https://x.a.test", true],
  ["A.test", "https://a.test", true],
  ["a.test", "https://data.test", false],
  ["a.test:443", "https://a.test", true],
  ["a.test:8443", "https://a.test", false],
  ["192.0.2.0/24", "https://192.0.2.7", true],
  ["192.0.2.0/30", "https://192.0.2.7", false],
  ["2001:db8::1", "https://[2001:db8::1]", true],
  ["", "https://a.test.", false],
])("NO_PROXY=%s exempts %s: %s", (NO_PROXY, url, isExempt) => {
  expect(userProxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", NO_PROXY })?.host).toBe(
    isExempt ? undefined : "proxy.test:3128",
  );
});

test("a host that NO_PROXY lists is exempt whatever else it holds, and a SOCKS proxy is refused by name", () => {
  const junk = fc
    .array(fc.constantFrom(",", " ", "/", ":", "[", "]", ".", "192.0.2.1", "::1", "99", "x"))
    .map((parts) => parts.join(""));
  const property = fc.property(junk, fc.constantFrom("a.test", "192.0.2.9"), (list, host) => {
    expect(userProxyFor(new URL(`http://${host}`), { ALL_PROXY: "p", no_proxy: `${list},${host}` })).toBeUndefined();
    expect(userProxyFor(new URL("http://b.test"), { ALL_PROXY: "p", no_proxy: list })).toBeDefined();
  });
  fc.assert(property, { seed: 1 });
  expect(() => userProxyFor(new URL("https://a.test"), { ALL_PROXY: "socks5://p" })).toThrow("ALL_PROXY must name");
});

test("the child gets redirects and cookies as they were sent, and a compressed body decoded", async () => {
  const headers = { location: "/next", "set-cookie": ["a=1", "b=2"], "content-encoding": "gzip" };
  const server = createServer((incoming, outgoing) =>
    outgoing.writeHead(302, headers).end(gzipSync(incoming.headers["accept-encoding"])),
  );
  const response = await proxyFor().plain(`http://127.0.0.1:${await listen(server)}`, {
    "accept-encoding": "zstd, gzip",
  });
  expect([response.statusCode, await text(response)]).toEqual([302, "gzip"]);
  expect(response.headers).toMatchObject({ location: "/next", "set-cookie": ["a=1", "b=2"] });
  expect(response.headers["content-encoding"]).toBeUndefined();
});

test("an offer of HTTP/2 is declined, and the request is still read", async () => {
  const [service, proxy] = [await echoService(), proxyFor()];
  const response = await proxy.plain(`${service.url}/a`, { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c" });
  expect([await text(response), proxy.seen]).toEqual(["GET /a", [`GET ${service.url}/a`]]);
});

test("whatever a tunnel begins with, the server gets nothing that the network was not asked about", async () => {
  const [service, proxy] = [await echoService(), proxyFor()];
  let connections = 0;
  service.server.on("connection", (socket) => socket.once("data", () => connections++));
  const pieces = fc.constantFrom("GET ", "/", " HTTP/1.1", "\r\n", "\x16\x03", "\0", "PRI * HTTP/2.0", "CONNECT ");
  for (const parts of fc.sample(fc.array(pieces, { minLength: 1 }), { seed: 1, numRuns: 30 })) {
    const start = `CONNECT 127.0.0.1:${service.port} HTTP/1.1\r\nproxy-authorization: ${proxy.token}\r\n\r\n`;
    const socket = connect(Number(proxy.url.port), "127.0.0.1").on("error", () => {});
    await once(socket.end(start + parts.join("")), "data");
  }
  await vi.waitFor(() => expect(connections).toBeGreaterThan(0));
  expect(connections).toBeLessThanOrEqual(proxy.seen.length);
  expect(await proxy.get(service.url)).toBe("200 GET /");
});
