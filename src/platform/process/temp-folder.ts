import { chmodSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HarnessError, messageOf } from "../errors.js";
import { onProcessExit } from "./on-exit.js";

export interface TempFolder {
  /** With no link in it. */
  readonly path: string;
  /** `except` names one entry that stays, and the folder with it. */
  remove(except?: string): void;
}

/**
 * It waits out the 2 seconds that an agent is given to end, in which that may still write. Files keep
 * their modes, since one may be a hard link to a file elsewhere.
 */
const REMOVE_LATER = `sleep 3; find "$0" -type d ! -perm -700 -exec chmod u+rwx {} ';'; rm -rf "$0"`;

/**
 * A folder that only this user can read. It is removed if this process ends first, and with `holdsSecrets` even after a
 * `kill -9`, at the price of a shell that waits for that.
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

function removeTree(path: string): void {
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
