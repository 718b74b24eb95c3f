// Baselines and recordings are read and written here, so that several of them change as one. The new files are put in
// `pending/`, and writing the list of them is the moment of the change. They are then moved into place. Until that is
// done, readers follow the list. So after a kill the root holds either the old state or the new, and so does a commit.
import { randomBytes } from "node:crypto";
import { accessSync, constants, existsSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { FORMAT_VERSION } from "../core/baseline.js";
import {
  fileAction,
  listFolder,
  makeFolder,
  prettyJson,
  readText,
  remove,
  requireSizeWithinLimit,
  TEMPORARY_SUFFIX,
  writeAtomic,
} from "../platform/files.js";
import { withLock } from "../platform/lock.js";
import { displayPath } from "../platform/paths.js";
import { textWhere } from "../platform/schema.js";
import { SHARED_FILE } from "./names.js";
import { parseStored, validateStored } from "./stored-json.js";

const PENDING = "pending";
const LIST = `${PENDING}/changes.json`;

/** The list may come from a commit, so it can name nothing but our own files. */
const CHANGES = v.object({
  files: v.record(
    v.pipe(
      v.string(),
      v.regex(/^(baselines|recordings)\/(?!\.\.?\/)[^/\\]+\/([^/\\]+\.json|@[\w-]+\.txt)$/, "a stored file"),
    ),
    v.nullable(textWhere((name) => /^\w+-\d+$/.test(name), "a pending file")),
    "an object",
  ),
});

/** Maps a path under the root to what replaces it. Null deletes it. */
type Changes = Map<string, string | null>;

/** These are the new texts of the change that is being put together. It is synchronous, so runs can't overlap in it. */
let open: { root: string; texts: Changes } | undefined;

/** Runs `work` with the root to itself. All that it writes takes effect together, or not at all if it throws. */
export function asOneChange<Value>(root: string, work: () => Value): Value {
  if (open?.root === root) {
    const [outer, before] = [open, new Map(open.texts)];
    try {
      return work();
    } catch (error) {
      outer.texts = before;
      throw error;
    }
  }
  return withLock(join(root, "runs"), () => {
    finishPending(root);
    const change = { root, texts: new Map() as Changes };
    open = change;
    try {
      const value = work();
      commit(root, change.texts);
      return value;
    } finally {
      open = undefined;
    }
  });
}

/** `path` is such as `baselines/<suite>/<case>.json`. */
export function readStored(root: string, path: string): string | undefined {
  if (open?.root === root && open.texts.has(path)) return open.texts.get(path) ?? undefined;
  const pending = pendingChanges(root).get(path);
  if (pending === null) return undefined;
  return (pending && readText(join(root, PENDING, pending))) ?? readText(`${root}/${path}`);
}

/** Without a text, it deletes the file. */
export function writeStored(root: string, path: string, text: string | undefined): void {
  // A file that could never be read again must not replace one that can.
  fileAction("write", join(root, path), () => requireSizeWithinLimit(Buffer.byteLength(text ?? "")));
  if (open?.root !== root) asOneChange(root, () => writeStored(root, path, text));
  else if (text !== undefined || open.texts.has(path) || existsSync(join(root, path)))
    open.texts.set(path, text ?? null);
}

/** Lists the JSON files of every suite or of one, as `<suite>/<case>.json`. */
export function listStored(root: string, kind: "baselines" | "recordings", suite?: string): string[] {
  return listAll(root, kind, suite).filter((file) => file.endsWith(".json"));
}

/** Lists the names of a suite's shared files. */
export function listShared(root: string, suite: string): string[] {
  const names = listAll(root, "baselines", suite).map((file) => file.slice(suite.length + 1));
  return names.filter((name) => SHARED_FILE.test(name)).sort();
}

function listAll(root: string, kind: string, suite: string | undefined): string[] {
  const suites = suite === undefined ? listFolder(join(root, kind)) : [suite];
  const files = new Set(suites.flatMap((one) => listFolder(join(root, kind, one)).map((file) => `${one}/${file}`)));
  for (const [path, content] of open?.root === root ? open.texts : pendingChanges(root)) {
    if (!path.startsWith(suite === undefined ? `${kind}/` : `${kind}/${suite}/`)) continue;
    files[content === null ? "delete" : "add"](path.slice(kind.length + 1));
  }
  return [...files];
}

/** Finishes what a killed process left, even where this one has nothing to write. */
export function settlePending(root: string): void {
  if (existsSync(join(root, PENDING))) asOneChange(root, () => {});
}

function pendingChanges(root: string): Changes {
  const path = `${root}/${LIST}`;
  const text = readText(path);
  if (text === undefined) return new Map();
  const advice = "Delete its folder, and run 'agentprdiff record --replay-or-live'.";
  const { files } = parseStored(text, { label: displayPath(path), advice }, (json) => validateStored(CHANGES, json));
  return new Map(Object.entries(files));
}

function commit(root: string, texts: Changes): void {
  const write = (to: string, path: string, text: string): void =>
    writeAtomic(join(root, to), text, { durable: existsSync(join(root, path)) });
  if (texts.size <= 1) {
    for (const [path, text] of texts) text === null ? deleteFile(join(root, path)) : write(path, path, text);
    return;
  }
  // The prefix keeps a slow reader from taking a later change's file for this one's.
  const prefix = randomBytes(4).toString("hex");
  const files: Record<string, string | null> = {};
  try {
    for (const [at, [path, text]] of [...texts].entries()) {
      files[path] = text === null ? null : `${prefix}-${at}`;
      if (text === null) continue;
      const folder = dirname(join(root, path));
      makeFolder(folder);
      fileAction("write", join(root, path), () => accessSync(folder, constants.W_OK));
      write(`${PENDING}/${files[path]}`, path, text);
    }
    writeAtomic(join(root, LIST), prettyJson({ format_version: FORMAT_VERSION, files }));
  } catch (error) {
    remove(join(root, PENDING));
    throw error;
  }
  finishPending(root, new Map(Object.entries(files)));
}

function finishPending(root: string, changes = pendingChanges(root)): void {
  if (!existsSync(join(root, PENDING))) return;
  for (const [path, name] of changes) {
    const [from, to] = [join(root, PENDING, name ?? ""), join(root, path)];
    if (name === null) deleteFile(to);
    else if (existsSync(from)) moveFile(from, to);
  }
  // The list goes first, since without it the rest means nothing.
  remove(join(root, LIST));
  remove(join(root, PENDING));
}

function moveFile(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch {
    // The folder may be missing or on another disk, and on Windows the file may be open.
    writeAtomic(to, readFileSync(from));
  }
}

function deleteFile(path: string): void {
  remove(path);
  if (listFolder(dirname(path)).every((name) => name.endsWith(TEMPORARY_SUFFIX))) remove(dirname(path));
}
