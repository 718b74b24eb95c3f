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
  return responseFrom(url, errorJson(400, reason), { status: 400, headers: { "content-type": "application/json" } });
}
