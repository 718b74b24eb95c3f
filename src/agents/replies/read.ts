// Reads a response or a stream that an agent returned, to its end.
import { HarnessError } from "../../platform/errors.js";
import { decodeText, truncateUnscrubbed } from "../../platform/text.js";
import { decodeReply } from "./body.js";
import { replyOf } from "./events.js";
import { isUnread, unreadFields } from "./is-unread.js";

const MAX_REPLY_BYTES = 64 * 1024 * 1024;
const MAX_CHUNKS = 1_000_000;

/** The agent answered, but not as it should. */
export class HttpError extends Error {}

type Chunks = AsyncIterable<unknown> | Iterable<unknown>;

export async function readReply(reply: object, signal: AbortSignal): Promise<unknown> {
  if (!isUnread(reply)) {
    const read = unreadFields(reply).map(async ([key, one]) => [key, await readReply(one, signal)]);
    return { ...reply, ...Object.fromEntries(await Promise.all(read)) };
  }
  if ("bodyUsed" in reply) return readResponse(reply as Response, signal);
  // The AI SDK's `textStream` would hide its errors.
  const stream = "fullStream" in reply ? reply.fullStream : "textStream" in reply ? reply.textStream : reply;
  let returned: unknown;
  // A loop drops what a generator returns, which may be the answer that follows its reports of progress.
  async function* whole(): AsyncGenerator<unknown> {
    returned = yield* stream as AsyncIterable<unknown>;
  }
  const isGenerator = /Generator\]$/.test(Object.prototype.toString.call(stream));
  const chunks = await chunksOf(isGenerator ? whole() : (stream as Chunks), "the agent", signal);
  // This is a streamed run of OpenAI Agents, whose events are its steps.
  if ("completed" in reply && "finalOutput" in reply)
    return Promise.resolve(reply.completed).then(() => reply.finalOutput);
  const streamed = chunks.every(isTextOrBytes) ? decodeReply(joined(chunks)) : replyOf(chunks);
  if (returned === undefined || returned === streamed) return streamed;
  return streamed === "" ? returned : { streamed, returned };
}

async function readResponse(response: Response, signal: AbortSignal): Promise<unknown> {
  if (response.bodyUsed)
    throw new HarnessError("the agent returned a response that was read already. Return its text.");
  const text = await textOf(response, "the agent", signal);
  if (response.ok) return decodeReply(text, response.headers);
  throw new HttpError(describeFailure("the agent", response.status, text));
}

export function describeFailure(who: string, status: number, text: string): string {
  return `${who} answered ${status}${text.trim() && `: ${truncateUnscrubbed(text.trim(), 300)}`}`;
}

export async function textOf({ body }: Response, who: string, signal: AbortSignal): Promise<string> {
  return joined((await chunksOf(body ?? [], who, signal)) as (string | Uint8Array)[]);
}

function isTextOrBytes(chunk: unknown): chunk is string | Uint8Array {
  return typeof chunk === "string" || ArrayBuffer.isView(chunk);
}

/** A character may be split between two chunks, be they bytes or text. */
function joined(chunks: readonly (string | Uint8Array)[]): string {
  if (chunks.every((chunk) => typeof chunk === "string")) return chunks.join("");
  return decodeText(Buffer.concat(chunks.map((chunk) => Buffer.from(chunk))));
}

async function chunksOf(stream: Chunks, who: string, signal: AbortSignal): Promise<unknown[]> {
  const chunks: unknown[] = [];
  let size = 0;
  for await (const chunk of stream) {
    signal.throwIfAborted();
    size += isTextOrBytes(chunk) ? chunk.length : 0;
    if (size > MAX_REPLY_BYTES) throw new HttpError(`${who} answered with over 64 MiB`);
    if (chunks.push(chunk) > MAX_CHUNKS) throw new HttpError(`${who} answered with over a million chunks`);
  }
  return chunks;
}
