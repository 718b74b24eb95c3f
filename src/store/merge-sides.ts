import type { Baseline, Recording } from "../core/baseline.js";
import { ignoreHarnessError } from "../platform/errors.js";
import { type MergeSide, readMergeSides, splitConflict } from "../platform/git/conflicts.js";
import type { JsonObject } from "../platform/json.js";
import { parseBaseline, parseUnpacked } from "./baseline-format.js";
import { loansOf } from "./borrowed.js";
import { readStored } from "./changes.js";
import { pairIdsIn, parseRecording } from "./pairs.js";
import { type SharedFiles, sharedNamesIn, sharedOnDisk } from "./shared-files.js";
import { sharedInGit } from "./shared-in-git.js";

/** One version of a case's files. Where it has both, they were made together. */
export interface Side {
  baseline?: Baseline;
  recording?: Recording;
}

/** Finds the versions from which each `<suite>/<case>.json` was merged. A mix that nobody recorded is left out. */
export async function sidesOf(
  root: string,
  files: readonly string[],
  check: (json: Recording) => void,
): Promise<Map<string, Side[]>> {
  if (files.length === 0) return new Map();
  const pathsOf = (file: string): string[] => [`baselines/${file}`, `recordings/${file}`];
  const { unmerged, commits } = await readMergeSides(root, files.flatMap(pathsOf));
  const marked = [0, 1].map(
    (at): MergeSide =>
      (path) => {
        const text = readStored(root, path);
        const side = text && splitConflict(text)[at];
        // Without an id, nothing shows whether a recording's side is a mix.
        return side === text || path.startsWith("baselines/") || pairIdsIn(side).length > 0 ? side : undefined;
      },
  );
  const entries = files.map((file): [string, (string | undefined)[][]] => {
    const paths = pathsOf(file);
    const ids = paths.flatMap((path) => pairIdsIn(readStored(root, path)));
    const isRelated = (side: MergeSide): boolean =>
      paths.some((path) => pairIdsIn(side(path)).some((id) => ids.includes(id)));
    const versions = [...unmerged, ...commits.filter(isRelated), ...marked].map((side) => paths.map(side));
    return [file, versions];
  });
  const names = entries.flatMap(([, versions]) => versions.flatMap(([baseline]) => sharedNamesIn(baseline)));
  const folders = [...new Set(files.map((file) => file.split("/")[0] as string))];
  const shared = await sharedInGit(
    root,
    names,
    folders.map((folder) => sharedOnDisk(root, folder)),
  );
  return new Map(entries.map(([file, versions]) => [file, pairUp(versions, shared, check)]));
}

function pairUp(
  versions: readonly (string | undefined)[][],
  shared: SharedFiles,
  check: (json: Recording) => void,
): Side[] {
  const texts = [...new Set(versions.flatMap(([baseline]) => baseline ?? []))];
  const loans = loansOf(
    texts.flatMap<JsonObject>((text) => ignoreHarnessError(() => parseUnpacked(text, "", shared)) ?? []),
  );
  const sides = new Map<unknown, Side>();
  for (const [baselineText = "", recordingText = ""] of versions) {
    const baseline = ignoreHarnessError(() => parseBaseline(baselineText, "", shared));
    const stored = ignoreHarnessError(() => parseRecording(recordingText, "", check, () => loans));
    // Files of version 1 have no id, so only lying side by side makes them a pair.
    const unnamed = recordingText.replaceAll("\r\n", "\n") || baselineText;
    for (const [id, part] of [
      [baseline?.pair_id, baseline && { baseline }],
      [stored?.pair_id, stored?.isIntact && { recording: stored.recording }],
    ] as const) {
      if (part) sides.set(id ?? unnamed, { ...part, ...sides.get(id ?? unnamed) });
    }
  }
  return [...sides.values()];
}
