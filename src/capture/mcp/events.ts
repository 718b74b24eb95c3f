import type { EventSourceMessage } from "eventsource-parser";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { withinSizeLimit } from "../providers/wire/body.js";

export const EVENT_STREAM = "text/event-stream";

export function isEventStream(response: Response): boolean {
  return response.ok && (response.headers.get("content-type") ?? "").includes(EVENT_STREAM);
}

export async function* eventsOf(
  body: ReadableStream<Uint8Array> | null,
  onRetry?: (milliseconds: number) => void,
): AsyncGenerator<EventSourceMessage> {
  if (!body) return;
  const text = ReadableStream.from(withinSizeLimit(body)).pipeThrough(new TextDecoderStream());
  yield* text.pipeThrough(new EventSourceParserStream({ onRetry }));
}

/** An event stream that we write and the client reads. What is written after its end is dropped. */
export class EventWriter {
  readonly body: ReadableStream<Uint8Array>;
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor(onCancel: () => void) {
    this.body = new ReadableStream({
      start: (controller) => void (this.#controller = controller),
      cancel: () => {
        this.#controller = undefined;
        onCancel();
      },
    });
  }

  write(event: string, data: string): void {
    this.#controller?.enqueue(Buffer.from(`event: ${event}\ndata: ${data}\n\n`));
  }

  end(error?: unknown): void {
    if (error === undefined) this.#controller?.close();
    else this.#controller?.error(error);
    this.#controller = undefined;
  }
}
