import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect } from "node:net";
import axios from "axios";
import * as undici from "undici";
import { expect, test, vi } from "vitest";
import { currentNetwork } from "../../../src/capture/current-trial.js";
import { certificate, listen, service, spyNetwork } from "./networks.js";

const textOf = async (request) => `${Buffer.concat(await (await once(request, "response"))[0].toArray())}`;

test("fetch gives the exact bytes of a form, a stream and a Request, and leaves data addresses alone", async () => {
  const server = await service();
  const network = spyNetwork();
  const form = new FormData();
  form.set("file", new Blob([Uint8Array.of(0, 255)]), "a.bin");
  await network.run(async () => {
    await fetch(server.url, { method: "POST", body: form });
    await fetch(server.url, { method: "POST", body: new Blob(["streamed"]).stream(), duplex: "half" });
    await fetch(new Request(server.url, { method: "DELETE", body: "whole" }));
    await undici.request(server.url, { method: "POST", body: form, query: { a: 1 } });
    expect(await (await fetch("data:,here")).text()).toBe("here");
  });
  expect(network.requests.map(({ body }) => body)).toEqual(server.seen.map(({ body }) => body));
  expect(server.seen.slice(1, 3).map(({ body }) => `${body}`)).toEqual(["streamed", "whole"]);
  expect([server.seen[3].path, network.requests[3].url]).toEqual(["/?a=1", `${server.url}/?a=1`]);
  for (const { body, headers } of [server.seen[0], server.seen[3]])
    expect((await new Response(body, { headers }).formData()).get("file").size).toBe(2);
});

test.each([301, 302, 303, 307, 308])("a redirect by %i acts as it does with no hook, hop by hop", async (status) => {
  const target = await service();
  const first = await service((_, response) => response.writeHead(status, { location: `${target.url}/b` }).end());
  const init = { method: "POST", body: "x", headers: { authorization: "secret", "content-type": "text/x" } };
  const outcomes = async () => {
    const { url, redirected } = await fetch(first.url, init);
    const manual = await fetch(first.url, { ...init, redirect: "manual" });
    const error = await fetch(first.url, { ...init, redirect: "error" }).catch(({ cause }) => cause.message);
    return [url, redirected, manual.status, error, target.seen.splice(0)];
  };
  const network = spyNetwork();
  expect(await network.run(outcomes)).toEqual(await outcomes());
  expect(network.lines().slice(0, 2)).toEqual([
    `POST ${first.url}/`,
    `${status > 303 ? "POST" : "GET"} ${target.url}/b`,
  ]);
});

test("the client's own TLS options apply upstream", async () => {
  const { key, cert } = certificate();
  const options = { key, cert, ca: cert, requestCert: true, rejectUnauthorized: false };
  const respond = ({ socket }, response) => response.end(`known: ${socket.authorized}`);
  const { url } = await service(respond, (handle) => https.createServer(options, handle), "https");
  const network = spyNetwork();
  await network.run(async () => {
    await expect(textOf(https.get(url))).rejects.toThrow(/self.signed/);
    expect(await textOf(https.get(url, { rejectUnauthorized: false }))).toBe("known: false");
    expect(await textOf(https.get(url, { ca: cert, cert, key }))).toBe("known: true");
    expect((await axios(url, { proxy: false, httpsAgent: new https.Agent({ ca: cert }) })).data).toBe("known: false");
    const dispatcher = new undici.Agent({ connect: { ca: cert, cert, key } });
    expect(await (await fetch(url, { dispatcher })).text()).toBe("known: true");
  });
  expect([network.lines(), network.connections]).toEqual([Array(5).fill(`GET ${url}/`), []]);
});

test("the client's own proxy is used upstream, and the network sees the address behind it", async () => {
  const { key, cert } = certificate();
  const target = await service(undefined, (handle) => https.createServer({ key, cert }, handle), "https");
  const tunnels = vi.fn((_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(target.port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  const proxy = await listen(
    http.createServer(({ url }, response) => response.end(`for ${url}`)).on("connect", tunnels),
  );
  const plain = await service();
  const network = spyNetwork();
  await network.run(async () => {
    const settings = { proxy: { protocol: "http", host: "127.0.0.1", port: proxy.port } };
    expect((await axios(`${plain.url}/a`, settings)).data).toBe(`for ${plain.url}/a`);
    expect((await axios(target.url, { ...settings, httpsAgent: new https.Agent({ ca: cert }) })).data).toBe("ok");
    const dispatcher = new undici.ProxyAgent({ uri: proxy.url, requestTls: { ca: cert } });
    expect(await (await undici.fetch(target.url, { dispatcher })).text()).toBe("ok");
  });
  expect(tunnels).toHaveBeenCalledTimes(2);
  expect(network.lines()).toEqual([`GET ${plain.url}/a`, `GET ${target.url}/`, `GET ${target.url}/`]);
  expect(network.connections).toEqual([]);
});

test("node:http keeps its ways: a connection of its own, waiting to continue, cookies, timeouts and context", async () => {
  const server = await service(({ url, rawHeaders }, response) => {
    if (url !== "/slow") response.setHeader("set-cookie", ["a=1", "b=2"]).end(rawHeaders.join());
  });
  const network = spyNetwork();
  await network.run(async () => {
    const createConnection = vi.fn(() => connect(server.port, "127.0.0.1"));
    expect(await textOf(http.get(server.url, { createConnection, headers: { SOAPAction: "a" } }))).toContain(
      "SOAPAction,a",
    );
    expect(createConnection).toHaveBeenCalledOnce();

    const waiting = http.request(server.url, { method: "POST", headers: { expect: "100-continue" } });
    waiting.on("continue", () => waiting.end("late"));
    const [cookies, networkAtEnd] = await new Promise((resolve) =>
      waiting.on("response", (response) =>
        response.resume().on("end", () => resolve([response.headers["set-cookie"], currentNetwork()])),
      ),
    );
    expect([cookies, `${server.seen[1].body}`]).toEqual([["a=1", "b=2"], "late"]);
    expect(networkAtEnd).toBe(currentNetwork());

    await expect(axios(`${server.url}/slow`, { proxy: false, timeout: 30 })).rejects.toThrow(/timeout of 30ms/);
    const idle = http.get(`${server.url}/slow`, { timeout: 30 }).on("error", () => {});
    await once(idle, "timeout");
    idle.destroy();
  });
  expect([network.requests.length, network.connections]).toEqual([4, []]);
});

test("an answered request looks up no name", async () => {
  const server = await service();
  const lookup = vi.fn((_host, _options, done) => done(new Error("looked up")));
  const url = `http://localhost:${server.port}`;
  await spyNetwork({ answer: () => new Response("recorded") }).run(async () => {
    expect(await textOf(http.get(url, { lookup }))).toBe("recorded");
    expect(
      await (await new undici.Pool(url, { connect: { lookup } }).request({ path: "/", method: "GET" })).body.text(),
    ).toBe("recorded");
  });
  expect(lookup).not.toHaveBeenCalled();
});
