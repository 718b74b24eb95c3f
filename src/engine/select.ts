import { type CaseName, fullName } from "../core/baseline.js";
import type { Case, Suite } from "../core/suite.js";
import { HarnessError } from "../platform/errors.js";
import { displayPath } from "../platform/paths.js";
import { foldName } from "../platform/text.js";
import { requireDistinctFiles } from "../store/names.js";
import { filterCases, noMatchError } from "../suites/filters.js";
import type { Loaded } from "./load.js";
import type { SelectOptions } from "./options.js";

/** This is a case as its suite defines it. */
export interface DefinedCase extends CaseName {
  suite: Suite;
  definition: Case<never>;
  tags: readonly string[];
  /** `path` is the suite file's absolute path, and `file` is how reports show it. */
  path: string | undefined;
  file: string | undefined;
  /** This is true if `FILE::case` named only other cases of its file. */
  isExcluded: boolean;
}

/** Lists every case of the suites, whether it will run or not. Throws if two would share a baseline. */
export function definedCases({ suites }: Loaded): DefinedCase[] {
  const cases = suites.flatMap(({ suite, file: path, only }) => {
    const file = path && displayPath(path);
    const names = only?.map(foldName);
    return suite.cases.map((definition) => ({
      suite_name: suite.name,
      case_name: definition.name,
      suite,
      definition,
      tags: [...(suite.tags ?? []), ...(definition.tags ?? [])],
      path,
      file,
      isExcluded: names !== undefined && !names.includes(foldName(definition.name)),
    }));
  });
  requireDistinctFiles(cases);
  for (const { file, only = [] } of suites) {
    const inFile = only.length === 0 ? [] : cases.filter(({ path }) => path === file);
    const unknown = only.find((name) => !inFile.some((one) => foldName(one.case_name) === foldName(name)));
    if (unknown === undefined) continue;
    throw new HarnessError(
      `${displayPath(file ?? "")} has no case '${unknown}'. It has: ${inFile.map(fullName).join(", ")}.`,
    );
  }
  return cases;
}

export function selectCases(
  all: readonly DefinedCase[],
  options: SelectOptions,
  problems: readonly string[],
): DefinedCase[] {
  const selected = filterCases(all, options).filter(({ isExcluded }) => !isExcluded);
  if (selected.length > 0) return selected;
  throw new HarnessError([...problems, noMatchError(all, options).message].join("\nerror: "));
}
