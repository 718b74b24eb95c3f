// A baseline says which case it belongs to, and which file defined that case. So a run of some files can tell the
// baselines that it may move or delete from those of another job.
import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { CaseName } from "../core/baseline.js";
import { isObject, tryParseJson } from "../platform/json.js";
import { caseFile, foldCase } from "./names.js";

export interface Owner extends CaseName {
  /** Null stands for a suite that a program handed in. Older files don't say. */
  suite_file?: string | null;
}

/** What a run has loaded. */
export interface LoadedScope {
  root: string;
  suites: ReadonlySet<string>;
  /** These are absolute paths. */
  files: ReadonlySet<string>;
  /** No FILES were given, and all the default ones loaded. */
  isEverySuite: boolean;
}

/** The path starts at the root's parent, so it depends neither on the working folder nor on where the project is. */
export function suiteFileOf(root: string, { file }: { file?: string }): string | null {
  return file === undefined ? null : relative(resolve(root, ".."), resolve(file)).replaceAll("\\", "/");
}

export function pathOfSuiteFile(root: string, suiteFile: string): string {
  return resolve(root, "..", suiteFile);
}

/** A file that was copied or moved by hand holds a name that leads elsewhere, and then has no owner. */
export function ownerOf(text: string | undefined, file: string): Owner | undefined {
  const stored = tryParseJson(text ?? "");
  if (!isObject(stored)) return undefined;
  const { suite_name, case_name, suite_file } = stored;
  if (typeof suite_name !== "string" || typeof case_name !== "string") return undefined;
  if (foldCase(caseFile({ suite_name, case_name })) !== foldCase(file.normalize("NFC"))) return undefined;
  return { suite_name, case_name, ...((typeof suite_file === "string" || suite_file === null) && { suite_file }) };
}

export function isSameCase(one: CaseName, other: CaseName): boolean {
  return one.suite_name === other.suite_name && one.case_name === other.case_name;
}

/** Says whether the run would have loaded this case if it still existed. */
export function wouldBeLoaded({ suite_name, suite_file }: Owner, scope: LoadedScope): boolean {
  if (typeof suite_file !== "string" || scope.files.size === 0)
    return scope.suites.has(suite_name) || (suite_file === undefined && scope.isEverySuite);
  const path = pathOfSuiteFile(scope.root, suite_file);
  return scope.files.has(path) || !existsSync(path);
}
