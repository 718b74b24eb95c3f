// A baseline is written as its case ends, when nobody knows yet what the other cases will have. So a new prompt stays in
// it, and is moved to a shared file when the command ends. Every state on the way is whole.
import type { CaseName } from "../core/baseline.js";
import { ignoreHarnessError } from "../platform/errors.js";
import { groupBy } from "../platform/group-by.js";
import type { JsonObject } from "../platform/json.js";
import { parseUnpacked } from "./baseline-format.js";
import { asOneChange, listShared, listStored, readStored, writeStored } from "./changes.js";
import { type CaseText, chooseSharedFiles } from "./choose-shared.js";
import { suiteFolder } from "./names.js";
import { baselineFileText, packBaseline } from "./packed-baseline.js";
import { fileTextOf, intactFiles, type SharedFile, sharedNamesIn, sharedOnDisk } from "./shared-files.js";

/** This many other cases are enough to show what a suite's prompts have in common. */
const MAX_OTHERS = 50;

export const isSharingPending = (text: string | undefined): boolean => /^ {2}"sharing_pending": true/m.test(text ?? "");

/** Gives the new texts of these cases' suites their shared files, and deletes unused ones. */
export function shareTexts(root: string, cases: readonly Pick<CaseName, "suite_name">[]): void {
  const folders = [...new Set(cases.map(({ suite_name }) => suiteFolder(suite_name)))];
  const needsWork = (folder: string): boolean => {
    const uses = usesIn(root, folder);
    return uses.some(({ isPending }) => isPending) || unusedFiles(root, folder, uses).length > 0;
  };
  // The lock is not taken where there is nothing to do.
  for (const folder of folders.filter(needsWork)) asOneChange(root, () => shareInSuite(root, folder));
}

type Use = { file: string; isPending: boolean /** It is unknown for a file that can't be read. */; names?: string[] };

function usesIn(root: string, folder: string): Use[] {
  return listStored(root, "baselines", folder)
    .sort()
    .map((file) => {
      const text = ignoreHarnessError(() => readStored(root, `baselines/${file}`));
      return { file, isPending: isSharingPending(text), names: text === undefined ? undefined : sharedNamesIn(text) };
    });
}

export function unusedFiles(root: string, folder: string, given?: readonly Use[]): string[] {
  const present = listShared(root, folder);
  const uses = present.length === 0 ? [] : (given ?? usesIn(root, folder));
  const used = new Set(uses.flatMap(({ names }) => names ?? present));
  return present.filter((name) => !used.has(name));
}

export function deleteUnusedFiles(root: string, folder: string): void {
  for (const name of unusedFiles(root, folder)) writeStored(root, `baselines/${folder}/${name}`, undefined);
}

function shareInSuite(root: string, folder: string): void {
  const shared = sharedOnDisk(root, folder);
  const existing = intactFiles(shared, listShared(root, folder));
  const uses = usesIn(root, folder);
  const read = (file: string): JsonObject | undefined =>
    ignoreHarnessError(() => parseUnpacked(readStored(root, `baselines/${file}`) ?? "", file, shared));
  const textsOf = (some: readonly Use[], files: readonly SharedFile[]): CaseText[] =>
    some.flatMap(({ file }) => {
      const stored = read(file);
      return stored ? packBaseline(stored, files).left.map((text) => ({ ...text, file })) : [];
    });
  const [pending, settled] = [uses.filter(({ isPending }) => isPending), uses.filter(({ isPending }) => !isPending)];
  const users = groupBy(
    settled.flatMap(({ names = [] }) => [...new Set(names)]),
    String,
  );
  const common = existing.filter(({ name }) => (users.get(name)?.length ?? 0) > 1);
  let others: CaseText[] | undefined;
  const chosen = chooseSharedFiles(
    textsOf(pending, existing),
    existing,
    () => (others ??= textsOf(settled.slice(0, MAX_OTHERS), common)),
  );
  for (const file of chosen) writeStored(root, `baselines/${folder}/${file.name}`, fileTextOf(file));
  for (const { file } of pending) {
    const stored = read(file);
    if (stored)
      writeStored(root, `baselines/${file}`, baselineFileText(packBaseline(stored, [...existing, ...chosen]).packed));
  }
  deleteUnusedFiles(root, folder);
}
