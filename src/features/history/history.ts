import { join, posix } from "node:path";
import { type Figures, figuresDelta, figuresOf, totalFigures, UNKNOWN_FIGURES } from "../../compare/baselines.js";
import { HarnessError } from "../../platform/errors.js";
import type { Commit } from "../../platform/git/commit.js";
import { commitsTouching, type Listing, listFolderAt, pathsDeleted } from "../../platform/git/history.js";
import { isShallow, locate, resolveCommit } from "../../platform/git/repository.js";
import { readEntries } from "../../platform/git/tree.js";
import { groupBy } from "../../platform/group-by.js";
import { decodeText } from "../../platform/text.js";
import { diskBaselines } from "../../store/baselines.js";
import { safeName, suiteFolder } from "../../store/names.js";
import { sharedNamesIn } from "../../store/shared-files.js";
import { sharedInGit } from "../../store/shared-in-git.js";
import { changeBetween, readVersion, type Version } from "./baseline-change.js";
import { renamedFiles } from "./renamed-files.js";
import { reviewVersions } from "./review.js";
import { filesNamed, listKnown } from "./show-baseline.js";
import type { CaseChange, History, HistoryEntry } from "./types.js";

/** Versions are read this many at a time, so that a long history of a large suite is never in memory whole. */
const FILES_AT_ONCE = 2000;

/** A suite's folder, from the top of the repository, and the one file of it that matters, if only one does. */
type BaselineFolder = { top: string; folder: string; file: string | undefined };

/** A commit, with the suite's files in it and in each of its parents. */
type CommitFiles = { commit: Commit; files: Listing; parents: Listing[]; movedFrom?: string };

/** The commits that changed a case's baseline, or any of a suite's. `most` bounds how many are described. */
export async function baselineHistory(
  root: string,
  suiteName: string,
  caseName: string | undefined,
  most: { commits?: number; cases?: number },
): Promise<History> {
  const onDisk = diskBaselines(root).files();
  const [known] = filesNamed(onDisk, suiteName, caseName);
  const [suite = "", file] = known?.normalize("NFC").split("/") ?? [
    suiteFolder(suiteName),
    `${safeName(caseName ?? "")}.json`,
  ];
  const [{ top, path }, head, shallow] = await Promise.all([
    locate(join(root, "baselines", suite)),
    resolveCommit("HEAD", root),
    isShallow(root),
  ]);
  const place = { top, folder: path, file: caseName === undefined ? undefined : file };
  const steps = await commitsFrom(head, place);
  if (steps.length === 0) {
    const name = caseName === undefined ? suiteName : `${suiteName}/${caseName}`;
    const next = known ? " Commit it first." : listKnown(onDisk, suiteName) || " Check the name, and --root.";
    throw new HarnessError(`no commit holds a baseline of ${name}.${next}`);
  }
  const entries = await describeCommits(steps.slice(0, most.commits), place, most.cases);
  const omitted = steps.length - entries.length;
  return { suite_name: suiteName, case_name: caseName ?? null, entries, omitted, shallow };
}

/** Lists the commits, newest first. If the files had another root or name before, it continues with the history there. */
async function commitsFrom(start: string, place: BaselineFolder): Promise<CommitFiles[]> {
  const commits = await commitsTouching(place.top, start, posix.join(place.folder, place.file ?? ""));
  const listings = await listingsAt(
    commits.flatMap(({ hash, parents }) => [hash, ...parents]),
    place,
  );
  const at = (hash: string): Listing => listings.get(hash) as Listing;
  const steps: CommitFiles[] = commits
    .map((commit) => ({ commit, files: at(commit.hash), parents: commit.parents.map(at) }))
    .filter(({ files, parents }) => changedFiles(files, parents.slice(0, 1)).length > 0);

  for (const [index, step] of steps.entries()) {
    const [parent] = step.commit.parents;
    if (!parent) continue;
    if (step.parents.some((files) => files.size > 0)) {
      step.parents[0] = await underNewNames(step.parents[0] as Listing, step.files, place.top);
      continue;
    }
    const deleted = await pathsDeleted(place.top, parent, step.commit.hash);
    const folder = formerFolder(deleted, step.files, place);
    const former = folder === undefined ? await formerName(deleted, parent, step.files, place) : { ...place, folder };
    if (!former) continue;
    const before = (await listingsAt([parent], former)).get(parent) as Listing;
    const parents = [await underNewNames(before, step.files, place.top)];
    return [...steps.slice(0, index), { ...step, parents, movedFrom: folder }, ...(await commitsFrom(parent, former))];
  }
  return steps;
}

function listingsAt(commits: string[], { top, folder, file }: BaselineFolder): Promise<Map<string, Listing>> {
  return listFolderAt(top, commits, folder, (name) => (file === undefined ? name.endsWith(".json") : name === file));
}

