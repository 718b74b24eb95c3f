import { HarnessError } from "../../platform/errors.js";
import { printableJson } from "../../report/escape/json.js";
import { parseExpanded } from "../../store/baseline-format.js";
import { diskBaselines } from "../../store/baselines.js";
import { caseFile, foldCase, suiteFolder } from "../../store/names.js";

const LISTED = 20;

/** A baseline as indented JSON, with every prompt in full. */
export function showBaseline(root: string, suiteName: string, caseName: string): string {
  const disk = diskBaselines(root);
  const wanted = caseFile({ suite_name: suiteName, case_name: caseName });
  const files = disk.files();
  const [file = wanted] = filesNamed(files, suiteName, caseName);
  const text = disk.text(file);
  if (text !== undefined) return printableJson(parseExpanded(text, disk.label(file), disk.shared(file)));
  const advice = `Make it with 'agentprdiff record'.${listKnown(files, suiteName)}`;
  throw new HarnessError(`there is no baseline ${disk.label(wanted)}. ${advice}`);
}

/** The files of a suite or of one case. Letter case matters only where it tells two apart. */
export function filesNamed(files: readonly string[], suiteName: string, caseName?: string): string[] {
  const wanted =
    caseName === undefined ? suiteFolder(suiteName) : caseFile({ suite_name: suiteName, case_name: caseName });
  const partOf = (file: string): string =>
    (caseName === undefined ? file.slice(0, file.indexOf("/")) : file).normalize("NFC");
  const exact = files.filter((file) => partOf(file) === wanted);
  return exact.length > 0 ? exact : files.filter((file) => foldCase(partOf(file)) === foldCase(wanted));
}

/** A sentence to append to an error. It names the suite's baselines, or all baselines if the suite has none. */
export function listKnown(files: readonly string[], suiteName: string | undefined): string {
  const inSuite = suiteName === undefined ? [] : filesNamed(files, suiteName);
  const known = (inSuite.length > 0 ? inSuite : files).map((file) => file.slice(0, -".json".length));
  if (known.length === 0) return "";
  return ` There are: ${known.slice(0, LISTED).join(", ")}${known.length > LISTED ? ", …" : "."}`;
}
