import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { makeTempFolder } from "../../platform/process/temp-folder.js";
import type { Folders } from "./sandbox.js";

/** These are one trial's temporary folders. The rest of `root` is ours, and a sandbox can't reach it. */
export interface Scratch {
  readonly root: string;
  readonly folders: Folders;
  /** This may move `root` away just before it would be deleted, for a later trial to use. */
  recycle?(): void;
  /** `keepWorkspace` keeps only the workspace, since HOME may hold copied logins, and logs that show a key. */
  remove(options?: { keepWorkspace?: boolean }): void;
}

export function makeScratch(): Scratch {
  const { path: root, remove } = makeTempFolder({ holdsSecrets: true });
  const folders = { workspace: join(root, "workspace"), home: join(root, "home"), tmp: join(root, "tmp") };
  for (const folder of Object.values(folders)) mkdirSync(folder);
  const scratch: Scratch = {
    root,
    folders,
    remove({ keepWorkspace = false } = {}) {
      if (!keepWorkspace) scratch.recycle?.();
      scratch.recycle = undefined;
      remove(keepWorkspace ? "workspace" : undefined);
    },
  };
  return scratch;
}

export async function withScratch<Result>(use: (scratch: Scratch) => Promise<Result>): Promise<Result> {
  const scratch = makeScratch();
  try {
    return await use(scratch);
  } finally {
    scratch.remove();
  }
}
