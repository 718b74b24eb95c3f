import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, HarnessError, messageOf } from "./errors.js";
import { MAX_FILE_MIB } from "./limits.js";
import { stringifyJson } from "./long-numbers.js";
import { displayPath } from "./paths.js";
import { decodeStrictly, decodeText, NOT_UTF8 } from "./text.js";

const ADVICE: Record<string, string> = {
  EACCES: "permission denied. Change its permissions, or choose another place",
  EPERM: "permission denied. Change its permissions, or choose another place",
  EROFS: "the file system is read-only. Choose another place",
  ENOSPC: "the disk is full. Free some space and run the command again",
  EDQUOT: "the disk quota is used up. Free some space and run the command again",
  EISDIR: "it is a folder. Give the path of a file",
  ENOTDIR: "a file stands where a folder is needed. Move it, or choose another place",
  EEXIST: "a file stands where a folder is needed. Move it, or choose another place",
  ENAMETOOLONG: "the path is too long. Choose a shorter one",
};

function fileError(action: string, path: string, error: unknown): HarnessError {
  const advice = ADVICE[codeOf(error) ?? ""] ?? messageOf(error);
  return new HarnessError(`cannot ${action} ${displayPath(path)}: ${advice}.`, { cause: error });
}

/** Runs `work`, and turns whatever it throws into an error that names the file and the next step. */
export function fileAction<Value>(action: string, path: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    throw fileError(action, path, error);
  }
}

export function requireSizeWithinLimit(bytes: number): void {
  if (bytes > MAX_FILE_MIB * 2 ** 20) throw new HarnessError(`it is over the limit of ${MAX_FILE_MIB} MiB`);
}

/** Reads a UTF-8 file without its BOM. Returns `undefined` if there is no such file. */
export function readText(path: string): string | undefined {
  const bytes = readBytes(path);
  return bytes && decodeText(bytes);
}

/** Works as `readText` does, for a file that a person wrote. One in another encoding is refused, and never garbled. */
export function readUserText(path: string): string | undefined {
  const bytes = readBytes(path);
  const text = bytes && decodeStrictly(bytes);
  if (bytes && text === undefined) throw fileError("read", path, new Error(NOT_UTF8));
  return text;
}

function readBytes(path: string): Buffer | undefined {
  try {
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    if (size === undefined) return undefined;
    requireSizeWithinLimit(size);
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw fileError("read", path, error);
  }
}

/** Returns a folder's entries in sorted order, or an empty list if there is no such folder. */
export function listFolder(path: string): string[] {
  try {
    return readdirSync(path).sort();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw fileError("read", path, error);
  }
}

export function makeFolder(path: string): void {
  fileAction("create", path, () => mkdirSync(path, { recursive: true }));
}

/** A file with this suffix is left behind if the process is killed during `writeAtomic`. */
export const TEMPORARY_SUFFIX = ".agentprdiff-tmp";

/**
 * Replaces a file in one step, so that a crash never leaves half of it, and creates its folder if needed. With
 * `durable`, the content is flushed to disk first, and so survives a power cut.
 */
export function writeAtomic(
  path: string,
  content: string | Uint8Array,
  { durable = false }: { durable?: boolean } = {},
): void {
  const temporary = join(dirname(path), `.${randomBytes(6).toString("hex")}${TEMPORARY_SUFFIX}`);
  try {
    inFolder(temporary, () => writeFileSync(temporary, content, { flag: "wx", flush: durable }));
    rename(temporary, path);
  } catch (error) {
    if (codeOf(error) !== "ENOTDIR") rmSync(temporary, { force: true });
    throw fileError("write", path, error);
  }
}

/** Windows refuses to replace a file while an editor or a virus scanner has it open, which is seldom for long. */
function rename(from: string, to: string, triesLeft = process.platform === "win32" ? 20 : 0): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (triesLeft === 0 || !["EPERM", "EACCES", "EBUSY"].includes(codeOf(error) ?? "")) throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    rename(from, to, triesLeft - 1);
  }
}

/** Writes a file unless there is one already, and says whether it did. Makes its folder if need be. */
export function writeNew(path: string, text: string): boolean {
  try {
    inFolder(path, () => writeFileSync(path, text, { flag: "wx" }));
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST" && (error as { syscall?: string }).syscall === "open") return false;
    throw fileError("write", path, error);
  }
}

/** Writes where a flag such as `--json-out` says, which may be a pipe or a device that a rename would replace. */
export function writeOutput(
  path: string,
  text: string | Uint8Array,
  { append = false }: { append?: boolean } = {},
): void {
  fileAction("write", path, () => inFolder(path, () => writeFileSync(path, text, { flag: append ? "a" : "w" })));
}

export function remove(path: string): void {
  fileAction("delete", path, () => rmSync(path, { recursive: true, force: true, maxRetries: 3 }));
}

function inFolder(path: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    mkdirSync(dirname(path), { recursive: true });
    write();
  }
}

export function prettyJson(value: unknown): string {
  return `${stringifyJson(value, 2)}\n`;
}
