import { closeSync, type Dirent, fstatSync, openSync, readdirSync, readSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { decodeText } from "../../../platform/text.js";

export const MAX_SCANNED_BYTES: number = 16 * 1024 * 1024;

/** `other` is a pipe, a socket or a device, which must never be opened. */
type Kind = "file" | "folder" | "other";

export interface Entry {
  name: string;
  kind: Kind | "link";
}

export interface Resolved {
  /** Every link in the path is resolved. */
  path: string;
  kind: Kind;
}

/** A scan reads from the real disk, or from a commit laid over it. Paths are absolute. */
export interface Disk {
  /** Lists a folder, sorted by name. Throws if it can't be read. */
  list(folder: string): Entry[];
  /** Follows links. Returns `undefined` if there is nothing at the path, or a loop. */
  resolve(path: string): Resolved | undefined;
  /** Reads the first `MAX_SCANNED_BYTES` of a file, and gives its whole size. Throws if it can't be read. */
  read(file: string): { bytes: Uint8Array; size: number };
}

export function byName(left: Entry, right: Entry): number {
  return left.name < right.name ? -1 : 1;
}

function kindOf(entry: Pick<Dirent, "isFile" | "isDirectory">): Kind {
  if (entry.isFile()) return "file";
  return entry.isDirectory() ? "folder" : "other";
}

/** The disk caches its listings, so make one for each scan. */
export function realDisk(): Disk {
  const listings = new Map<string, Entry[]>();
  return {
    list(folder) {
      const entries =
        listings.get(folder) ??
        readdirSync(folder, { withFileTypes: true })
          .map((entry): Entry => ({ name: entry.name, kind: entry.isSymbolicLink() ? "link" : kindOf(entry) }))
          .sort(byName);
      listings.set(folder, entries);
      return entries;
    },
    resolve(path) {
      try {
        const stats = statSync(path, { throwIfNoEntry: false });
        return stats && { path: realpathSync.native(path), kind: kindOf(stats) };
      } catch {
        return undefined;
      }
    },
    read(file) {
      const descriptor = openSync(file, "r");
      try {
        const { size } = fstatSync(descriptor);
        const bytes = Buffer.allocUnsafe(Math.min(size, MAX_SCANNED_BYTES));
        return { bytes: bytes.subarray(0, readSync(descriptor, bytes)), size };
      } finally {
        closeSync(descriptor);
      }
    },
  };
}

/** A folder that is missing, or can't be listed, has no entries. */
function entriesOf(disk: Disk, folder: string): Entry[] {
  const target = disk.resolve(folder);
  try {
    return target?.kind === "folder" ? disk.list(target.path) : [];
  } catch {
    return [];
  }
}

export function namesIn(disk: Disk, folder: string): string[] {
  return entriesOf(disk, folder).map(({ name }) => name);
}

/** Resolves the links in a path. A path to nothing stays as it is. */
export function realPathOn(disk: Disk, path: string): string {
  return disk.resolve(path)?.path ?? path;
}

/** The folder's listing is cached, so most folders are ruled out with no further call to the disk. */
export function hasFile(disk: Disk, folder: string, file: string): boolean {
  return namesIn(disk, folder).includes(file.split("/")[0] ?? "") && disk.resolve(join(folder, file))?.kind === "file";
}

export function subfolders(disk: Disk, folder: string, { withLinks = true } = {}): string[] {
  const isFolder = ({ name, kind }: Entry): boolean =>
    kind === "folder" || (withLinks && kind === "link" && disk.resolve(join(folder, name))?.kind === "folder");
  return entriesOf(disk, folder).flatMap((entry) => (isFolder(entry) ? join(folder, entry.name) : []));
}

/** Reads a file for the names in it. One that can't be read is empty here, and is reported when it is inspected. */
export function textAt(disk: Disk, path: string): string {
  const target = disk.resolve(path);
  try {
    return target?.kind === "file" ? decodeText(disk.read(target.path).bytes) : "";
  } catch {
    return "";
  }
}
