import { isSuite, type Suite } from "../core/suite.js";
import { HarnessError, messageOf } from "../platform/errors.js";
import { importFile } from "./import-file.js";
import { explainLoadError } from "./load-error.js";
import { validateSuite } from "./validate.js";

/** Returns the suites that a file exports by name, as its default, in a list, or through `module.exports`. */
export async function loadSuiteFile(path: string): Promise<Suite[]> {
  const exported = await importFile(path).catch((error: unknown) => {
    throw new HarnessError(explainLoadError(error), { cause: error });
  });
  const suites = [...new Set(suitesIn(exported, 0))];
  if (suites.length === 0) {
    const next = "Add 'export const name = suite({…})', or start its name with _ if it is a helper.";
    throw new HarnessError(`it exports no suite. ${next}`);
  }
  try {
    for (const suite of suites) validateSuite(suite);
  } catch (error) {
    throw new HarnessError(`${messageOf(error)}.`, { cause: error });
  }
  return suites;
}

function suitesIn(value: unknown, depth: number): Suite[] {
  if (isSuite(value)) return [value];
  if (Array.isArray(value)) return value.filter(isSuite);
  if (typeof value !== "object" || value === null) return [];
  // A CommonJS file's exports arrive as the default export.
  const mayHold = ([name, item]: [string, unknown]): boolean =>
    isSuite(item) || Array.isArray(item) || (depth < 2 && (name === "default" || isPlainObject(item)));
  return Object.entries(value).flatMap((entry) => (mayHold(entry) ? suitesIn(entry[1], depth + 1) : []));
}

function isPlainObject(value: unknown): boolean {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
