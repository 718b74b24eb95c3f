import { formatAt } from "./providers/table.js";

/** Makes a response that knows its URL, as one from fetch does. */
export function responseFrom(
  url: string,
  body: Uint8Array | ReadableStream | string,
  init: ResponseInit,
  redirected = false,
): Response {
  const hasBody = init.status !== 204 && init.status !== 205 && init.status !== 304;
  return Object.defineProperties(new Response(hasBody ? body : null, init), {
    url: { value: url },
    redirected: { value: redirected },
  });
}

/** Formats an error so that every provider's SDK finds its message. */
export function errorJson(status: number, reason: string): string {
  const message = `agentprdiff: ${reason}`;
  return JSON.stringify({ type: "error", message, error: { type: "invalid_request_error", code: status, message } });
}

/** We answer with a 400, whose message every SDK shows. If we threw, some SDKs would retry for minutes. */
export function refusal(url: string, reason: string): Response {
  // Ollama's clients show an error only if it is text.
  const isOllama = URL.canParse(url) && formatAt(new URL(url)) === "ollama";
  const body = isOllama ? JSON.stringify({ error: `agentprdiff: ${reason}` }) : errorJson(400, reason);
  return responseFrom(url, body, { status: 400, headers: { "content-type": "application/json" } });
}
