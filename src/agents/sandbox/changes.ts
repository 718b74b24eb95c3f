import type { FileChange } from "../../core/trace.js";

const STATUSES: Record<string, FileChange["status"]> = { A: "added", D: "deleted", R: "renamed" };

/** Reads what `git diff-index --raw --patch -z` prints: the list of files, and then a patch for each in turn. */
export function parseChanges(output: string): FileChange[] {
  const listEnd = output.indexOf("\0\0");
  if (listEnd < 0) return [];
  const fields = output.slice(0, listEnd).split("\0");
  const sections = output.slice(listEnd + 2).split(/(?<=\n)(?=diff --git )/);
  const changes: FileChange[] = [];
  for (let field = 0, section = 0; field < fields.length; ) {
    const letter = fields[field++]?.split(" ")[4]?.[0] ?? "M";
    const oldPath = letter === "R" ? fields[field++] : undefined;
    const path = fields[field++] ?? "";
    // A file that became a link, or the other way round, is printed as one deleted and one added.
    const own = sections.slice(section, (section += letter === "T" ? 2 : 1));
    const isBinary = own.some((text) => !text.includes("\n@@ ") && text.includes("\nBinary files "));
    changes.push({
      path,
      status: STATUSES[letter] ?? "modified",
      ...(oldPath !== undefined && { old_path: oldPath }),
      ...(isBinary && { binary: true }),
      patch: isBinary ? "" : own.map(hunksOf).join(""),
    });
  }
  return changes;
}

function hunksOf(section: string): string {
  const start = section.indexOf("\n@@ ");
  return start < 0 ? "" : section.slice(start + 1);
}
