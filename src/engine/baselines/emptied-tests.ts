// A test file that has lost its last agent test runs none of our code, so only the tests of other files can notice.
import { basename, dirname } from "node:path";
import type { Removal } from "../../core/run.js";
import { readText } from "../../platform/files.js";
import { readTree } from "../../platform/git/tree.js";
import { groupBy } from "../../platform/group-by.js";
import { decodeText } from "../../platform/text.js";
import { diskBaselines } from "../../store/baselines.js";
import { type LoadedScope, ownerOf, pathOfSuiteFile } from "../../store/owners.js";
import type { Base } from "./base-files.js";
import { type BasePairs, type Hiding, removedCase } from "./base-pairs.js";

/** A call counts, unless its line is a comment. An import that was left behind doesn't. */
const AGENT_TEST = /^(?!\s*(?:\/\/|\/?\*)).*\b(?:toMatchAgentBaseline|describeSuite)\s*\(/m;

/** Lists the cases whose test file had an agent test at the merge base, and shows none today. */
export async function casesOfEmptiedTests(
  base: Base,
  { fileAtBase }: BasePairs,
  { root, test }: LoadedScope,
  hiding: Hiding,
): Promise<Removal[]> {
  if (!test) return [];
  const disk = diskBaselines(root);
  const byTestFile = groupBy([...fileAtBase], ([file]) => ownerOf(disk.text(file), file)?.test_file ?? "");
  const removals: Removal[] = [];
  for (const [test_file, files] of byTestFile) {
    const path = pathOfSuiteFile(root, test_file);
    const today = test_file === "" || path === test.file ? undefined : readText(path);
    if (today === undefined || AGENT_TEST.test(today)) continue;
    const [before] = (await readTree(base.commit, dirname(path), (one) => one === basename(path))).values();
    if (before && AGENT_TEST.test(decodeText(before)))
      removals.push(...files.map(([, atBase]) => ({ ...removedCase(base.source, atBase, hiding), test_file })));
  }
  return removals;
}
