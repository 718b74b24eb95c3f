// A saved folder makes exact copies of itself, and puts a used copy right by replacing only what has changed in it.
import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  type Stats,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, sep } from "node:path";
import { removeTree } from "../../platform/process/temp-folder.js";
import { isFolder } from "../../platform/stat.js";
import { makeLink, pacer } from "./copy.js";

/** `path` starts with a separator, or is empty for the top. */
type Entry = { path: string; parent: Entry | undefined; mode: number; seconds: number; namesTop?: boolean } & (
  | { kind: "folder"; names: Set<string> }
  | { kind: "file" }
  | { kind: "link"; target: string; toFolder: boolean }
);

/**
 * This holds what `lstat` said of each entry of a copy when it was last right. Any write, link, rename or change of
 * mode moves a file's ctime, and no program can set that back.
 */
export type Stamps = Map<Entry, Stamp>;
type Stamp = Pick<Stats, "ino" | "ctimeMs" | "mtimeMs" | "size">;

const CHUNK_BYTES = 1024 * 1024;
/** A larger file could not be held as one string. */
const LARGEST_SEARCHED_FILE = 256 * CHUNK_BYTES;
const BLOCK_BYTES = 4096;
/** Python corrects the path in its compiled files as it loads them, and git's objects have checksums. */
const NEVER_REWRITTEN = /\.pyc$|(?:[\\/]\.git|^[\\/]snapshots)[\\/]objects[\\/]/;

const stampOf = ({ ino, ctimeMs, mtimeMs, size }: Stats): Stamp => ({ ino, ctimeMs, mtimeMs, size });

const matches = (was: Stamp | undefined, is: Stamp): boolean =>
  was?.ctimeMs === is.ctimeMs && was.ino === is.ino && was.mtimeMs === is.mtimeMs && was.size === is.size;

export class SavedFolder {
  /** This is the room that one copy takes on the disk. */
  bytes = 0;
  readonly #entries: Entry[] = [];
  readonly #store: string;
  /** Installers write absolute paths into scripts, so each copy gets its own top folder's name in place of this one. */
  readonly #topName: string;
  readonly #original: string;

  /** `store` is a new folder that no trial can reach. All copies' names must be as long as the original's. */
  constructor(original: string, store: string) {
    this.#original = original;
    this.#topName = basename(original);
    this.#store = store;
  }

  /** Lists the original's entries and returns their stamps, or `undefined` if one is of a kind that can't be copied. */
  async list(signal: AbortSignal): Promise<Stamps | undefined> {
    const [stamps, pause, chunk] = [new Map() as Stamps, pacer(signal), Buffer.allocUnsafe(CHUNK_BYTES)];
    const found: { path: string; parent?: Entry }[] = [{ path: "" }];
    // The loop also visits what is added on the way, so a folder always comes before its contents.
    for (const { path, parent } of found) {
      const [full, stats] = [this.#original + path, lstatSync(this.#original + path)];
      // Nothing listens on a socket once the command that made it has ended.
      if (stats.isSocket()) continue;
      const common = { path, parent, mode: stats.mode & 0o7777, seconds: stats.mtimeMs / 1000 };
      let entry: Entry;
      if (stats.isDirectory()) {
        entry = { ...common, kind: "folder", names: new Set(readdirSync(full)) };
        for (const name of entry.names) found.push({ path: path + sep + name, parent: entry });
      } else if (stats.isSymbolicLink()) {
        const target = readlinkSync(full);
        entry = { ...common, kind: "link", target, toFolder: isFolder(full), namesTop: target.includes(this.#topName) };
      } else if (stats.isFile()) {
        const isSearched = stats.size <= LARGEST_SEARCHED_FILE && !NEVER_REWRITTEN.test(path);
        entry = { ...common, kind: "file", namesTop: isSearched && holds(full, this.#topName, chunk) };
      } else return undefined;
      this.#entries.push(entry);
      stamps.set(entry, stampOf(stats));
      this.bytes += Math.ceil(stats.size / BLOCK_BYTES) * BLOCK_BYTES;
      await pause();
    }
    return stamps;
  }

  /** Copies the listed entries into the store. */
  async save(signal: AbortSignal): Promise<void> {
    const pause = pacer(signal);
    for (const { kind, path } of this.#entries) {
      if (kind === "folder") mkdirSync(this.#store + path);
      else if (kind === "file") copyNew(this.#original + path, this.#store + path);
      await pause();
    }
  }

  /** Makes the folder `top` an exact copy, and brings `stamps` up to date. An entry with no stamp is made anew. */
  async restore(top: string, stamps: Stamps, signal: AbortSignal): Promise<void> {
    const [opened, pause] = [new Set<Entry>(), pacer(signal)];
    const open = (folder: Entry | undefined): void => {
      if (folder && !opened.has(folder)) chmodSync(top + folder.path, 0o700);
      if (folder) opened.add(folder);
    };
    const finish = (entry: Entry): void => {
      if (entry.kind !== "link") {
        chmodSync(top + entry.path, entry.mode);
        utimesSync(top + entry.path, entry.seconds, entry.seconds);
      }
      stamps.set(entry, stampOf(lstatSync(top + entry.path)));
    };
    for (const entry of this.#entries) {
      const wait = pause();
      if (wait) await wait;
      // Each folder above has been seen to be a real one by now, so this path leads through no link.
      const path = top + entry.path;
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (stats && !entry.namesTop && matches(stamps.get(entry), stats)) continue;
      if (entry.kind === "folder" && stats?.isDirectory()) {
        open(entry);
        removeAllBut(path, entry.names);
        continue;
      }
      open(entry.parent);
      if (stats) removeTree(path);
      this.#create(entry, path, basename(top));
      if (entry.kind === "folder") opened.add(entry);
      else finish(entry);
    }
    for (const folder of [...opened].sort((left, right) => right.path.length - left.path.length)) finish(folder);
  }

  #create(entry: Entry, path: string, topName: string): void {
    const [saved, moved] = [this.#store + entry.path, (text: string) => text.replaceAll(this.#topName, topName)];
    if (entry.kind === "folder") mkdirSync(path);
    else if (entry.kind === "link") makeLink(moved(entry.target), path, entry.toFolder);
    // Latin-1 gives back every byte as it was.
    else if (entry.namesTop) writeFileSync(path, moved(readFileSync(saved, "latin1")), "latin1");
    else copyNew(saved, path);
  }
}

/** Searches a file through one buffer. Reading each whole would grow this process, and so slow every program's start. */
function holds(path: string, text: string, chunk: Buffer): boolean {
  const file = openSync(path, "r");
  try {
    for (let at = 0; ; at += chunk.length - text.length) {
      const length = readSync(file, chunk, 0, chunk.length, at);
      if (chunk.subarray(0, length).includes(text)) return true;
      if (length < chunk.length) return false;
    }
  } finally {
    closeSync(file);
  }
}

/** A copy is never a hard link, through which one trial could write into another's files. */
function copyNew(from: string, to: string): void {
  copyFileSync(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
}

function removeAllBut(folder: string, names: ReadonlySet<string>): void {
  for (const name of readdirSync(folder)) {
    if (names.has(name)) continue;
    // This throws for a name that is not UTF-8, which `removeTree` would take for gone.
    lstatSync(folder + sep + name);
    removeTree(folder + sep + name);
  }
}
