import { compareBaselines, figuresOf, UNKNOWN_FIGURES } from "../../compare/baselines.js";
import type { Baseline } from "../../core/baseline.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { parseBaseline } from "../../store/baseline-format.js";
import { isSameCase } from "../../store/owners.js";
import type { SharedFiles } from "../../store/shared-files.js";
import { DamagedFileError } from "../../store/stored-json.js";
import type { CaseChange } from "./types.js";

/** A baseline file at some time: its content, why that can't be read, or nothing where there was no such file. */
export type Version =
  { baseline: Baseline; problem?: undefined } | { baseline?: undefined; problem: string } | undefined;

export function readVersion(text: string | undefined, label: string, shared?: SharedFiles): Version {
  if (text === undefined) return undefined;
  const read = catchHarnessError(() => parseBaseline(text, label, shared));
  if (!isHarnessError(read)) return { baseline: read };
  // The error's advice is left out, since it is for a file on disk and can't repair a commit.
  return { problem: read instanceof DamagedFileError ? read.damage : read.message };
}

/** `file` is `<suite>/<case>.json`, which names the case where neither version can. */
export function changeBetween(file: string, before: Version, after: Version): CaseChange {
  const [folder = "", name = ""] = file.slice(0, -".json".length).split("/");
  const { suite_name = folder, case_name = name } = (after?.baseline ?? before?.baseline)?.trace ?? {};
  const [was = null, now = null] = [before, after].map(
    (version) => version && (version.baseline ? figuresOf(version.baseline) : UNKNOWN_FIGURES),
  );
  const old = before?.baseline?.trace;
  const isRenamed = old !== undefined && !isSameCase(old, { suite_name, case_name });
  return {
    suite_name,
    case_name,
    renamed_from: isRenamed ? { suite_name: old.suite_name, case_name: old.case_name } : undefined,
    status: after?.problem ? "unreadable" : !after ? "removed" : !before ? "added" : "changed",
    problem: after && (after.problem ?? before?.problem),
    change: before?.baseline && after?.baseline && compareBaselines(before.baseline, after.baseline),
    before: was,
    after: now,
  };
}
