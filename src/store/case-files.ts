// A case's files as they are stored, byte for byte, so that putting them back leaves git with no difference.
import { join } from "node:path";
import * as v from "valibot";
import type { CaseName } from "../core/baseline.js";
import { readTree } from "../platform/git/tree.js";
import { listOf, TEXT, textWhere } from "../platform/schema.js";
import { decodeText } from "../platform/text.js";
import { type BaselineSource, deleteBaselines, diskBaselines, type StoredCase } from "./baselines.js";
import { asOneChange, readStored, writeStored } from "./changes.js";
import { caseFile, foldCase, SHARED_FILE, suiteFolder } from "./names.js";
import { markRecordingsGenerated } from "./root.js";
import { deleteUnusedFiles } from "./share.js";
import { fileTextOf, intactFiles, sharedNamesIn } from "./shared-files.js";

const SHARED = v.object({ name: textWhere((name) => SHARED_FILE.test(name), "a shared file's name"), text: TEXT });
export const CASE_FILES = v.object({ baseline: v.optional(TEXT), recording: v.optional(TEXT), shared: listOf(SHARED) });
/** Without a baseline, the case has no files. */
export type CaseFiles = v.InferOutput<typeof CASE_FILES>;

/** A renamed case has files under either of its names. Some disks take two spellings for one file. */
export function namesOf(one: StoredCase): CaseName[] {
  const { renamed_from: old } = one;
  return old && foldCase(caseFile(old)) !== foldCase(caseFile(one)) ? [one, old] : [one];
}

/** Gives each of a case's names its files. */
export function paired(one: StoredCase, files: readonly CaseFiles[]): [CaseName, CaseFiles][] {
  return namesOf(one).map((name, at) => [name, files[at] ?? { shared: [] }]);
}

export function readCaseFiles(root: string, name: CaseName): CaseFiles {
  return filesOf(diskBaselines(root), caseFile(name), readStored(root, `recordings/${caseFile(name)}`));
}

/** Reads these cases' files in a commit, whose baselines are `source`. */
export async function caseFilesAt(
  root: string,
  { commit, source }: { commit: string; source: BaselineSource },
  names: readonly CaseName[],
): Promise<(name: CaseName) => CaseFiles> {
  const wanted = new Set(names.map(caseFile));
  const recordings = await readTree(commit, join(root, "recordings"), (file) => wanted.has(file));
  return (name) => {
    const bytes = recordings.get(caseFile(name));
    return filesOf(source, caseFile(name), bytes && decodeText(bytes));
  };
}

function filesOf(source: BaselineSource, file: string, recording: string | undefined): CaseFiles {
  const baseline = source.text(file);
  const used = intactFiles(source.shared(file), sharedNamesIn(baseline));
  return { baseline, recording, shared: used.map((one) => ({ name: one.name, text: fileTextOf(one) })) };
}

/** Replaces the files of these cases, as one change. */
export function putCaseFiles(root: string, cases: readonly [CaseName, CaseFiles][]): void {
  asOneChange(root, () => {
    for (const [name, { baseline, recording, shared }] of cases) {
      if (baseline === undefined) continue;
      if (recording !== undefined) markRecordingsGenerated(root);
      writeStored(root, `recordings/${caseFile(name)}`, recording);
      writeStored(root, `baselines/${caseFile(name)}`, baseline);
      for (const file of shared) writeStored(root, `baselines/${suiteFolder(name.suite_name)}/${file.name}`, file.text);
    }
    deleteBaselines(
      root,
      cases.flatMap(([name, { baseline }]) => (baseline === undefined ? caseFile(name) : [])),
    );
    for (const suite of new Set(cases.map(([name]) => suiteFolder(name.suite_name)))) deleteUnusedFiles(root, suite);
  });
}
