import { join } from "node:path";
import { type Baseline, type CaseName, FORMAT_VERSION, fullName, type Recording } from "../core/baseline.js";
import { HarnessError, ignoreHarnessError } from "../platform/errors.js";
import { fileAction } from "../platform/files.js";
import { isObject, type JsonObject, sha256, tryParseJson } from "../platform/json.js";
import { displayPath } from "../platform/paths.js";
import { requirePromptsWithinLimit } from "./abridge.js";
import { encodeBaseline, parseBaseline, parseUnpacked } from "./baseline-format.js";
import { type Loans, loansOf } from "./borrowed.js";
import { asOneChange, listStored, readStored, writeStored } from "./changes.js";
import { caseFile, foldCase, suiteFolder } from "./names.js";
import { type DefinedIn, isSameCase, type LoadedScope, ownerOf, placeOf, wouldBeLoaded } from "./owners.js";
import { baselineFileText, packBaseline } from "./packed-baseline.js";
import { encodeRecording, pairIdsIn, parseRecording, requirePair } from "./pairs.js";
import { markRecordingsGenerated } from "./root.js";
import { deleteUnusedFiles, isSharingPending } from "./share.js";
import { intactFiles, type SharedFiles, sharedNamesIn, sharedOnDisk } from "./shared-files.js";
import { SharedFileError } from "./stored-json.js";
import { SUITE_RECORDING_FILE } from "./suite-recordings.js";

/** Baseline files by `<suite>/<case>.json`: those on the disk, or those of a git commit. */
export interface BaselineSource {
  files(): string[];
  text(file: string): string | undefined;
  /** The shared files that a baseline can use. */
  shared(file: string): SharedFiles;
  /** How errors name a file. */
  label(file: string): string;
}

export function diskBaselines(root: string): BaselineSource {
  const shown = displayPath(join(root, "baselines"));
  const ofSuites = new Map<string, SharedFiles>();
  return {
    shared: (file) => {
      const folder = folderOf(file);
      if (!ofSuites.has(folder)) ofSuites.set(folder, sharedOnDisk(root, folder));
      return ofSuites.get(folder) as SharedFiles;
    },
    files: () => listStored(root, "baselines"),
    text: (file) => readStored(root, `baselines/${file}`),
    label: (file) => `${shown}/${file}`,
  };
}

/** `onText` gets the text that is parsed, also if that then fails. */
export function readBaseline(
  source: BaselineSource,
  file: string,
  onText?: (text: string | undefined) => void,
): Baseline | undefined {
  const text = source.text(file);
  onText?.(text);
  try {
    return text === undefined ? undefined : parseBaseline(text, source.label(file), source.shared(file));
  } catch (error) {
    // Another command may have replaced the baseline, and deleted its shared file, between the two reads.
    if (error instanceof SharedFileError && source.text(file) !== text) return readBaseline(source, file, onText);
    throw error;
  }
}

/** Tells whether a baseline file has changed since a run read it, whatever git did to its line endings. */
export function stampOf(text: string | undefined): string | undefined {
  return text === undefined ? undefined : sha256(text.replaceAll("\r\n", "\n")).slice(0, 16);
}

/** A case, and the name that its files have until `record` or `accept` moves them. */
export type StoredCase = CaseName & DefinedIn & { renamed_from?: CaseName };

/** Returns the name under which a case's files lie now. */
export function storedName(root: string, name: StoredCase): CaseName {
  const holds = (one: CaseName): boolean => {
    const owner = ownerOf(readStored(root, `baselines/${caseFile(one)}`), caseFile(one));
    return owner !== undefined && isSameCase(owner, one);
  };
  return name.renamed_from && !holds(name) && holds(name.renamed_from) ? name.renamed_from : name;
}

/**
 * `check` throws a HarnessError if the recording is malformed. It must belong with `baseline`, which is by default the
 * one on the disk.
 */
export function readRecording(
  root: string,
  name: StoredCase,
  check: (json: Recording) => void,
  baseline?: Baseline,
  disk: BaselineSource = diskBaselines(root),
): Recording | undefined {
  const file = caseFile(storedName(root, name));
  const text = readStored(root, `recordings/${file}`);
  if (text === undefined) return undefined;
  const label = displayPath(join(root, "recordings", file));
  const fromDisk = (): Loans => {
    const held = ignoreHarnessError(() => parseUnpacked(disk.text(file) ?? "", file, disk.shared(file)));
    return loansOf(held ? [held] : []);
  };
  // The given baseline saves parsing the file again, unless a new mask has changed its texts.
  const fromMemory = (): Loans => loansOf(baseline ? [baseline.trace] : []);
  const stored = parseRecording(text, label, check, fromMemory, fromDisk);
  const onDisk = baseline ? undefined : readStored(root, `baselines/${file}`);
  requirePair(stored, label, onDisk === undefined ? baseline : { pair_id: pairIdsIn(onDisk).at(-1) });
  return stored.recording;
}

export function hasRecordingFile(root: string, name: CaseName): boolean {
  return readStored(root, `recordings/${caseFile(name)}`) !== undefined;
}

/**
 * Writes a baseline and the recording of the same trial, as one. Without a recording, it deletes the older one.
 * `definedIn` gives the suite's file. Call `shareTexts` once all are written.
 */
