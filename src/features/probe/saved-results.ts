import { join } from "node:path";
import * as v from "valibot";
import { FORMAT_VERSION } from "../../core/baseline.js";
import { catchHarnessError, HarnessError, ignoreHarnessError, isHarnessError } from "../../platform/errors.js";
import { listFolder, prettyJson, readText, writeAtomic } from "../../platform/files.js";
import type { JsonObject } from "../../platform/json.js";
import { displayPath } from "../../platform/paths.js";
import { AMOUNT, BOOLEAN, listOf, nullishEntries, oneOf, STRINGS, TEXT } from "../../platform/schema.js";
import { caseFile } from "../../store/names.js";
import { parseStored, validateStored } from "../../store/stored-json.js";
import { FRICTION_KINDS } from "./friction.js";
import { PROBE_ADVICE, type ProbeResult } from "./result.js";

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
    advice: PROBE_ADVICE,
    check: v.object({ outcome: TEXT, summary: TEXT, reasons: STRINGS }),
    written: oneOf(["created", "updated", "unchanged", "moved", "kept"]),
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
  return ignoreHarnessError(() => readResult(pathOf(root, name)));
}

/** Reads the newest result of each scenario. A file that can't be read is a problem, and the others are still there. */
export function savedProbes(root: string): { results: ProbeResult[]; problems: string[] } {
  const folder = folderOf(root);
  const paths = listFolder(folder).flatMap((tool) =>
    listFolder(join(folder, tool)).map((file) => join(folder, tool, file)),
  );
  const read = paths.filter((path) => path.endsWith(".json")).map((path) => catchHarnessError(() => readResult(path)));
  const results = read.flatMap((one) => (isHarnessError(one) ? [] : one));
  const problems = read.filter(isHarnessError).map(({ message }) => message);
  if (results.length > 0) return { results, problems };
  const none = `there are no probe results in ${displayPath(folder)}/. Run 'agentprdiff probe test' first.`;
  throw new HarnessError(problems.join("\nerror: ") || none);
}

function readResult(path: string): ProbeResult {
  const file = { label: displayPath(path), advice: "Delete it, or probe the scenario again." };
  return parseStored(readText(path) ?? "", file, decode);
}

function decode({ format_version: _version, ...result }: JsonObject): ProbeResult {
  validateStored(RESULT, result);
  return { score: null, turns: null, ...result } as unknown as ProbeResult;
}
