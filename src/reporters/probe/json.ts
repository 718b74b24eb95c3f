import { type ProbeResult, summarizeTools } from "../../analysis/probe-result.js";
import { FORMAT_VERSION } from "../../core/baseline.js";
import { improvementsOf, summaryOf } from "./wording.js";

export function probeJson(results: readonly ProbeResult[]): string {
  const report = {
    format_version: FORMAT_VERSION,
    tools: summarizeTools(results),
    results: results.map((result) => ({ ...result, summary: summaryOf(result), improvements: improvementsOf(result) })),
  };
  return `${JSON.stringify(report, null, 2)}\n`;
}
