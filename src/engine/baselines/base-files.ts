// Reads the baselines of the merge base from git's objects, wherever the branch has moved them since.
import { existsSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { identityOfBaseline, matchRenames } from "../../compare/renames.js";
import type { Baseline } from "../../core/baseline.js";
import { ignoreHarnessError, isHarnessError } from "../../platform/errors.js";
import { locate, mergeBase, usualMergeBase } from "../../platform/git/repository.js";
import { listTree, readEntries, readTree, type TreeEntry } from "../../platform/git/tree.js";
import { groupBy } from "../../platform/group-by.js";
import { jsonEqual } from "../../platform/json.js";
import { displayPath } from "../../platform/paths.js";
import { decodeText } from "../../platform/text.js";
import { type BaselineSource, diskBaselines, folderOf, readBaseline } from "../../store/baselines.js";
import { sharedNamesIn } from "../../store/shared-files.js";
import { sharedInGit } from "../../store/shared-in-git.js";
import { codeChangedSince } from "./base-code.js";

export interface Base {
  ref: string;
  commit: string;
  source: BaselineSource;
  /** The files of code that the branch changed. They are looked for only if a baseline lists no requests. */
  changedCode?: string[];
}

const CASE_FILE = /^[^/]+\/[^/]+\.json$/;
const IN_ANY_ROOT = /^((?:.*\/)?baselines)\/([^/]+\/[^/]+\.json)$/s;

async function sourceOf(
  files: ReadonlyMap<string, Buffer>,
  root: string,
  label: BaselineSource["label"],
): Promise<BaselineSource> {
  const names = [...files.values()].flatMap((bytes) => sharedNamesIn(decodeText(bytes)));
  const shared = await sharedInGit(root, names);
  return {
    files: () => [...files.keys()],
    text: (file) => (files.has(file) ? decodeText(files.get(file) as Buffer) : undefined),
    shared: () => shared,
    label,
  };
}

/** Reads all the baselines of a commit from git's objects. `name` is what errors call the commit. */
export async function baselinesAt(commit: string, root: string, name: string): Promise<BaselineSource> {
  const folder = join(root, "baselines");
  const files = await readTree(commit, folder, (path) => CASE_FILE.test(path));
  return sourceOf(files, root, (file) => `${displayPath(folder)}/${file} at ${name}`);
}

/** With no ref, it takes the usual main branch, if the root is in a repository that has one. */
export async function findBase(ref: string | undefined, root: string): Promise<Base | undefined> {
  if (ref !== undefined) return readBase(ref, root);
  const commit = await usualMergeBase(root).catch((error: unknown) => {
    if (!isHarnessError(error)) throw error;
  });
  return commit ? readBase(commit, root) : undefined;
}

export async function readBase(ref: string, root: string): Promise<Base> {
  const commit = await mergeBase(ref, root);
  const folder = join(root, "baselines");
  const files = await readTree(commit, folder, (path) => CASE_FILE.test(path));
  const disk = diskBaselines(root);
  const lacking = disk.files().filter((file) => !files.has(file));
  if (lacking.length > 0 || files.size === 0) {
    const { top, path } = await locate(folder);
    const entries = (await listTree(commit, top)).filter(({ path, isLink }) => !isLink && path.endsWith(".json"));
    const search = { top, own: path, entries, disk, isRootNew: files.size === 0 };
    for (const [file, bytes] of await behindLinks(search, folder, lacking)) files.set(file, bytes);
    const left = lacking.filter((file) => !files.has(file));
    for (const [file, bytes] of await inOtherRoots(search, left)) if (!files.has(file)) files.set(file, bytes);
  }
  const label = (file: string): string => `${displayPath(folder)}/${file} at the merge base with ${ref}`;
  const lacksRequests = [...files.values()].some((bytes) => !bytes.includes('"http_calls"'));
  const changedCode = lacksRequests ? await codeChangedSince(commit, root) : undefined;
  return { ref, commit, source: await sourceOf(files, root, label), changedCode };
}

interface Search {
  top: string;
  /** The folder of today's baselines, from the top of the repository. */
  own: string;
  /** The JSON files of the whole merge base. */
  entries: TreeEntry[];
  disk: BaselineSource;
  isRootNew: boolean;
}

/** Git stores a link, and not what lies behind it, so a linked suite's files are read where they really are. */
function behindLinks(
  { top, entries }: Search,
  folder: string,
  lacking: readonly string[],
): Promise<Map<string, Buffer>> {
  const hashes = new Map(entries.map(({ path, hash }) => [path, hash]));
  const realOf = (path: string): string => relative(top, realpathSync.native(join(folder, path))).replaceAll("\\", "/");
  const present = lacking.filter((file) => existsSync(join(folder, file)));
  const found = present.flatMap((path) =>
    hashes.has(realOf(path)) ? { path, hash: hashes.get(realOf(path)) as string } : [],
  );
  // The files beside them belong to cases that the branch may have removed.
  for (const suite of new Set(found.map(({ path }) => folderOf(path)))) {
    const prefix = `${realOf(suite)}/`;
    for (const { path, hash } of entries) {
      const file = `${suite}/${path.slice(prefix.length)}`;
      if (path.startsWith(prefix) && CASE_FILE.test(file)) found.push({ path: file, hash });
    }
  }
  return readEntries(found, top);
}

/**
 * Finds the root that the lacking baselines came from, which is the one that has most of their cases. A root that is
 * still in its place may be another project's, so it counts only for a new root, and only with the suites that match.
 */
async function inOtherRoots(search: Search, lacking: readonly string[]): Promise<Map<string, Buffer>> {
  const { top, own, disk, isRootNew } = search;
  const stored = search.entries.flatMap(({ path, hash }) => {
    const [, folder, file] = IN_ANY_ROOT.exec(path) ?? [];
    const isCandidate = folder && file && folder !== own && (isRootNew || !existsSync(join(top, path)));
    return isCandidate ? { folder, path: file, hash } : [];
  });
  if (stored.length === 0) return new Map();
  const today = baselinesIn(disk, lacking);
  const roots = [];
  for (const [folder, entries] of groupBy(stored, (entry) => entry.folder)) {
    const files = await readEntries(entries, top);
    const olds = baselinesIn(await sourceOf(files, top, String), [...files.keys()]);
    const isGone = entries.every(({ path }) => !existsSync(join(top, folder, path)));
    if (olds.size > 0) roots.push({ files, isGone, matches: matchingFiles(olds, today, isGone) });
  }
  const [best] = roots.sort(
    (a, b) =>
      Number(b.isGone && b.matches.length > 0) - Number(a.isGone && a.matches.length > 0) ||
      b.matches.length - a.matches.length ||
      Number(b.isGone) - Number(a.isGone),
  );
  if (!best) return new Map();
  const suites = new Set(best.matches.map(folderOf));
  return new Map([...best.files].filter(([file]) => (best.isGone && isRootNew) || suites.has(folderOf(file))));
}

/** Another tool's folder may be named `baselines` too, so what doesn't read as a baseline is passed over. */
function baselinesIn(source: BaselineSource, files: readonly string[]): Map<string, Baseline> {
  return new Map(
    files.flatMap((file) => {
      const baseline = ignoreHarnessError(() => readBaseline(source, file));
      return baseline ? [[file, baseline]] : [];
    }),
  );
}

function matchingFiles(olds: Map<string, Baseline>, today: Map<string, Baseline>, isGone: boolean): string[] {
  const same = [...olds].flatMap(([file, { trace }]) =>
    today.has(file) && (isGone || jsonEqual(trace.input, today.get(file)?.trace.input)) ? file : [],
  );
  const taken = new Set(same);
  const [unclaimed = [], unrecorded = []] = [olds, today].map((side) =>
    [...side].flatMap(([file, baseline]) => (taken.has(file) ? [] : { ...identityOfBaseline(baseline), file })),
  );
  return [...same, ...matchRenames(unclaimed, unrecorded).map(({ from }) => from.file)];
}