export function writeBaseline(
  root: string,
  baseline: Baseline,
  recording: Recording | undefined,
  definedIn?: DefinedIn & { baseline?: Baseline },
): void {
  const file = caseFile(baseline.trace);
  const place = definedIn && placeOf(root, definedIn, definedIn.baseline?.suite_file);
  const stored = encodeBaseline({ ...baseline, pair_id: undefined, ...place });
  fileAction("write", join(root, "baselines", file), () => requirePromptsWithinLimit(stored.llm_calls as JsonObject[]));
  const recorded =
    recording && encodeRecording(recording, loansOf(baseline.format_version === FORMAT_VERSION ? [stored] : []));
  if (recorded) stored.pair_id = recorded.pair_id;
  asOneChange(root, () => {
    const old = readStored(root, `baselines/${file}`);
    const owner = ownerOf(old, file);
    if (owner && !isSameCase(owner, baseline.trace)) throw sharedFileError(root, file, owner, baseline.trace);
    if (recorded) markRecordingsGenerated(root);
    writeStored(root, `recordings/${file}`, recorded?.text);
    writeStored(root, `baselines/${file}`, replacing(old, stored, sharedOnDisk(root, folderOf(file)), true));
  });
}

/** Changes what a baseline says about its trial, such as a reason. The trial is the same, so its recording stays. */
export function rewriteBaseline(root: string, name: CaseName, edit: (stored: Baseline) => Baseline): void {
  const file = caseFile(name);
  asOneChange(root, () => {
    const disk = diskBaselines(root);
    const [old = "", stored] = [disk.text(file), readBaseline(disk, file)];
    if (!stored) throw new HarnessError(`${fullName(name)} has no baseline. Make it with 'agentprdiff record'.`);
    const edited = encodeBaseline({ ...edit(stored), pair_id: stored.pair_id });
    writeStored(root, `baselines/${file}`, replacing(old, edited, disk.shared(file), isSharingPending(old)));
  });
}

/** The text of a baseline, which goes on using the old one's shared files where they still fit. */
function replacing(old: string | undefined, stored: JsonObject, shared: SharedFiles, isNew: boolean): string {
  const { packed, left } = packBaseline(stored, intactFiles(shared, sharedNamesIn(old)));
  return baselineFileText(isNew && left.length > 0 ? { ...packed, sharing_pending: true } : packed);
}

export function sharedFileError(root: string, file: string, owner: CaseName, name: CaseName): HarnessError {
  return new HarnessError(
    `${diskBaselines(root).label(file)} is the baseline of '${fullName(owner)}', and '${fullName(name)}' is named too ` +
      "much like it to be stored apart on every disk. Rename one of them, or delete that file if its case is gone.",
  );
}

/** Deletes baselines with their recordings, as one. A suite's own recording goes with its last case, and a shared file with its last user. */
export function deleteBaselines(root: string, files: readonly string[]): void {
  if (files.length === 0) return;
  asOneChange(root, () => {
    for (const file of files)
      for (const kind of ["recordings", "baselines"]) writeStored(root, `${kind}/${file}`, undefined);
    for (const suite of new Set(files.map(folderOf))) {
      deleteUnusedFiles(root, suite);
      if (listStored(root, "baselines", suite).length === 0)
        writeStored(root, `recordings/${suite}/${SUITE_RECORDING_FILE}`, undefined);
    }
  });
}

export function folderOf(file: string): string {
  return file.slice(0, file.indexOf("/"));
}

/** The names of probes' suites start with this. They have baselines and no suite file. */
export const PROBE_SUITE_PREFIX = "probe-";

/** The files that belong to none of the given cases. A probe's file counts only if a given case is in its suite. */
export function unclaimedFiles(source: BaselineSource, cases: readonly CaseName[]): string[] {
  // A suite of the user's may have such a name too, so the file itself must show that a probe made it.
  const belongsToOtherProbe = (file: string): boolean => {
    if (!file.startsWith(PROBE_SUITE_PREFIX)) return false;
    const stored = tryParseJson(source.text(file) ?? "");
    const isByProbe = isObject(stored) && isObject(stored.coding) && isObject(stored.metadata) && stored.metadata.probe;
    return Boolean(isByProbe) && !cases.some((name) => file.startsWith(`${suiteFolder(name.suite_name)}/`));
  };
  const files = source.files().filter((file) => !belongsToOtherProbe(file));
  const listed = new Set(files.map((file) => file.normalize("NFC")));
  const claimed = new Set(cases.map(caseFile));
  // On a disk that ignores letter case, `Refund.json` is still the file of a case renamed to `refund`.
  const aliased = [...claimed].filter((file) => !listed.has(file) && source.text(file) !== undefined);
  const aliases = new Set(aliased.map(foldCase));
  return files.filter((file) => !claimed.has(file.normalize("NFC")) && !aliases.has(foldCase(file)));
}

/** The files in these cases' suites that belong to none of them. Other suites' files may be another command's. */
export function obsoleteFiles(source: BaselineSource, cases: readonly CaseName[], scope: LoadedScope): string[] {
  const folders = new Set([...scope.suites].map(suiteFolder));
  return unclaimedFiles(source, cases).filter((file) => {
    if (!folders.has(folderOf(file).normalize("NFC"))) return false;
    const owner = ownerOf(source.text(file), file);
    return !owner || wouldBeLoaded(owner, scope);
  });
}

/** The names that a file holds, or else those that its path suggests. */
export function nameOfFile(source: BaselineSource, file: string): CaseName {
  const [suite_name = "", case_name = ""] = file.slice(0, -".json".length).split("/");
  const owner = ownerOf(source.text(file), file) ?? { suite_name, case_name };
  return { suite_name: owner.suite_name, case_name: owner.case_name };
}
