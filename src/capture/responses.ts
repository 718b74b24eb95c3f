/** A response as fetch gives it, which knows its URL. */
export function responseFrom(url: string, body: Uint8Array | ReadableStream | string, init: ResponseInit): Response {
  const hasBody = init.status !== 204 && init.status !== 205 && init.status !== 304;
  return Object.defineProperty(new Response(hasBody ? body : null, init), "url", { value: url });
}

/** An error in a form from which every provider's SDK takes the message. */
export function errorJson(status: number, reason: string): string {
  const message = `agentprdiff: ${reason}`;
  return JSON.stringify({ type: "error", message, error: { type: "invalid_request_error", code: status, message } });
}

/** Every SDK shows a 400's message and tries no more, where a throw would have some retry for minutes. */
export function refusal(url: string, reason: string): Response {
  return responseFrom(url, errorJson(400, reason), { status: 400, headers: { "content-type": "application/json" } });
}
