// No command can load a test file, so only the test runner can say that one of its cases is gone.
import { resolve } from "node:path";
import { SUITE_KINDS } from "../../engine/saved-runs.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { statOf } from "../../platform/stat.js";
import type { BaselineSource } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import { ownerOf, pathOfSuiteFile } from "../../store/owners.js";
import { hasParts, listRuns, readRun } from "../../store/runs.js";

/** Maps each baseline that a test wrote to the absolute path of its test file. */
export function testBaselines(root: string, disk: BaselineSource): Map<string, string> {
  return new Map(
    disk.files().flatMap((file): [string, string][] => {
      const testFile = ownerOf(disk.text(file), file)?.test_file;
      return testFile === undefined ? [] : [[file, pathOfSuiteFile(root, testFile)]];
    }),
  );
}

/** Lists those that the last run of the tests found no test for, unless their test file has changed since. */
export function obsoleteInTests(root: string, ofTests: ReadonlyMap<string, string>): string[] {
  const folder = listRuns(root, SUITE_KINDS).find(hasParts);
  const run = folder === undefined ? undefined : ignoreHarnessError(() => readRun(folder));
  if (!run) return [];
  const hasRun = (file: string): boolean =>
    run.cases.some(({ test }) => test && resolve(test.file) === ofTests.get(file));
  const isAsRun = (path: string | undefined): boolean =>
    path !== undefined && (statOf(path)?.ctimeMs ?? Number.POSITIVE_INFINITY) < Date.parse(run.started_at);
  const ofEmptiedFiles = run.removed.filter(({ test_file }) => test_file !== undefined).map(caseFile);
  return [...run.obsolete.map(caseFile).filter(hasRun), ...ofEmptiedFiles].filter((file) => isAsRun(ofTests.get(file)));
}
