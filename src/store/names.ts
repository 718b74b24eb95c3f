import { type CaseName, fullName } from "../core/baseline.js";
import { HarnessError } from "../platform/errors.js";
import { sha256 } from "../platform/json.js";

/** Disks take 255 bytes. The rest is room for a trial's number and the extension. */
const MAX_NAME_BYTES = 240;
/** Not a literal, which every start would have to read, though few names need it. */
const NOT_KEPT = String.raw`[^\p{L}\p{N}_.-]`;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i;

/** A suite's or case's name as it stands on disk. It can never leave its folder. */
export function safeName(name: string): string {
  if (/^[\w-]{1,200}$/.test(name) && !WINDOWS_DEVICE.test(name)) return name;
  const safe = name
    .normalize("NFC")
    .replace(new RegExp(NOT_KEPT, "gu"), "_")
    .replace(/^\.+$/, (dots) => "_".repeat(dots.length))
    .replace(WINDOWS_DEVICE, "$1_");
  if (Buffer.byteLength(safe) <= MAX_NAME_BYTES) return safe || "_";
  const hash = `-${sha256(name).slice(0, 12)}`;
  const { read } = new TextEncoder().encodeInto(safe, new Uint8Array(MAX_NAME_BYTES - hash.length));
  return safe.slice(0, read) + hash;
}

/** Each of a suite's cases asks several times. */
let last: { name?: string; folder: string } = { folder: "" };

export function suiteFolder(suiteName: string): string {
  // Windows drops a folder's final dot.
  if (suiteName !== last.name) last = { name: suiteName, folder: safeName(suiteName).replace(/\.$/, "_") };
  return last.folder;
}

/** `<suite>/<case>.json`, as it stands under baselines/, recordings/ and a run's folder. */
export function caseFile(name: CaseName): string {
  return `${suiteFolder(name.suite_name)}/${safeName(name.case_name)}.json`;
}

/** What a disk that ignores letter case makes of a name. */
export function foldCase(file: string): string {
  return file.toUpperCase().toLowerCase();
}

/** Refuses two cases that would share a file on any disk. */
export function requireDistinctFiles(names: readonly (CaseName & { file?: string })[]): void {
  const owners = new Map<string, CaseName>();
  for (const name of names) {
    const file = caseFile(name);
    const owner = owners.get(foldCase(file));
    owners.set(foldCase(file), name);
    if (!owner) continue;
    const clash =
      fullName(owner) === fullName(name)
        ? `suite '${name.suite_name}' has two cases named '${name.case_name}'`
        : `the cases '${fullName(owner)}' and '${fullName(name)}' would share the baseline ${file}`;
    throw new HarnessError(`${name.file ? `${name.file}: ` : ""}${clash}. Rename one of them.`);
  }
}
