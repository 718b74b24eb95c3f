import { type CaseName, fullName } from "../core/baseline.js";
import { HarnessError } from "../platform/errors.js";
import { sha256 } from "../platform/json.js";

/** A file name may have 255 bytes. The rest is room for a trial's number and the extension. */
const MAX_NAME_BYTES = 240;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i;

/** No case's file can start with `@`. */
export const SHARED_FILE = /^@(?:system|(?:tool|input)-[\w-]*)-[0-9a-f]{12}\.txt$/;

/** Turns a suite's or case's name into a file name, which can never point outside its folder. */
export function safeName(name: string): string {
  if (/^[\w-]{1,200}$/.test(name) && !WINDOWS_DEVICE.test(name)) return name;
  const safe = name
    .normalize("NFC")
    .replace(/[^\p{L}\p{N}_.-]/gu, "_")
    .replace(/^\.+$/, (dots) => "_".repeat(dots.length))
    .replace(WINDOWS_DEVICE, "$1_");
  if (Buffer.byteLength(safe) <= MAX_NAME_BYTES) return safe || "_";
  const hash = `-${sha256(name).slice(0, 12)}`;
  const { read } = new TextEncoder().encodeInto(safe, new Uint8Array(MAX_NAME_BYTES - hash.length));
  return safe.slice(0, read) + hash;
}

export function suiteFolder(suiteName: string): string {
  // Windows drops a folder's final dot.
  return safeName(suiteName).replace(/\.$/, "_");
}

/** `<suite>/<case>.json`, which is the path under baselines/, recordings/ and a run's folder. */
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
