import { once } from "node:events";
import http, { request as namedRequest } from "node:http";
import http2 from "node:http2";
import { brotliCompressSync, gzipSync } from "node:zlib";
import axios from "axios";
import fc from "fast-check";
import * as undici from "undici";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { withoutCapture } from "../../../src/capture/current-trial.js";
import { earlyFetch } from "./before-hooks.js";
import { service, spyNetwork } from "./networks.js";

const viaFetch = (get, more) => async (url, init) => {
  const response = await get()(url, { ...init, ...more });
  return { status: response.status, body: response.body ?? [] };
};
const viaHttp =
  (send, more) =>
  (url, { body, ...options }) =>
    new Promise((resolve, reject) => {
      const request = send(url, { ...options, ...more }, (response) =>
        resolve({ status: response.statusCode, body: response }),
      );
      request.on("error", reject).end(body);
    });

/** Each client resolves to a status and the chunks of a body. */
const CLIENTS = {
  fetch: viaFetch(() => fetch),
  "a fetch taken before the hook": viaFetch(() => earlyFetch),
  "undici's fetch with its own agent": viaFetch(() => undici.fetch, { dispatcher: new undici.Agent() }),
  "undici's request": (url, init) =>
    undici.request(url, init).then(({ statusCode, body }) => ({ status: statusCode, body })),
  "node:http by a named import": viaHttp(namedRequest),
  "node:http with a keep-alive agent": viaHttp(http.request, {
    agent: new http.Agent({ keepAlive: true, maxSockets: 1 }),
  }),
  axios: async (url, { body, ...init }) => {
    const response = await axios({
      url,
      data: body,
      ...init,
      proxy: false,
      responseType: "stream",
      validateStatus: null,
    });
    return { status: response.status, body: response.data };
  },
  "node:http2": async (address, { method = "GET", body, signal }) => {
    const { origin, pathname, search } = new URL(address);
    const session = http2.connect(origin).on("error", () => {});
    onTestFinished(() => session.destroy());
    const stream = session.request({ ":method": method, ":path": pathname + search }, { signal });
    if (method !== "GET") stream.end(body);
    return { status: (await once(stream, "response"))[0][":status"], body: stream };
  },
};

async function bytesOf({ body }) {
  const chunks = [];
  for await (const chunk of body) chunks.push(chunk);
  return Buffer.concat(chunks);
}

describe.each(Object.entries(CLIENTS))("%s", (name, send) => {
  const start = (respond) => service(respond, name === "node:http2" ? http2.createServer : http.createServer);

  test("reaches the network once, and any bytes pass both ways as they are", async () => {
    const server = await start((_, response) => response.writeHead(201).end(server.seen.at(-1).body));
    const passes = async (bytes) => {
      const [network, body] = [spyNetwork(), Buffer.from(bytes)];
      const url = `${server.url}/a%20b?q=1`;
      const response = await network.run(() => send(url, { method: "PUT", body }));
      expect([response.status, await bytesOf(response)]).toEqual([201, body]);
      expect(network.requests).toEqual([{ method: "PUT", url, body }]);
      expect(network.connections).toEqual([]);
      expect(server.seen.splice(0)).toMatchObject([{ method: "PUT", path: "/a%20b?q=1", body }]);
    };
    const examples = [[new Uint8Array(0)], [new Uint8Array(70_000).fill(255)]];
    await fc.assert(fc.asyncProperty(fc.uint8Array(), passes), { seed: 1, numRuns: 6, examples });
  });

  test("opens no connection for a request that the network answers", async () => {
    const server = await start();
    const headers = { "content-length": "1", "content-encoding": "gzip" };
    const network = spyNetwork({ answer: () => new Response("recorded", { headers }) });
    expect(`${await bytesOf(await network.run(() => send(server.url, {})))}`).toBe("recorded");
    await bytesOf(await send(server.url, {}));
    expect([server.sockets.length, server.seen.length, network.connections]).toEqual([1, 1, []]);
  });

  test.each([
    ["gzip", gzipSync],
    ["br", brotliCompressSync],
  ])("gives the network a %s body decoded", async (encoding, pack) => {
    const server = await start((_, response) =>
      response.writeHead(200, { "content-encoding": encoding }).end(pack("plain")),
    );
    let text = "";
    const answer = async (request, upstream) => {
      const response = await upstream(request);
      text = await response.clone().text();
      return response;
    };
    const response = await spyNetwork({ answer }).run(() => send(server.url, {}));
    expect([`${await bytesOf(response)}`, text]).toEqual(["plain", "plain"]);
  });

  test("sends upstream the path and body that the network changed", async () => {
    const server = await start();
    const answer = (request, upstream) => {
      request.headers.delete("content-length");
      return upstream({ ...request, url: `${server.url}/new`, body: "a longer body" });
    };
    await bytesOf(await spyNetwork({ answer }).run(() => send(`${server.url}/old`, { method: "POST", body: "x" })));
    expect(server.seen.map(({ path, body }) => `${path} ${body}`)).toEqual(["/new a longer body"]);
  });

  test("streams a response, and hangs up when its caller does", async () => {
    const closed = vi.fn();
    const server = await start((_, response) => response.on("close", closed).write("first"));
    const abort = new AbortController();
    const { body } = await spyNetwork().run(() => send(server.url, { signal: abort.signal }));
    body.on?.("error", () => {});
    expect(`${Buffer.from((await body[Symbol.asyncIterator]().next()).value)}`).toBe("first");
    abort.abort();
    await vi.waitFor(() => expect(closed).toHaveBeenCalled());
  });

  test("fails with the cause when the service is down, or breaks off its answer", async () => {
    const server = await start((request, response) =>
      response.write("half", () => setTimeout(() => (request.stream ?? request.socket).destroy(new Error("lost")), 20)),
    );
    await expect(spyNetwork().run(async () => bytesOf(await send(server.url, {})))).rejects.toThrow();
    const down = await start();
    await new Promise((closed) => down.server.close(closed));
    const error = await spyNetwork().run(() => send(down.url, {}).catch((thrown) => thrown));
    expect(error.cause?.code ?? error.code).toBe("ECONNREFUSED");
  });

  test("gives each of many callers its own request, and none to our own work", async () => {
    const server = await start();
    const networks = [spyNetwork(), spyNetwork(), spyNetwork()];
    const twice = async (at) => {
      for (const step of "ab") await bytesOf(await send(`${server.url}/${at}${step}`, {}));
      await withoutCapture(async () => bytesOf(await send(`${server.url}/own`, {})));
    };
    await bytesOf(await send(server.url, {}));
    await Promise.all(networks.map((network, at) => network.run(() => twice(at))));
    for (const [at, network] of networks.entries()) {
      expect(network.lines()).toEqual([`GET ${server.url}/${at}a`, `GET ${server.url}/${at}b`]);
      expect(network.connections).toEqual([]);
    }
  });
});
