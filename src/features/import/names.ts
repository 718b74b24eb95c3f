import { basename, dirname, resolve } from "node:path";
import { foldCase, safeName } from "../../store/names.js";
import type { Imported } from "./imported.js";

const MOST_FOLDERS = 3;

/** Offers the file's name, then that with more of its folders, since runs are often in `TASK/agent/trajectory.json`. */
function candidatesOf({ names, file, part }: Imported): string[] {
  if (names) return names;
  const candidates = [[basename(file).replace(/\.(jsonl?|ndjson|txt|log)$/i, ""), part].filter(Boolean).join("-")];
  for (let folder = dirname(resolve(file)); candidates.length <= MOST_FOLDERS; folder = dirname(folder)) {
    candidates.push(`${basename(folder)}-${candidates.at(-1)}`);
  }
  return candidates;
}

/** Gives each trace the shortest name whose file no other trace would share, or else a numbered name. */
export function caseNames(traces: readonly Imported[], clean: (name: string) => string): string[] {
  const candidates = traces.map((trace) => candidatesOf(trace).map((name) => safeName(clean(name))));
  const wanted = new Map<string, number>();
  for (const names of candidates) {
    for (const name of new Set(names.map(foldCase))) wanted.set(name, (wanted.get(name) ?? 0) + 1);
  }
  let number = 0;
  return candidates.map((names) => {
    const own = names.find((name) => wanted.get(foldCase(name)) === 1);
    if (own !== undefined) return own;
    for (;;) {
      const name = safeName(`${names[0]}-${++number}`);
      if (!wanted.has(foldCase(name))) return name;
    }
  });
}
