// A file sends its set-up as it loads, before the names of its cases are known. A `record` that will only move renamed
// cases needs none of that. So the renames are read beforehand from the file's text, as it is and as it was recorded.
import { fullName } from "../../core/baseline.js";
import { readText } from "../../platform/files.js";
import { commitsTouching } from "../../platform/git/history.js";
import { readObjects } from "../../platform/git/objects.js";
import { locate } from "../../platform/git/repository.js";
import { groupBy } from "../../platform/group-by.js";
import { diskBaselines } from "../../store/baselines.js";
import { type Owner, ownerOf, pathOfSuiteFile } from "../../store/owners.js";
import { filterCases } from "../../suites/filters.js";
import type { AnyRunOptions } from "../options.js";

/** `files` maps each suite file to the cases that `FILE::case` named in it. */
export async function expectsOnlyRenames(
  root: string,
  files: ReadonlyMap<string, readonly string[] | undefined>,
  { cases, missing, force, model, repeats, resume, suites }: AnyRunOptions,
): Promise<boolean> {
  if (force || model || repeats !== undefined || resume || suites) return false;
  const disk = diskBaselines(root);
  const owners = disk.files().flatMap((file) => ownerOf(disk.text(file), file) ?? []);
  const ofFiles = groupBy(owners, ({ suite_file }) => suite_file && pathOfSuiteFile(root, suite_file));
  let hasRenames = false;
  for (const [file, only] of files) {
    const recorded = ofFiles.get(file) ?? [];
    const patterns = only ?? (cases?.length ? cases : undefined);
    if (recorded.length === 0 && !patterns) return false;
    const lost = await withLostNames(recorded, file, root);
    const kept = missing ? [] : recorded.filter((one) => !lost.has(fullName(one)));
    if (filterCases(kept, { cases: patterns && [...patterns] }).length > 0) return false;
    hasRenames ||= lost.size > 0;
  }
  return hasRenames;
}

/** A name that is computed, or comes from another file, was never in the text, and so is never taken as lost. */
async function withLostNames(recorded: readonly Owner[], file: string, root: string): Promise<Set<string>> {
  const quotes = (text: string, name: string): boolean => [..."\"'`"].some((mark) => text.includes(mark + name + mark));
  const now = readText(file) ?? "";
  const absentOf = (one: Owner): string[] => [one.suite_name, one.case_name].filter((name) => !quotes(now, name));
  if (recorded.every((one) => absentOf(one).length === 0)) return new Set();
  const [source, stored] = await Promise.all([locate(file), locate(root)]);
  const [last] = await commitsTouching(stored.top, "HEAD", `${stored.path}/baselines`);
  const [object] = last ? await readObjects(source.top, [`${last.hash}:${source.path}`]) : [];
  const before = object?.content.toString() ?? "";
  return new Set(recorded.filter((one) => absentOf(one).some((name) => quotes(before, name))).map(fullName));
}
