import { join } from "node:path";
import * as v from "valibot";
import { FORMAT_VERSION } from "../../core/baseline.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { listFolder, prettyJson, readText, writeAtomic } from "../../platform/files.js";
import type { JsonObject } from "../../platform/json.js";
import { displayPath } from "../../platform/paths.js";
import { AMOUNT, BOOLEAN, listOf, nullishEntries, oneOf, STRINGS, TEXT } from "../../platform/schema.js";
import { caseFile } from "../../store/names.js";
import { parseStored, validateStored } from "../../store/stored-json.js";
import { FRICTION_KINDS } from "./friction.js";
import type { ProbeResult } from "./result.js";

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
  ...v.entriesFromList(["tool", "scenario", "program", "started_at", "agent", "model"], TEXT),
  ...v.entriesFromList(["successes", "scored_runs", "duration_ms"], AMOUNT),
  success: BOOLEAN,
  success_source: oneOf(["verify", "judge", "claim"]),
  friction: listOf(FRICTION_POINT),
  runs: listOf(RUN),
  ...nullishEntries({
    ...v.entriesFromList(["score", "description", "complexity", "advice_error", "problem"], TEXT),
    ...v.entriesFromList(["cost_usd", "judge_cost_usd"], AMOUNT),
    turns: v.object({ ...RANGE, mean: AMOUNT }),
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

type ScenarioName = Pick<ProbeResult, "tool" | "scenario">;

const folderOf = (root: string): string => join(root, "runs", "probes");

/** Each scenario has one file, with its newest result. It outlasts the run's folder. */
function pathOf(root: string, { tool, scenario }: ScenarioName): string {
  return join(folderOf(root), caseFile({ suite_name: tool, case_name: scenario }));
}

export function saveProbeResult(root: string, result: ScenarioName): void {
  writeAtomic(pathOf(root, result), prettyJson({ format_version: FORMAT_VERSION, ...result }));
}

/** A file that is missing or damaged gives nothing here, since it is `probe report` that tells of it. */
export function savedResultOf(root: string, name: ScenarioName): ProbeResult | undefined {
  return readResults([pathOf(root, name)]).results[0];
}

/** Reads the newest result of each scenario. A file that can't be read is a problem, and the others are still there. */
export function savedProbes(root: string): { results: ProbeResult[]; problems: string[] } {
  const folder = folderOf(root);
  const paths = listFolder(folder).flatMap((tool) =>
    listFolder(join(folder, tool)).map((file) => join(folder, tool, file)),
  );
  const saved = readResults(paths.filter((path) => path.endsWith(".json")));
  if (saved.results.length > 0) return saved;
  const none = `there are no probe results in ${displayPath(folder)}/. Run 'agentprdiff probe test' first.`;
  throw new HarnessError(saved.problems.join("\nerror: ") || none);
}

function readResults(paths: readonly string[]): { results: ProbeResult[]; problems: string[] } {
  const results: ProbeResult[] = [];
  const problems: string[] = [];
  for (const path of paths) {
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

function decode({ format_version: _version, ...result }: JsonObject): ProbeResult {
  validateStored(RESULT, result);
  return { score: null, turns: null, ...result } as unknown as ProbeResult;
}
