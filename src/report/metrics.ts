import * as v from "valibot";
import { type CaseMetrics, summarizeMetrics, worsenedMetrics } from "../compare/metrics.js";
import { CASE_NAME } from "../core/baseline.js";
import type { Run } from "../core/run.js";
import { HarnessError } from "../platform/errors.js";
import { prettyJson, readText, writeOutput } from "../platform/files.js";
import { AMOUNT, listOf } from "../platform/schema.js";
import { parseStored, validateStored } from "../store/stored-json.js";

export function exportMetrics(run: Run, path: string): void {
  writeOutput(path, prettyJson(summarizeMetrics(run)));
}

/** A line for each figure of the run that is over 10% worse than in an exported file. */
export function compareMetrics(run: Run, path: string): string[] {
  const advice = "Make one with --summary-export.";
  const text = readText(path);
  if (text === undefined) throw new HarnessError(`there is no file ${path}. ${advice}`);
  const schema = v.object({ cases: listOf(v.looseObject({ ...CASE_NAME.entries, trials: AMOUNT })) });
  const before = parseStored(text, { label: path, advice }, (json) => validateStored(schema, json).cases);
  return worsenedMetrics(before as unknown as CaseMetrics[], summarizeMetrics(run).cases);
}
