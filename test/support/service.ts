import { serve } from "./scripted-model.js";

/** A JSON service on loopback. `respond` gets `{ method, path, headers, body }`, and returns `{ status, headers, body }`. */
export async function startService(respond = () => ({})) {
  const requests = [];
  const { url } = await serve(async (incoming, response) => {
    const text = Buffer.concat(await incoming.toArray()).toString();
    const body = /^[[{]/.test(text) ? JSON.parse(text) : text;
    const request = { method: incoming.method, path: incoming.url, headers: incoming.headers, body };
    requests.push(request);
    const { status = 200, headers, body: answer = {} } = (await respond(request)) ?? {};
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof answer === "string" || Buffer.isBuffer(answer) ? answer : JSON.stringify(answer));
  });
  /** Returns the requests since the last call, as `METHOD path`. */
  const seen = () => requests.splice(0).map(({ method, path }) => `${method} ${path}`);
  return { url, requests, seen };
}
