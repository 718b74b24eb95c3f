// A child's random source is in another process or thread. So its preload appends each UUID to a file, which is there to
// be read before any request or output that holds the UUID arrives.
import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { processWide } from "../../platform/process-wide.js";

/** The Python preload has this name and this limit too. */
const FILE = "uuids";
const MOST_FOR_A_CHILD = 10_000;
/** A UUID and a line break take this many bytes. */
const LINE = 37;

const files = processWide("children's UUIDs", () => [] as { descriptor: number; read: number }[]);
let buffer: Buffer | undefined;

/** Makes the file in the folder that children get their preloads' files from, and returns that folder. */
export function listenForUuids(folder: string): string {
  files.push({ descriptor: openSync(join(folder, FILE), "a+", 0o600), read: 0 });
  return folder;
}

/** Returns the UUIDs that children have made since the last call. */
export function newUuidsOfChildren(): string[] {
  const ids: string[] = [];
  for (const file of files) {
    buffer ??= Buffer.alloc(LINE * 1000);
    for (let length = buffer.length; length === buffer.length; file.read += length) {
      length = readSync(file.descriptor, buffer, 0, buffer.length, file.read);
      length -= length % LINE;
      ids.push(...buffer.toString("latin1", 0, length).split("\n").slice(0, -1));
    }
  }
  return ids;
}

/** In a child, this makes each owner's `randomUUID` report what it returns. */
export function reportUuids(folder: string, owners: readonly { randomUUID(): string }[]): void {
  let count = 0;
  const report = (id: string): string => {
    if (++count > MOST_FOR_A_CHILD) return id;
    try {
      const descriptor = openSync(join(folder, FILE), constants.O_WRONLY | constants.O_APPEND);
      writeSync(descriptor, `${id}\n`);
      closeSync(descriptor);
    } catch {
      // The run is over, or the child may not write there. The id is then compared like any other.
    }
    return id;
  };
  for (const owner of owners)
    owner.randomUUID = new Proxy(owner.randomUUID, { apply: (...call) => report(Reflect.apply(...call)) });
}
