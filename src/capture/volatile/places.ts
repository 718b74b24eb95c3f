import { statSync } from "node:fs";
import { tmpdir } from "node:os";
import type { VolatileValue } from "../../core/trace.js";
import { handedOut } from "./hooks.js";

const LOOPBACK = /(?:localhost|127\.0\.0\.1|\[::1\]):\d{2,5}/g;
/** Python's `tempfile` and the `mktemp` command make these names. */
const MADE_UP_NAME = /^(?:tmp[a-z\d_]{8}|tmp\.[A-Za-z\d]{8,10})$/;

/** Finds the project's folder, temporary folders and loopback ports in a text. */
export function placesIn(text: string): VolatileValue[] {
  const found = (text.match(LOOPBACK) ?? []).map((value) => ({ value, kind: "loopback address" }));
  if (!/[/\\]/.test(text)) return found;
  const add = (folder: string, kind: string): void => {
    // A Windows path has other separators in JSON text and in a URL.
    const others = folder.includes("\\") ? [folder.replaceAll("\\", "\\\\"), folder.replaceAll("\\", "/")] : [];
    for (const value of [folder, ...others]) if (text.includes(value)) found.push({ value, kind });
  };
  add(process.cwd(), "project folder");
  for (const folder of handedOut.folders) add(folder, "temporary folder");
  const root = tmpdir();
  for (const rest of text.split(root).slice(1)) {
    const path = /^[/\\][\w.-]*\w/.exec(rest)?.[0];
    if (path && (MADE_UP_NAME.test(path.slice(1)) || isPrivateFolder(root + path)))
      add(root + path, "temporary folder");
  }
  add(root, "folder for temporary files");
  return found;
}

/** `mkdtemp` makes a folder that only its owner may open. A file or folder with a chosen name is still compared. */
function isPrivateFolder(path: string): boolean {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isDirectory() === true && (stats.mode & 0o777) === 0o700;
  } catch {
    return false;
  }
}
