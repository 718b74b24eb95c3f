import { SECRET_REPLACEMENT } from "../../redact/secrets.js";
import { responseFrom } from "../responses.js";
import type { RecordedRequest } from "./recorded-request.js";
import { type EditValue, editValues, withoutCookieValue } from "./response-text.js";

/** Makes the response that was recorded. `placeholder` gives what stands for a credential that was removed. */
export async function playResponse(
  recorded: RecordedRequest,
  { url, signal }: { url: string; signal: AbortSignal | undefined },
  placeholder: (name: string) => string,
): Promise<Response> {
  const { status, error, text = "", base64, open, redirected_to } = recorded;
  if (status === 0) {
    if (error?.startsWith("TimeoutError")) throw new DOMException(error.replace(/^\w+: /, ""), "TimeoutError");
    if (error !== undefined) throw networkError(error);
    // The caller gave this request up when it was recorded, so we wait for it to do so again.
    await new Promise((resolve) => signal?.addEventListener("abort", resolve));
    throw signal?.reason;
  }
  const fill: EditValue = (value, key) =>
    // XML may have an element of that name.
    value.includes("</secret>") ? value : value.replaceAll(SECRET_REPLACEMENT, () => placeholder(key));
  const headers = (recorded.headers ?? []).map(([name, value]): [string, string] => {
    const filled = name === "set-cookie" ? withoutCookieValue(value, fill) : fill(value, name);
    // A mask's replacement may hold characters that a header can't.
    return [name, filled.replace(/[^\t -~\x80-\xff]/g, "?")];
  });
  const filled = text.includes(SECRET_REPLACEMENT) ? editValues(text, fill) : text;
  const bytes = base64 === undefined ? Buffer.from(filled) : Buffer.from(base64, "base64");
  const isPlain = !open && error === undefined && !recorded.chunks;
  const body = isPlain ? bytes : streamOf(bytes, filled === text ? recorded : { ...recorded, chunks: [] }, signal);
  return responseFrom(redirected_to ?? url, body, { status, headers }, redirected_to !== undefined);
}

/** The error is that of fetch, with the reason in its cause. */
function networkError(recorded: string): Error {
  const [, message = recorded, reason = ""] = /^\w+: (.*?)(?: \((.*)\))?$/s.exec(recorded) ?? [];
  const cause = Object.assign(new Error(reason), { code: /\bE[A-Z_]{4,}\b/.exec(recorded)?.[0] });
  return new TypeError(message, { cause });
}

export function streamOf(
  bytes: Buffer,
  { chunks = [], open, error }: Pick<RecordedRequest, "chunks" | "open" | "error">,
  signal?: AbortSignal,
): ReadableStream {
  let [index, offset] = [0, 0];
  return new ReadableStream(
    {
      start: (controller) => signal?.addEventListener("abort", () => controller.error(signal.reason), { once: true }),
      pull(controller) {
        if (offset < bytes.length)
          controller.enqueue(bytes.subarray(offset, (offset += chunks[index++] ?? bytes.length)));
        else if (error !== undefined) controller.error(networkError(error));
        else if (!open) controller.close();
      },
    },
    { highWaterMark: 0 },
  );
}
