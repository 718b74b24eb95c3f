import { identityOfBaseline, matchRenames } from "../../compare/renames.js";
import { type Baseline, type CaseName, fullName } from "../../core/baseline.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { groupBy } from "../../platform/group-by.js";
import { diskBaselines, folderOf, readBaseline, sharedFileError, unclaimedFiles } from "../../store/baselines.js";
import { caseFile, foldCase, suiteFolder } from "../../store/names.js";
import { isSameCase, type LoadedScope, type Owner, ownerOf, wouldBeLoaded } from "../../store/owners.js";
import type { Loaded } from "../load.js";
import type { AnyRunOptions } from "../options.js";
import { planCase } from "../plan-case.js";
import type { DefinedCase } from "../select.js";
import { identityOfCase } from "./case-identity.js";

/** How the baselines on the disk belong to the cases that a run has loaded. The maps' keys are full names. */
export interface Claims {
  renamed: Map<string, CaseName>;
  /** These cases can't be stored, since another's files are in their place. */
  problems: Map<string, string>;
  /** These files belong to no case, and their own would have been loaded. */
  gone: string[];
}

export function scopeOf(root: string, { suites, problems }: Loaded, options: AnyRunOptions): LoadedScope {
  return {
    root,
    suites: new Set(suites.map(({ suite }) => suite.name)),
    files: new Set(suites.flatMap(({ file }) => file ?? [])),
    isEverySuite: !options.files?.length && !options.suites && problems.length === 0,
    test: options.test,
  };
}

/** No other name leads to such a file, since nothing in it was replaced. */
const ONLY_ONE_NAME = /^[a-z\d/.-]{1,200}$/i;

const folded = (file: string): string => foldCase(file.normalize("NFC"));

/** Finds the cases that were renamed. All that are defined count, so that a filter can't change who gets a baseline. */
export function findClaims(
  defined: readonly DefinedCase[],
  scope: LoadedScope,
  credentials: readonly string[],
): Claims {
  const disk = diskBaselines(scope.root);
  const files = disk.files();
  const textAt = (file: string): string | undefined => ignoreHarnessError(() => disk.text(file));
  const ownerAt = (file: string): Owner | undefined => ownerOf(textAt(file), file);
  const namesakes = groupBy(files, folded);
  const folders = groupBy(files, (file) => folded(folderOf(file)));
  const problems = new Map<string, string>();
  const renamed = new Map<string, CaseName>();
  const refuse = (one: DefinedCase, file: string, owner: Owner): void =>
    void problems.set(fullName(one), sharedFileError(scope.root, file, owner, one).message);
  // Under a name that is this close, only a file that has surely lost its case may be taken over.
  const isGone = (owner: Owner): boolean =>
    wouldBeLoaded(owner, scope) &&
    (owner.test_file !== undefined ||
      scope.isEverySuite ||
      (typeof owner.suite_file === "string" && scope.files.size > 0));

  const unrecorded: DefinedCase[] = [];
  for (const one of defined) {
    const near = namesakes.get(folded(caseFile(one))) ?? [];
    const file = near.find((other) => other.normalize("NFC") === caseFile(one)) ?? near[0];
    if (file === caseFile(one) && (ONLY_ONE_NAME.test(file) || holdsName(textAt(file), one))) continue;
    const [neighbour] = folders.get(folded(suiteFolder(one.suite_name))) ?? [];
    const nearest = file ?? neighbour;
    const owner = nearest === undefined ? undefined : ownerAt(nearest);
    if (file === undefined) {
      if (neighbour && owner && owner.suite_name !== one.suite_name && !isGone(owner)) refuse(one, neighbour, owner);
      else unrecorded.push(one);
    } else if (owner && !isSameCase(owner, one)) {
      if (isGone(owner)) renamed.set(fullName(one), { suite_name: owner.suite_name, case_name: owner.case_name });
      else refuse(one, file, owner);
    }
  }

  const unclaimed = (): string[] => {
    const taken = new Set([...renamed.values()].map(caseFile));
    return unclaimedFiles(disk, defined).filter((file) => !taken.has(file.normalize("NFC")));
  };
  // Each test is a run of its own, which must not read the baselines of all the others for nothing.
  const ownFolders = new Set([...scope.suites].map(suiteFolder));
  const isWorthReading = (file: string): boolean =>
    !scope.test || unrecorded.length > 0 || ownFolders.has(folderOf(file));
  const gone = unclaimed().filter((file) => {
    const owner = isWorthReading(file) ? ownerAt(file) : undefined;
    return owner && wouldBeLoaded(owner, scope);
  });
  const olds =
    unrecorded.length === 0 ? [] : gone.flatMap((file) => ignoreHarnessError(() => readBaseline(disk, file)) ?? []);
  for (const { from, to } of matchBaselines(olds, unrecorded, credentials)) renamed.set(fullName(to), from);
  const left = new Set(unclaimed());
  return { renamed, problems, gone: gone.filter((file) => left.has(file)) };
}

/** Our own files start with their names, which spares a large run from parsing each of them twice. */
function holdsName(text: string | undefined, { case_name, suite_name }: CaseName): boolean {
  return text?.startsWith(JSON.stringify({ case_name, suite_name }, null, 2).slice(0, -2)) ?? false;
}

export function matchBaselines(
  baselines: readonly Baseline[],
  cases: readonly DefinedCase[],
  credentials: readonly string[],
): { from: CaseName; to: CaseName }[] {
  if (baselines.length === 0) return [];
  const identities = cases.map((one) => identityOfCase(planCase(one, {}), credentials));
  const nameOf = ({ suite_name, case_name }: CaseName): CaseName => ({ suite_name, case_name });
  return matchRenames(baselines.map(identityOfBaseline), identities).map(({ from, to }) => ({
    from: nameOf(from),
    to: nameOf(to),
  }));
}
