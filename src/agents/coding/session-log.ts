import { closeSync, constants, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import type { JsonObject } from "../../platform/json.js";
import { eventSplitter } from "./streams/events.js";

type Tail = { offset: number; decoder: InstanceType<typeof TextDecoder>; feed(chunk: string): void };

const CHUNK_BYTES = 256 * 1024;

/** The agent can put anything in a log's place, such as a link, or a pipe that would block us. */
const OPEN_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

/**
 * Follows the session logs that an agent writes. The returned function reads what was added since its last call.
 * `readerFor` is called once for each file. Files that exist already are the user's own, and are ignored.
 */
export function followLogs(
  folder: string,
  pattern: RegExp,
  readerFor: () => (event: JsonObject) => void,
  onDamage: () => void,
): () => void {
  const list = (): string[] => filesUnder(folder).filter((path) => pattern.test(path.replaceAll("\\", "/")));
  const older = new Set(list());
  const tails = new Map<string, Tail>();
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  return () => {
    for (const path of list().filter((file) => !older.has(file))) {
      const tail = tails.get(path) ?? {
        offset: 0,
        decoder: new TextDecoder(),
        feed: eventSplitter(readerFor(), onDamage),
      };
      tails.set(path, tail);
      readNewBytes(path, tail, buffer);
    }
  };
}

function readNewBytes(path: string, tail: Tail, buffer: Buffer): void {
  const descriptor = ignoringErrors(() => openSync(path, OPEN_FLAGS));
  if (descriptor === undefined) return;
  try {
    const { size } = fstatSync(descriptor);
    for (let read = 1; read > 0 && tail.offset < size; ) {
      read = readSync(descriptor, buffer, 0, buffer.length, tail.offset);
      tail.offset += read;
      tail.feed(tail.decoder.decode(buffer.subarray(0, read), { stream: true }));
    }
  } finally {
    closeSync(descriptor);
  }
}

function filesUnder(folder: string): string[] {
  return (ignoringErrors(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesUnder(path) : entry.isFile() ? [path] : [];
  });
}

function ignoringErrors<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
