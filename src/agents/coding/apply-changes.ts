import { chmodSync, lstatSync, readFileSync } from "node:fs";
import { applyPatch } from "diff";
import type { FileChange } from "../../core/trace.js";
import { decodeStrictly } from "../../platform/text.js";
import { pathInside, writeFiles } from "../sandbox/copy.js";

/** Makes a trial's recorded changes in a workspace. If one can't be made, it returns why. */
export function applyChanges(workspace: string, changes: readonly FileChange[]): string | undefined {
  const [deleted, written] = [[] as string[], [] as { path: string; content: string | Buffer; mode: number }[]];
  for (const { path, status, old_path: from = path, binary, patch } of changes) {
    if (binary && status !== "deleted") return `the recorded patch lacks the binary file ${path}`;
    const stats = lstatSync(pathInside(workspace, from), { throwIfNoEntry: false });
    const isTaken = from !== path && lstatSync(pathInside(workspace, path), { throwIfNoEntry: false });
    const isThere = status === "added" ? !stats : stats?.isFile() && !isTaken;
    const bytes = isThere && stats ? readFileSync(pathInside(workspace, from)) : Buffer.of();
    const content = isThere && (patch === "" ? bytes : patched(bytes, patch));
    if (!content && content !== "") return `the recorded patch no longer applies to ${from}`;
    if (status === "deleted" || from !== path) deleted.push(from);
    // A patch doesn't say which files can be run.
    const mode = stats?.mode ?? (content.toString().startsWith("#!") ? 0o755 : 0o644);
    if (status !== "deleted") written.push({ path, content, mode });
  }
  writeFiles(workspace, Object.fromEntries(deleted.map((path) => [path, null])));
  for (const { path, content, mode } of written) {
    writeFiles(workspace, { [path]: content });
    chmodSync(pathInside(workspace, path), mode);
  }
  return undefined;
}

function patched(bytes: Buffer, hunks: string): string | false {
  try {
    return decodeStrictly(bytes) !== undefined && applyPatch(bytes.toString(), hunks);
  } catch {
    // A mask may have left hunks that can't be read.
    return false;
  }
}
