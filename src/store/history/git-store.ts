// Keeps the history in git, under a ref of its own. Files are only added and deleted, and their names come from their
// content, so any two copies merge by taking the files of both.
import { join, relative } from "node:path";
import type { HistoryEntry } from "../../core/evidence.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { splitAtExisting } from "../../platform/git/folders.js";
import { readObjects } from "../../platform/git/objects.js";
import { commitsUnder, commitToRef, filesOf, newestOf, type SideFile } from "../../platform/git/side-ref.js";
import { sha256 } from "../../platform/json.js";
import { folderHolding } from "../../platform/paths.js";
import { NewerFormatError } from "../stored-json.js";
import { decodeHistory, encodeHistory, type Histories } from "./format.js";

/** Every ref here is read. A fetch goes to another one than we write, so it can't replace what was added in this clone. */
const REFS = "refs/agentprdiff/";
export const OWN_REF = `${REFS}evidence`;
export const FETCH_COMMAND = `git fetch origin '+${OWN_REF}*:${REFS}origin/evidence*'`;

/** With more files than this, a project's older ones are summed up in one, so that reading stays quick. */
const MOST_FILES = 48;
const KEPT_FILES = 24;
/** A key that no run has added to for this long belongs to a prompt or a case that is gone. */
const UNUSED_MS = 180 * 24 * 60 * 60 * 1000;
const MOST_TRIES = 20;

/** Where a project's history lives: the top of its working tree, and its folder under the ref. */
export type HistoryPlace = { top: string; folder: string };
type Merge = (entries: readonly HistoryEntry[]) => HistoryEntry[];

/** It is undefined outside a repository. The folder depends only on the root's path there, so worktrees and clones share it. */
export function historyPlace(root: string): HistoryPlace | undefined {
  const { existing, rest } = splitAtExisting(root);
  const top = folderHolding(".git", existing);
  if (top === undefined) return undefined;
  return { top, folder: sha256(relative(top, join(existing, rest)).replaceAll("\\", "/").normalize()).slice(0, 12) };
}

/** The newest commits of all the refs, and the files of each. */
async function listCopies(top: string): Promise<{ tips: string[]; lists: SideFile[][] }> {
  const tips = await newestOf(top, await commitsUnder(top, REFS));
  return { tips, lists: await Promise.all(tips.map((tip) => filesOf(top, tip))) };
}

/** A project's files, oldest first. */
function filesIn(folder: string, lists: readonly SideFile[][]): SideFile[] {
  const byPath = new Map(lists.flat().map((file) => [file.path, file]));
  return [...byPath.values()]
    .filter(({ path }) => path.startsWith(`${folder}/`))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

async function readFiles(top: string, files: readonly SideFile[], keys?: ReadonlySet<string>) {
  const objects = await readObjects(
    top,
    files.map(({ hash }) => hash),
  );
  return files.map(({ path }, at) => ({
    path,
    content: catchHarnessError(() => decodeHistory(objects[at]?.content.toString() ?? "", path, keys)),
  }));
}

function gather(files: Awaited<ReturnType<typeof readFiles>>): Histories {
  const all: Histories = new Map();
  for (const { content } of files)
    for (const [key, filed] of isHarnessError(content) ? [] : content) {
      const joined = all.get(key) ?? new Map<string, HistoryEntry[]>();
      for (const [recording, entries] of filed) joined.set(recording, [...(joined.get(recording) ?? []), ...entries]);
      all.set(key, joined);
    }
  return all;
}

/** Returns the entries as they are stored, in which a run may stand twice, and says what could not be read. */
export async function readHistories(
  { top, folder }: HistoryPlace,
  keys: () => ReadonlySet<string> | undefined,
): Promise<{ histories: Histories; problems: string[] }> {
  try {
    const found = filesIn(folder, (await listCopies(top)).lists);
    const files = found.length > 0 ? await readFiles(top, found, keys()) : [];
    const errors = files.flatMap(({ content }) => (isHarnessError(content) ? content.message : []));
    const more = errors.length > 1 ? ` ${errors.length} files are like that.` : "";
    return {
      histories: gather(files),
      problems: errors[0] ? [`Part of the history can't be read: ${errors[0]}${more}`] : [],
    };
  } catch (error) {
    if (!isHarnessError(error)) throw error;
    const advice = `Delete the damaged ref with 'git update-ref -d', or its file in .git/${REFS}, and fetch it again.`;
    return { histories: new Map(), problems: [`The history can't be read: ${error.message}\n${advice}`] };
  }
}

/** Adds a run's entries, and merges the fetched copies in. It starts again if another process was there first. */
export async function addHistories(
  place: HistoryPlace,
  run: { started_at: string; commit: string | null },
  added: Histories,
  merge: Merge,
): Promise<void> {
  const { top, folder } = place;
  const fileOf = (time: string, histories: Histories, ending = ""): { path: string; text: string } => {
    const text = encodeHistory(histories);
    return { path: `${folder}/${time.replace(/\W/g, "")}-${sha256(text).slice(0, 12)}${ending}.json`, text };
  };
  const fresh = fileOf(run.started_at, added);
  for (let tries = 1; ; tries++) {
    const { tips, lists } = await listCopies(top);
    const files = filesIn(folder, lists);
    if (files.some(({ path }) => path === fresh.path)) return;
    const old = files.length >= MOST_FILES ? await sumUp(top, files, run.started_at, added, merge) : undefined;
    try {
      return await commitToRef(top, {
        ref: OWN_REF,
        parents: tips,
        message: `Add the trials of a run at ${run.commit}\n`,
        linked: lists.slice(1).flat(),
        // The name of a sum sorts before any time. Git packs files as deltas of those whose names end alike.
        written: [fresh, ...(old ? [fileOf("0", old.histories, "-earlier-runs")] : [])],
        deleted: old?.paths ?? [],
      });
    } catch (error) {
      const isRace = isHarnessError(error) && /Not updating|cannot lock ref/.test(error.message);
      if (!isRace || tries === MOST_TRIES) throw error;
    }
  }
}

/** A file of a later release stays as it is, and a damaged one goes. */
async function sumUp(top: string, files: readonly SideFile[], now: string, added: Histories, merge: Merge) {
  const read = await readFiles(top, files);
  const old = read.slice(0, -KEPT_FILES).filter(({ content }) => !(content instanceof NewerFormatError));
  const all = gather(read);
  const isInUse = (key: string): boolean =>
    added.has(key) ||
    [...(all.get(key)?.values() ?? [])]
      .flat()
      .some(({ at, until = at }) => Date.parse(now) - Date.parse(until) < UNUSED_MS);
  const histories: Histories = new Map([...gather(old)].filter(([key]) => isInUse(key)));
  for (const filed of histories.values())
    for (const [recording, entries] of filed) filed.set(recording, merge(entries));
  return { paths: old.map(({ path }) => path), histories };
}
