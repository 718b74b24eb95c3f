import { join } from "node:path";
import { FORMAT_VERSION } from "../../core/baseline.js";
import { isHarnessError } from "../../platform/errors.js";
import { listFolder, prettyJson, readText, writeAtomic } from "../../platform/files.js";
import { isObject, type JsonObject } from "../../platform/json.js";
import { displayPath } from "../../platform/paths.js";
import { caseFile } from "../../store/names.js";
import { parseStored, requireShape, type Shape, shapedItems } from "../../store/stored-json.js";

const RANGE: Shape = { required: { min: "number", max: "number" } };
const RESULT: Shape = {
  required: {
    ...{
      tool: "string",
      scenario: "string",
      program: "string",
      started_at: "string",
      agent: "string",
      model: "string",
    },
    ...{ score: "string", success: "boolean", success_source: "string", successes: "number", scored_runs: "number" },
    ...{ turns: "object", duration_ms: "number", friction: "objects", runs: "objects" },
  },
  optional: {
    ...{ description: "string", complexity: "string", expected_turns: "object", advice: "object", check: "object" },
    ...{ cost_usd: "number", judge_cost_usd: "number", advice_error: "string", problem: "string", written: "string" },
  },
};
const PARTS: Record<string, Shape> = {
  turns: { required: { ...RANGE.required, mean: "number" } },
  expected_turns: RANGE,
  advice: {
    required: {
      judge: "string",
      template_version: "number",
      summary: "string",
      friction: "strings",
      improvements: "strings",
    },
  },
  check: { required: { outcome: "string", summary: "string", reasons: "strings" } },
};
const POINT: Shape = {
  required: {
    ...{ kind: "string", subject: "string", command: "string", evidence: "string" },
    ...{ turn: "number", times: "number", runs: "number", on_tool: "boolean" },
  },
};
const RUN: Shape = {
  required: { index: "number", reason: "string", turns: "number", duration_ms: "number" },
  optional: { success: "boolean", claim: "string" },
};

export function probeResultsFolder(root: string): string {
  return join(root, "runs", "probes");
}

/** Each scenario has one file, with its newest result. It outlasts the run's folder. */
export function saveProbeResult(root: string, result: { tool: string; scenario: string }): void {
  const file = caseFile({ suite_name: result.tool, case_name: result.scenario });
  writeAtomic(join(probeResultsFolder(root), file), prettyJson({ format_version: FORMAT_VERSION, ...result }));
}

/** The saved results, by tool and scenario, and a problem for each file that can't be read or that `check` refuses. */
export function readProbeResults(
  root: string,
  check: (result: JsonObject) => void,
): { results: JsonObject[]; problems: string[] } {
  const folder = probeResultsFolder(root);
  const paths = listFolder(folder).flatMap((tool) =>
    listFolder(join(folder, tool)).map((file) => join(folder, tool, file)),
  );
  const results: JsonObject[] = [];
  const problems: string[] = [];
  for (const path of paths.filter((one) => one.endsWith(".json"))) {
    try {
      const file = { label: displayPath(path), advice: "Delete it, or probe the scenario again." };
      results.push(parseStored(readText(path) ?? "", file, (json) => decode(json, check)));
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      problems.push(error.message);
    }
  }
  return { results, problems };
}

function decode({ format_version: _version, ...result }: JsonObject, check: (result: JsonObject) => void): JsonObject {
  requireShape(result, RESULT);
  for (const [key, shape] of Object.entries(PARTS)) {
    const part = result[key];
    if (isObject(part)) requireShape(part, shape, `${key}.`);
  }
  shapedItems(result.friction, POINT, "friction");
  shapedItems(result.runs, RUN, "runs");
  check(result);
  return result;
}