/** Files are matched by name, since git's rename detection would take any two cases of one suite for each other. */
function formerFolder(deleted: readonly string[], files: Listing, { folder }: BaselineFolder): string | undefined {
  const ending = `/baselines/${posix.basename(folder)}`;
  const moved = deleted.find((path) => files.has(posix.basename(path)) && `/${posix.dirname(path)}`.endsWith(ending));
  return moved && posix.dirname(moved);
}

/** Finds where a renamed case was, or the suite that most of a renamed suite's cases were in. */
async function formerName(
  deleted: readonly string[],
  parent: string,
  files: Listing,
  place: BaselineFolder,
): Promise<BaselineFolder | undefined> {
  const baselines = deleted.filter((path) => /(^|\/)baselines\/[^/]+\/[^/]+\.json$/.test(path));
  const renames = await renamedFiles(place.top, new Map(baselines.map((path) => [path, `${parent}:${path}`])), files);
  const [folder, paths] =
    [...groupBy(renames.values(), posix.dirname)].find(([, some]) => some.length * 2 > files.size) ?? [];
  return folder && paths ? { ...place, folder, file: place.file && posix.basename(paths[0]) } : undefined;
}

/** Gives the files of renamed cases the names that they have afterwards, so that each is compared with itself. */
async function underNewNames(before: Listing, after: Listing, top: string): Promise<Listing> {
  const onlyIn = (one: Listing, other: Listing): Listing => new Map([...one].filter(([name]) => !other.has(name)));
  const renamed = new Map(before);
  for (const [now, was] of await renamedFiles(top, onlyIn(before, after), onlyIn(after, before))) {
    renamed.set(now, before.get(was) as string);
    renamed.delete(was);
  }
  return renamed;
}

/** The files that differ from their versions in every parent. */
function changedFiles(files: Listing, parents: readonly Listing[]): string[] {
  const names = new Set([...files.keys(), ...(parents[0]?.keys() ?? [])]);
  return [...names].filter((name) => parents.every((parent) => parent.get(name) !== files.get(name))).sort();
}

async function describeCommits(
  steps: readonly CommitFiles[],
  place: BaselineFolder,
  mostCases?: number,
): Promise<HistoryEntry[]> {
  const figures = new Map<string, Figures>();
  const totalOf = (files: Listing | undefined): Figures | null =>
    files?.size ? totalFigures([...files.values()].map((hash) => figures.get(hash) as Figures)) : null;
  const entries: HistoryEntry[] = [];
  for (let next = 0; next < steps.length; ) {
    const batch: { step: CommitFiles; changed: string[] }[] = [];
    const wanted = new Map<string, string>();
    for (let step = steps[next]; step && wanted.size < FILES_AT_ONCE; step = steps[++next]) {
      const changed = changedFiles(step.files, step.parents);
      batch.push({ step, changed });
      const isChanged = new Set(changed);
      for (const [name, hash] of [...step.files, ...(step.parents[0] ?? [])]) {
        if (isChanged.has(name) || !figures.has(hash)) wanted.set(hash, name);
      }
    }
    const versions = await readVersions(wanted, place.top);
    for (const [hash, version] of versions)
      figures.set(hash, version?.baseline ? figuresOf(version.baseline) : UNKNOWN_FIGURES);
    for (const { step, changed } of batch) {
      const [before, after] = [totalOf(step.parents[0]), totalOf(step.files)];
      entries.push({
        commit: step.commit,
        moved_from: step.movedFrom,
        changed: changed.length,
        changes: changed.slice(0, mostCases).map((name) => changeIn(step, name, versions, place)),
        review: reviewVersions(
          changed.map((name) => versionsIn(step, name, versions)),
          step.files.size - changed.filter((name) => step.files.has(name)).length,
        ),
        cases: step.files.size,
        figures: after,
        delta: before && after && figuresDelta(before, after),
      });
    }
  }
  return entries;
}

/** `names` gives each hash its file's name. */
async function readVersions(names: ReadonlyMap<string, string>, top: string): Promise<Map<string, Version>> {
  const blobs = await readEntries(
    [...names.keys()].map((hash) => ({ path: hash, hash })),
    top,
  );
  const texts = [...blobs].map(([hash, bytes]) => [hash, decodeText(bytes)] as const);
  const shared = await sharedInGit(
    top,
    texts.flatMap(([, text]) => sharedNamesIn(text)),
  );
  return new Map(texts.map(([hash, text]) => [hash, readVersion(text, names.get(hash) as string, shared)]));
}

function changeIn(
  step: CommitFiles,
  name: string,
  versions: Map<string, Version>,
  { folder }: BaselineFolder,
): CaseChange {
  return changeBetween(`${posix.basename(folder)}/${name}`, ...versionsIn(step, name, versions));
}

function versionsIn({ parents, files }: CommitFiles, name: string, versions: Map<string, Version>): [Version, Version] {
  return [versions.get(parents[0]?.get(name) ?? ""), versions.get(files.get(name) ?? "")];
}
