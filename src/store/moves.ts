import { FORMAT_VERSION, fullName } from "../core/baseline.js";
import { prettyJson } from "../platform/files.js";
import { isObject, tryParseJson } from "../platform/json.js";
import { type BaselineSource, deleteBaselines, folderOf, type StoredCase, storedName } from "./baselines.js";
import { asOneChange, listStored, readStored, writeStored } from "./changes.js";
import { caseFile, foldCase } from "./names.js";
import { ownerOf, placeOf } from "./owners.js";
import { baselineFileText } from "./packed-baseline.js";
import { markRecordingsGenerated } from "./root.js";
import { sharedNamesIn } from "./shared-files.js";
import { SUITE_RECORDING_FILE } from "./suite-recordings.js";

/** Shows the baselines as they will be once those of renamed cases have moved. */
export function withRenames(root: string, source: BaselineSource, cases: readonly StoredCase[]): BaselineSource {
  const renamed = new Map(cases.flatMap((one) => (one.renamed_from ? [[caseFile(one), one]] : [])));
  const oldFile = (file: string): string => {
    const from = renamed.get(file)?.renamed_from;
    return from ? caseFile(from) : file;
  };
  return {
    files: () => source.files(),
    text: (file) => {
      const [name, text] = [renamed.get(file), source.text(oldFile(file))];
      return name && text !== undefined ? renamedText(root, text, name) : text;
    },
    shared: (file) => source.shared(oldFile(file)),
    label: (file) => source.label(oldFile(file)),
  };
}

function renamedText(root: string, text: string, name: StoredCase): string {
  const stored = tryParseJson(text);
  if (!isObject(stored)) return text;
  const defined = stored.suite_file !== undefined && placeOf(root, name, stored.suite_file as string | null);
  const { history_name = fullName(name.renamed_from ?? name), ...rest } = stored;
  // An older format has no place for the name, and a case that gets its first name back needs none.
  const kept = stored.format_version === FORMAT_VERSION && history_name !== fullName(name) && { history_name };
  return (stored.step_figures ? baselineFileText : prettyJson)({
    ...rest,
    ...kept,
    suite_name: name.suite_name,
    case_name: name.case_name,
    ...defined,
  });
}

/** Moves the files of renamed cases, as one. It returns the cases whose files had not moved before. */
export function moveRenamed<Case extends StoredCase>(root: string, cases: readonly Case[]): Case[] {
  if (!cases.some(({ renamed_from }) => renamed_from)) return [];
  return asOneChange(root, () => {
    const moving = cases.filter((one) => storedName(root, one) !== one);
    const known = new Set(listStored(root, "baselines").map(folderOf));
    const left: string[] = [];
    const texts = new Map<string, string | undefined>();
    for (const one of moving) {
      const [from, to] = [caseFile(one.renamed_from ?? one), caseFile(one)];
      const baseline = readStored(root, `baselines/${from}`) as string;
      texts.set(`recordings/${to}`, readStored(root, `recordings/${from}`));
      texts.set(`baselines/${to}`, renamedText(root, baseline, one));
      for (const name of sharedNamesIn(baseline)) {
        const text = readStored(root, `baselines/${folderOf(from)}/${name}`);
        if (text !== undefined) texts.set(`baselines/${folderOf(to)}/${name}`, text);
      }
      // A suite that is new takes over the old one's recording. Any other keeps its own, though all its cases move.
      const ofSuite = known.has(folderOf(to))
        ? readStored(root, suiteRecordingOf(to))
        : movedSuiteRecording(readStored(root, suiteRecordingOf(from)), one);
      if (ofSuite !== undefined) texts.set(suiteRecordingOf(to), ofSuite);
      // An older file doesn't say where its suite is, so another job may still need it. `prune --all-suites` decides.
      const isOtherSuite = foldCase(folderOf(from)) !== foldCase(folderOf(to));
      const mayBeInUse = isOtherSuite && ownerOf(baseline, from)?.suite_file === undefined;
      if (!mayBeInUse) left.push(from);
    }
    // Deleting comes first, since on some disks the old and the new name are one file.
    deleteBaselines(root, left);
    for (const [path, text] of texts) {
      if (text !== undefined && path.startsWith("recordings/")) markRecordingsGenerated(root);
      writeStored(root, path, text);
    }
    return moving;
  });
}

const suiteRecordingOf = (file: string): string => `recordings/${folderOf(file)}/${SUITE_RECORDING_FILE}`;

function movedSuiteRecording(text: string | undefined, { file }: StoredCase): string | undefined {
  const stored = tryParseJson(text ?? "");
  return isObject(stored) && stored.file !== file ? prettyJson({ ...stored, file }) : text;
}
