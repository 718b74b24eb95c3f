import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:http2";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { request as undiciRequest } from "undici";
import { expect, test } from "vitest";
import { startService } from "../../support/service.js";
import { runTrial } from "../trials.js";

/** It ends just past the limit, so that a broken limit fails the test and does not fill the memory. */
const upload = () => Readable.from(Array(130).fill(Buffer.alloc(2 ** 20)));

test.each([
  ["node:http", (url) => pipeline(upload(), request(url, { method: "POST" }))],
  [
    "node:http2",
    (url) => {
      const session = connect(url);
      return once(upload().pipe(session.request({ ":method": "POST" })), "response").finally(() => session.destroy());
    },
  ],
  ["fetch", (url) => fetch(url, { method: "POST", body: upload(), duplex: "half" })],
  ["undici", (url) => undiciRequest(url, { method: "POST", body: upload() })],
])(
  "a body past the limit on %s is not sent, and ends the trial though the agent catches the error",
  async (_, send) => {
    const service = await startService();
    const { error } = await runTrial(() => send(service.url).catch(() => "caught"));
    expect([error, service.seen()]).toEqual([expect.stringMatching(/^HarnessError: .*limit of 128 MiB/), []]);
  },
);
