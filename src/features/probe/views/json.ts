import { printableJson } from "../../../report/escape/json.js";
import { type ProbeResult, summarizeTools } from "../result.js";
import { improvementsOf, summaryOf } from "./wording.js";

export function probeJson(results: readonly ProbeResult[]): string {
  const report = {
    format_version: 1,
    tools: summarizeTools(results),
    results: results.map((result) => ({ ...result, summary: summaryOf(result), improvements: improvementsOf(result) })),
  };
  return printableJson(report);
}
