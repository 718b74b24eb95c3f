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
  test_file?: string;
}

/** What a run has loaded. */
export interface LoadedScope {
  root: string;
  suites: ReadonlySet<string>;
  /** These are absolute paths. */
  files: ReadonlySet<string>;
  /** No FILES were given, and all the default ones loaded. */
  isEverySuite: boolean;
  /** A test is running. It can tell which cases of its own file, whose absolute path this is, are gone. */
  test?: { file: string; isGone(name: CaseName): boolean };
}

/** Where a case is defined: in a suite file, in a test, or else in a program. */
export type DefinedIn = { file?: string; test?: { file: string } };

/** The path starts at the root's parent, so it depends neither on the working folder nor on where the project is. */
export function suiteFileOf(root: string, { file }: { file?: string }): string | null {
  return file === undefined ? null : relative(resolve(root, ".."), resolve(file)).replaceAll("\\", "/");
}

/** What a baseline says of where its case is defined. A test may run a suite whose own file the commands know. */
export function placeOf(
  root: string,
  { file, test }: DefinedIn,
  known?: string | null,
): Pick<Owner, "suite_file" | "test_file"> {
  if (!test) return { suite_file: suiteFileOf(root, { file }), test_file: undefined };
  if (known && existsSync(pathOfSuiteFile(root, known))) return { suite_file: known, test_file: undefined };
  return { suite_file: null, test_file: suiteFileOf(root, test) as string };
}

export function pathOfSuiteFile(root: string, suiteFile: string): string {
  return resolve(root, "..", suiteFile);
}

/** A file that was copied or moved by hand holds a name that leads elsewhere, and then has no owner. */
export function ownerOf(text: string | undefined, file: string): Owner | undefined {
  const stored = tryParseJson(text ?? "");
  if (!isObject(stored)) return undefined;
  const { suite_name, case_name, suite_file, test_file } = stored;
  if (typeof suite_name !== "string" || typeof case_name !== "string") return undefined;
  if (foldCase(caseFile({ suite_name, case_name })) !== foldCase(file.normalize("NFC"))) return undefined;
  return {
    suite_name,
    case_name,
    ...((typeof suite_file === "string" || suite_file === null) && { suite_file }),
    ...(typeof test_file === "string" && { test_file }),
  };
}

export function isSameCase(one: CaseName, other: CaseName): boolean {
  return one.suite_name === other.suite_name && one.case_name === other.case_name;
}

/** Says whether the run would have loaded this case if it still existed. */
export function wouldBeLoaded(owner: Owner, scope: LoadedScope): boolean {
  const { suite_name, suite_file, test_file } = owner;
  if (test_file !== undefined) {
    const path = pathOfSuiteFile(scope.root, test_file);
    if (scope.test?.file === path) return scope.test.isGone(owner);
    return !existsSync(path) || (!scope.test && scope.suites.has(suite_name));
  }
  if (typeof suite_file !== "string" || scope.files.size === 0)
    return scope.suites.has(suite_name) || (suite_file === undefined && scope.isEverySuite);
  const path = pathOfSuiteFile(scope.root, suite_file);
  return scope.files.has(path) || !existsSync(path);
}
