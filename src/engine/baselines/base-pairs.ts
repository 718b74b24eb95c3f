// Pairs today's cases with the merge base's baselines, through renames, and finds those that the branch removed.
import { join } from "node:path";
import { describeWrite, storedWrites } from "../../compare/case-summary.js";
import { type CaseIdentity, identityOfBaseline, matchRenames } from "../../compare/renames.js";
import { type CaseName, fullName } from "../../core/baseline.js";
import type { Mask } from "../../core/mask.js";
import type { Removal } from "../../core/run.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { readTree } from "../../platform/git/tree.js";
import { groupBy } from "../../platform/group-by.js";
import { decodeText } from "../../platform/text.js";
import { maskTrace } from "../../redact/masks.js";
import { type BaselineSource, diskBaselines, nameOfFile, readBaseline, unclaimedFiles } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import { type LoadedScope, type Owner, ownerOf, wouldBeLoaded } from "../../store/owners.js";
import { REMOVALS_FOLDER, readRemoval } from "../../store/removals.js";
import type { Base } from "./base-files.js";

/** The suites' cases, and the names that the working tree still has their baselines under. */
export interface Today {
  defined: readonly CaseName[];
  renamed: ReadonlyMap<string, CaseName>;
  scope: LoadedScope;
}

export interface BasePairs {
  /** It maps each of today's files to the merge base's file of the same case. */
  fileAtBase: Map<string, string>;
  /** These files of the merge base belong to no case any more. */
  removed: string[];
}

export function pairWithBase({ source }: Base, { defined, renamed, scope }: Today): BasePairs {
  const disk = diskBaselines(scope.root);
  const onDisk = new Map(disk.files().map((file) => [file, file]));
  for (const one of defined) {
    const old = renamed.get(fullName(one));
    if (old) onDisk.delete(caseFile(old));
    onDisk.set(caseFile(one), caseFile(old ?? one));
  }
  // A suite that wasn't loaded may be another job's, unless the run took all of the default ones.
  const isLeftBehind = (file: string): boolean => {
    if (!onDisk.has(file)) return true;
    const atBase: Owner = ownerOf(source.text(file), file) ?? nameOfFile(source, file);
    // A test is in none of the default suites, and the branch may have moved it to another file.
    const now = ownerOf(disk.text(file), file);
    if (now?.test_file !== undefined) return wouldBeLoaded(now, scope);
    return scope.isEverySuite || wouldBeLoaded(atBase, scope);
  };
  const unloaded = unclaimedFiles(source, [...defined, ...renamed.values()]);
  const unclaimed = new Set(unloaded.filter(isLeftBehind));
  const atBase = new Set(source.files());
  const fileAtBase = new Map<string, string>();
  const added: [string, string][] = [];
  for (const [file, stored] of onDisk) {
    const same = [file, stored].find((one) => atBase.has(one));
    if (same === undefined) added.push([file, stored]);
    else if (!unclaimed.has(same)) fileAtBase.set(file, same);
  }
  if (added.length > 0) {
    // A rename leaves a baseline in its place if that names no suite file, since it may be another job's.
    const mayBeCopied = unloaded.filter((file) => {
      const owner = ownerOf(source.text(file), file);
      return !owner?.suite_file && !owner?.test_file;
    });
    const olds = [...new Set([...unclaimed, ...mayBeCopied])].flatMap((file) => identityOf(source, file, file));
    const news = added.flatMap(([file, stored]) => identityOf(disk, stored, file));
    for (const { from, to } of withNamesakes(olds, news)) {
      fileAtBase.set(to.file, from.file);
      unclaimed.delete(from.file);
    }
  }
  return { fileAtBase, removed: [...unclaimed] };
}

type Identity = CaseIdentity & { file: string };

function identityOf(source: BaselineSource, stored: string, file: string): Identity[] {
  const baseline = ignoreHarnessError(() => readBaseline(source, stored));
  return baseline ? [{ ...identityOfBaseline(baseline), file }] : [];
}

/** A case that kept its name in another suite is compared too, since a wrong pair can only fail the check. */
function withNamesakes(olds: Identity[], news: Identity[]): { from: Identity; to: Identity }[] {
  const pairs = matchRenames(olds, news);
  const paired = new Set(pairs.flatMap(({ from, to }) => [from, to]));
  const left = groupBy(
    olds.filter((one) => !paired.has(one)),
    ({ case_name }) => case_name,
  );
  for (const to of news) {
    const from = paired.has(to) ? undefined : left.get(to.case_name)?.shift();
    if (from) pairs.push({ from, to });
  }
  return pairs;
}

/** The masks of every loaded suite count, since an old baseline may hold what a new one hides. */
export interface Hiding {
  masks: readonly Mask[];
  credentials: readonly string[];
}

/** Whoever accepts that a case is gone must see what it wrote and asserted. */
export function removedCase(source: BaselineSource, file: string, { masks, credentials }: Hiding): Removal {
  const name = nameOfFile(source, file);
  const baseline = ignoreHarnessError(() => readBaseline(source, file));
  if (!baseline) return name;
  const { trace, text } = maskTrace(baseline.trace, masks, credentials);
  const writes = storedWrites({ ...baseline, trace }).map(describeWrite);
  return { ...name, writes, assertions: baseline.verdicts.map((verdict) => text(verdict.name)) };
}

/** A removal has a reason once `prune --reason` has deleted its baseline. One that the merge base holds excuses nothing. */
export async function removedCases(
  base: Base,
  { removed }: BasePairs,
  root: string,
  hiding: Hiding,
): Promise<Removal[]> {
  if (removed.length === 0) return [];
  const disk = diskBaselines(root);
  const earlier = await readTree(base.commit, join(root, REMOVALS_FOLDER));
  return removed.map((file) => {
    const name = removedCase(base.source, file, hiding);
    const removal = disk.text(file) === undefined ? readRemoval(root, name) : undefined;
    const isNew = removal && !decodeText(earlier.get(caseFile(name)) ?? Buffer.of()).includes(removal.at);
    return isNew ? { ...name, reason: removal.reason } : name;
  });
}
