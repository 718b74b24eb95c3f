import { join } from "node:path";
import { type Baseline, type CaseName, lacks } from "../../core/baseline.js";
import type { Removal } from "../../core/run.js";
import { isHarnessError } from "../../platform/errors.js";
import { mergeBase } from "../../platform/git/repository.js";
import { readTree } from "../../platform/git/tree.js";
import { displayPath } from "../../platform/paths.js";
import { decodeText } from "../../platform/text.js";
import { parseBaseline } from "../../store/baseline-format.js";
import { type BaselineSource, nameOfFile, stampOf, unclaimedFiles } from "../../store/baselines.js";
import { caseFile, suiteFolder } from "../../store/names.js";
import type { RunContext } from "../context.js";
import type { PlannedCase } from "../planned-case.js";
import { applyCurrentMasks } from "./attach-baselines.js";

export interface Base {
  ref: string;
  commit: string;
  source: BaselineSource;
}

/** Reads all the baselines of a commit from git's objects. `name` is what errors call the commit. */
export async function baselinesAt(commit: string, root: string, name: string): Promise<BaselineSource> {
  const folder = join(root, "baselines");
  const tree = await readTree(commit, folder, (path) => /^[^/]+\/[^/]+\.json$/.test(path));
  return {
    files: () => [...tree.keys()],
    text: (file) => (tree.has(file) ? decodeText(tree.get(file) as Buffer) : undefined),
    label: (file) => `${displayPath(folder)}/${file} at ${name}`,
  };
}

export async function readBase(ref: string, root: string): Promise<Base> {
  const commit = await mergeBase(ref, root);
  return { ref, commit, source: await baselinesAt(commit, root, `the merge base with ${ref}`) };
}

/**
 * Gives each case its baseline from the merge base, in place of the working tree's, and returns the assertions that
 * the branch removed or changed. A case that the branch added keeps its own.
 */
export async function useMergeBaseBaselines(
  cases: readonly PlannedCase[],
  { source }: Base,
  context: RunContext,
): Promise<Removal[]> {
  const removed: Removal[] = [];
  for (const planned of cases) {
    const { run } = planned;
    const file = caseFile(run);
    const text = source.text(file);
    if (text === undefined || run.problem !== undefined) continue;
    const own = run.baseline;
    try {
      if (stampOf(text) !== run.baseline_stamp)
        run.baseline = await applyCurrentMasks(parseBaseline(text, source.label(file)), planned, context);
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      run.problem = error.message;
      continue;
    }
    const base = run.baseline as Baseline;
    if (own && own !== base) {
      run.replayed_baseline = own;
      if (own.reason !== undefined && own.reason !== base.reason) run.accepted = { reason: own.reason, baseline: own };
    }
    const added = lacks(base, "allowances")
      ? []
      : (run.allowances ?? []).filter((one) => !base.allowances?.includes(one));
    const { suite_name, case_name } = run;
    removed.push(...added.map((allowance) => ({ suite_name, case_name, allowance })));
    const gone = base.verdicts.filter(({ id }) => !planned.graders.some((grader) => grader.id === id));
    removed.push(...gone.map(({ name }) => ({ suite_name, case_name, assertion: name })));
  }
  return removed;
}

/**
 * Lists the cases that the merge base has and the branch doesn't. A suite that wasn't loaded may be another job's, so
 * its cases count where the branch deleted their baselines, or where the run took all of `suites/`.
 */
export function removedCases(
  base: Base,
  disk: BaselineSource,
  defined: readonly CaseName[],
  isEverySuite: boolean,
): Removal[] {
  const loaded = new Set(defined.map((name) => suiteFolder(name.suite_name)));
  return unclaimedFiles(base.source, defined)
    .filter((file) => isEverySuite || loaded.has(file.split("/")[0] as string) || disk.text(file) === undefined)
    .map((file) => nameOfFile(base.source, file));
}
