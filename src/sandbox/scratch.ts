import { chmodSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, ToolError } from "../core/errors.js";
import { onProcessExit } from "../process/on-exit.js";
import type { Folders } from "./sandbox.js";

/** One trial's temporary folders. What lies beside `folders` in `root` is ours, and out of a sandbox's reach. */
export interface Scratch {
  readonly root: string;
  readonly folders: Folders;
  /** `keepWorkspace` spares the workspace alone: HOME may hold copied logins, and logs that show a key. */
  remove(options?: { keepWorkspace?: boolean }): void;
}

export function makeScratch(): Scratch {
  let root: string;
  try {
    root = realpathSync.native(mkdtempSync(join(tmpdir(), "agentprdiff-")));
  } catch (error) {
    const variable = process.platform === "win32" ? "TEMP" : "TMPDIR";
    const message = `cannot make a folder in ${tmpdir()}: ${messageOf(error)}. Set ${variable} to a writable one.`;
    throw new ToolError(message, { cause: error, stopsRun: true });
  }
  const forget = onProcessExit(() => removeTree(root));
  const folders = { workspace: join(root, "workspace"), home: join(root, "home"), tmp: join(root, "tmp") };
  for (const folder of Object.values(folders)) mkdirSync(folder);
  return {
    root,
    folders,
    remove({ keepWorkspace = false } = {}) {
      forget();
      if (!keepWorkspace) removeTree(root);
      else for (const name of readdirSync(root)) if (name !== "workspace") removeTree(join(root, name));
    },
  };
}

export async function withScratch<Result>(use: (scratch: Scratch) => Promise<Result>): Promise<Result> {
  const scratch = makeScratch();
  try {
    return await use(scratch);
  } finally {
    scratch.remove();
  }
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
