// A test runner makes many small runs, in several processes. Each becomes a part of one saved run, which reads as a whole.
import { renameSync } from "node:fs";
import { basename, join } from "node:path";
import type { Run } from "../core/run.js";
import { fileAction, makeFolder, readText, remove, writeAtomic } from "../platform/files.js";
import { fingerprint } from "../platform/json.js";
import { removeOldRuns } from "./old-runs.js";
import { isRunFolder, listRuns, newRunId, PARTS, runFolder } from "./runs.js";
import { saveEnd } from "./save-run.js";

const SESSION = "@session";

export interface Joining {
  /** It is the same in every worker of one start of the runner. */
  session: string;
  /** A later part with the same key, from a retry or from watch mode, takes this one's place. */
  key: string;
  keepRuns: number;
}

/** Moves a finished run into its session's run, and returns that run's folder. Call it with the root locked. */
export function joinRun(root: string, part: Run, { session, key, keepRuns }: Joining): string {
  const latest = listRuns(root, ["check", "record"]).find((folder) => readText(join(folder, SESSION)) === session);
  const earlier = latest !== undefined && isRunFolder(latest) ? latest : undefined;
  // Watch mode checks again after it has recorded, and that check must be the last run.
  const known = listRuns(root, [part.kind]).find((folder) => folder === earlier);
  const id = known ? basename(known) : newRunId(part.kind, new Date(part.started_at));
  const folder = runFolder(root, id);
  const target = join(folder, PARTS, fingerprint(key));
  makeFolder(join(folder, PARTS));
  saveEnd(runFolder(root, part.id), part);
  remove(target);
  fileAction("write", target, () => renameSync(runFolder(root, part.id), target));
  writeAtomic(join(folder, SESSION), session);
  // The header changes with every part, which is how `ui` notices one.
  saveEnd(folder, { ...part, id, cases: [] });
  if (!known) removeOldRuns(root, { id, kind: part.kind }, keepRuns);
  return folder;
}
