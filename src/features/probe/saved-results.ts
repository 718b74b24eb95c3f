import { join } from "node:path";
import * as v from "valibot";
import { FORMAT_VERSION } from "../../core/baseline.js";
import { isHarnessError } from "../../platform/errors.js";
import { listFolder, prettyJson, readText, writeAtomic } from "../../platform/files.js";
import type { JsonObject } from "../../platform/json.js";
import { displayPath } from "../../platform/paths.js";
import { AMOUNT, BOOLEAN, listOf, nullishEntries, oneOf, STRINGS, TEXT } from "../../platform/schema.js";
import { caseFile } from "../../store/names.js";
import { parseStored, validateStored } from "../../store/stored-json.js";
import { FRICTION_KINDS } from "./friction.js";

const RANGE = { min: AMOUNT, max: AMOUNT };
const FRICTION_POINT = v.object({
  kind: oneOf(FRICTION_KINDS),
  ...v.entriesFromList(["subject", "command", "evidence"], TEXT),
  ...v.entriesFromList(["turn", "times", "runs"], AMOUNT),
  on_tool: BOOLEAN,
});
const RUN = v.object({
  ...v.entriesFromList(["index", "turns", "duration_ms"], AMOUNT),
  reason: TEXT,
  ...nullishEntries({ success: BOOLEAN, claim: TEXT }),
});
const RESULT = v.object({
  ...v.entriesFromList(["tool", "scenario", "program", "started_at", "agent", "model", "score"], TEXT),
  ...v.entriesFromList(["successes", "scored_runs", "duration_ms"], AMOUNT),
  success: BOOLEAN,
  success_source: oneOf(["verify", "judge", "claim"]),
  turns: v.object({ ...RANGE, mean: AMOUNT }),
  friction: listOf(FRICTION_POINT),
  runs: listOf(RUN),
  ...nullishEntries({
    ...v.entriesFromList(["description", "complexity", "advice_error", "problem"], TEXT),
    ...v.entriesFromList(["cost_usd", "judge_cost_usd"], AMOUNT),
    expected_turns: v.object(RANGE),
    advice: v.object({
      judge: TEXT,
      template_version: AMOUNT,
      summary: TEXT,
      friction: STRINGS,
      improvements: STRINGS,
    }),
    check: v.object({ outcome: TEXT, summary: TEXT, reasons: STRINGS }),
    written: oneOf(["created", "updated", "unchanged", "kept"]),
  }),
});

export function probeResultsFolder(root: string): string {
  return join(root, "runs", "probes");
}

/** Each scenario has one file, with its newest result. It outlasts the run's folder. */
export function saveProbeResult(root: string, result: { tool: string; scenario: string }): void {
  const file = caseFile({ suite_name: result.tool, case_name: result.scenario });
  writeAtomic(join(probeResultsFolder(root), file), prettyJson({ format_version: FORMAT_VERSION, ...result }));
}

/** The saved results, by tool and scenario, and a problem for each file that can't be read. */
export function readProbeResults(root: string): { results: JsonObject[]; problems: string[] } {
  const folder = probeResultsFolder(root);
  const paths = listFolder(folder).flatMap((tool) =>
    listFolder(join(folder, tool)).map((file) => join(folder, tool, file)),
  );
  const results: JsonObject[] = [];
  const problems: string[] = [];
  for (const path of paths.filter((one) => one.endsWith(".json"))) {
    try {
      const file = { label: displayPath(path), advice: "Delete it, or probe the scenario again." };
      results.push(parseStored(readText(path) ?? "", file, decode));
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      problems.push(error.message);
    }
  }
  return { results, problems };
}

function decode({ format_version: _version, ...result }: JsonObject): JsonObject {
  validateStored(RESULT, result);
  return result;
}
