// A reviewer's rejections are kept in the run's folder, with any files that they took out of the root.
import { join } from "node:path";
import * as v from "valibot";
import { type CaseName, FORMAT_VERSION, fullName } from "../core/baseline.js";
import { prettyJson, readText, remove, writeAtomic } from "../platform/files.js";
import { fingerprint } from "../platform/json.js";
import { displayPath } from "../platform/paths.js";
import { listOf, TEXT } from "../platform/schema.js";
import { diskBaselines, type StoredCase, stampOf, storedName } from "./baselines.js";
import { CASE_FILES } from "./case-files.js";
import { caseFile } from "./names.js";
import { parseStored, validateStored } from "./stored-json.js";

const REJECTION = v.object({
  /** The stamp of the baseline that the rejection left. It counts only while the file is that one. */
  stamp: TEXT,
  /** The files that it replaced: those of the case's name, and then of its former name. */
  set_aside: v.optional(listOf(CASE_FILES)),
});
export type Rejection = v.InferOutput<typeof REJECTION>;

export const rejectionsFolder = (folder: string): string => join(folder, "@rejected");
const pathOf = (folder: string, name: CaseName): string =>
  join(rejectionsFolder(folder), `${fingerprint(fullName(name))}.json`);

/** Stands for the baseline that a case has on the disk. It is empty if there is none. */
export function currentStamp(root: string, name: StoredCase): string {
  return stampOf(diskBaselines(root).text(caseFile(storedName(root, name)))) ?? "";
}

/** Returns a case's rejection in the run of this folder, unless its baseline has changed since. */
export function readRejection(root: string, folder: string, name: StoredCase): Rejection | undefined {
  const path = pathOf(folder, name);
  const text = readText(path);
  if (text === undefined) return undefined;
  const wording = { label: displayPath(path), advice: "Delete it, and reject the case again." };
  const rejection = parseStored(text, wording, (json) => validateStored(REJECTION, json));
  return rejection.stamp === currentStamp(root, name) ? rejection : undefined;
}

/** Without a rejection, it takes the saved one back. */
export function saveRejection(folder: string, name: CaseName, rejection: Rejection | undefined): void {
  if (!rejection) remove(pathOf(folder, name));
  else
    writeAtomic(pathOf(folder, name), prettyJson({ format_version: FORMAT_VERSION, ...rejection }), { durable: true });
}
