import { basename, dirname, resolve } from "node:path";
import type { Imported } from "../../importers/imported.js";
import { foldCase, safeName } from "../../store/names.js";

function candidatesOf({ names, file, part }: Imported): string[] {
  if (names) return names;
  const stem = [basename(file).replace(/\.(jsonl?|ndjson|txt|log)$/i, ""), part].filter(Boolean).join("-");
  return [stem, `${basename(dirname(resolve(file)))}-${stem}`];
}

/** A name for each trace that no other shares a file with: its shortest, else its longest, else that with a number. */
export function caseNames(traces: readonly Imported[], clean: (name: string) => string): string[] {
  const candidates = traces.map((trace) => candidatesOf(trace).map((name) => safeName(clean(name))));
  const wanted = new Map<string, number>();
  for (const [short = ""] of candidates) wanted.set(foldCase(short), (wanted.get(foldCase(short)) ?? 0) + 1);
  const taken = new Set<string>();
  return candidates.map(([short = "", long = short]) => {
    const stem = wanted.get(foldCase(short)) === 1 ? short : long;
    let name = stem;
    for (let number = 2; taken.has(foldCase(name)); number++) name = safeName(`${stem}-${number}`);
    taken.add(foldCase(name));
    return name;
  });
}
