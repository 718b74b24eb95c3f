import { chmodSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HarnessError, messageOf } from "../errors.js";
import { onProcessExit } from "./on-exit.js";

export interface TempFolder {
  /** The path has every symbolic link resolved. */
  readonly path: string;
  /** If `except` names an entry, that entry and the folder itself are kept. */
  remove(except?: string): void;
}

/**
 * This script first waits, because an agent has 2 seconds to end and may still write. It changes only the modes of
 * folders, since a file may be a hard link to one elsewhere.
 */
const REMOVE_LATER = `sleep 3; find "$0" -type d ! -perm -700 -exec chmod u+rwx {} ';'; rm -rf "$0"`;

/**
 * Makes a folder that only this user can read, and removes it when this process ends. With `holdsSecrets`, a waiting
 * shell removes it even after a `kill -9`.
 */
export function makeTempFolder({ prefix = "agentprdiff-", holdsSecrets = false } = {}): TempFolder {
  let path: string;
  try {
    path = realpathSync.native(mkdtempSync(join(tmpdir(), prefix)));
  } catch (error) {
    const variable = process.platform === "win32" ? "TEMP" : "TMPDIR";
    const message = `cannot make a folder in ${tmpdir()}: ${messageOf(error)}. Set ${variable} to a writable one.`;
    throw new HarnessError(message, { cause: error, stopsRun: true });
  }
  const forget = onProcessExit(
    () => removeTree(path),
    holdsSecrets ? ["/bin/sh", "-c", REMOVE_LATER, path] : undefined,
  );
  return {
    path,
    remove(except) {
      forget();
      if (except === undefined) removeTree(path);
      else for (const name of readdirSync(path)) if (name !== except) removeTree(join(path, name));
    },
  };
}

/** Removes a file or folder, also one that is read-only. */
export function removeTree(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // Some tools, such as Go, make their folders read-only. Windows holds a file for a moment after its program ends.
    makeWritable(path);
    rmSync(path, { recursive: true, force: true, maxRetries: 8 });
  }
}

function makeWritable(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) makeWritable(join(folder, entry.name));
  }
}
