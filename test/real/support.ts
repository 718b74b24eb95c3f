import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratchDir, scrubbedEnv } from "../support/project.js";
import { serve } from "../support/scripted-model.js";

/** A path in the cache that scripts/test-real.mjs has filled. */
export const installed = (path: string): string => join(process.env.AGENTPRDIFF_REAL_CACHE, path);

/** A service that has shipped every order. `requests` holds a line for each request that it got. */
export async function startShop() {
  const requests: string[] = [];
  const { url } = await serve(async (request, response) => {
    requests.push(`${request.method} ${request.url} ${Buffer.concat(await request.toArray())}`.trim());
    response.writeHead(200, { "content-type": "application/json" }).end('{"status":"shipped"}');
  });
  return { url, requests };
}

/**
 * SmolLM2 on llama.cpp, behind a relay that gives each request the next seed. Equal requests so get different samples,
 * as from any model, and a run that sends one request at a time can still be repeated.
 */
export async function startRealModel(firstSeed: number) {
  const server = spawn(
    installed("llama/bin/llama-server"),
    [
      ...["--model", installed("model/model.gguf"), "--alias", "smollm2", "--ctx-size", "2048", "--cache-ram", "256"],
      ...["--host", "127.0.0.1", "--port", "0", "--offline", "--no-ui", "--no-slots"],
      ...["--device", "none", "--threads", "1", "--parallel", "1", "--poll", "0"],
    ],
    { env: scrubbedEnv(scratchDir(), { MKL_NUM_THREADS: "1" }), stdio: ["ignore", "ignore", "pipe"] },
  );
  onTestFinished(() => void server.kill("SIGKILL"));
  let log = "";
  const listening = new Promise<string>((resolve) => {
    server.stderr.on("data", function read(text) {
      log += text;
      const [, url] = /server is listening on (\S+)\s/.exec(log) ?? [];
      if (!url) return;
      server.stderr.off("data", read).resume();
      resolve(url);
    });
  });
  const url = await Promise.race([listening, once(server, "close").then(() => undefined)]);
  if (!url) throw new Error(`llama-server ended before it listened:\n${log}`);

  const requests: object[] = [];
  const relay = await serve(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const seed = firstSeed + requests.push(body);
    const answer = await fetch(url + request.url, { method: "POST", body: JSON.stringify({ ...body, seed }) });
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") });
    for await (const chunk of answer.body) response.write(chunk);
    response.end();
  });
  return { url: `${relay.url}/v1`, requests };
}
