import { ToolError } from "../core/errors.js";
import { parseExpanded } from "../store/baseline-format.js";
import { diskBaselines } from "../store/baselines.js";
import { prettyJson } from "../store/files.js";
import { caseFile, foldCase, suiteFolder } from "../store/names.js";

const LISTED = 20;

/** A baseline as indented JSON, with every prompt in full. */
export function showBaseline(root: string, suiteName: string, caseName: string): string {
  const disk = diskBaselines(root);
  const wanted = caseFile({ suite_name: suiteName, case_name: caseName });
  const files = disk.files();
  const file = files.includes(wanted)
    ? wanted
    : (files.find((other) => foldCase(other) === foldCase(wanted)) ?? wanted);
  const text = disk.text(file);
  // JSON leaves these as they are, and a terminal would obey them.
  const spell = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  if (text !== undefined)
    return prettyJson(parseExpanded(text, disk.label(file))).replace(
      /[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g,
      spell,
    );

  const inSuite = files.filter((other) => other.startsWith(`${suiteFolder(suiteName)}/`));
  const known = (inSuite.length > 0 ? inSuite : files).map((other) => other.slice(0, -".json".length));
  const listing =
    known.length > 0 ? ` There are: ${known.slice(0, LISTED).join(", ")}${known.length > LISTED ? ", …" : "."}` : "";
  throw new ToolError(`there is no baseline ${disk.label(wanted)}. Make it with 'agentprdiff record'.${listing}`);
}
