import { HarnessError } from "../../platform/errors.js";
import { writeOutput } from "../../platform/files.js";
import { displayPath } from "../../platform/paths.js";
import { probeRenderers } from "./renderers.js";
import type { ProbeResult } from "./result.js";
import { probeResultsFolder, readProbeResults } from "./saved-results.js";

export const PROBE_FORMATS = ["markdown", "json", "html"] as const;

type ProbeFormat = (typeof PROBE_FORMATS)[number];

/** The newest result of each scenario. A file that can't be read is a problem, and the others are still there. */
export function savedProbes(root: string): { results: ProbeResult[]; problems: string[] } {
  const { results, problems } = readProbeResults(root);
  if (results.length > 0) return { results: results as unknown as ProbeResult[], problems };
  const none = `there are no probe results in ${displayPath(probeResultsFolder(root))}/. Run 'agentprdiff probe test' first.`;
  throw new HarnessError(problems.join("\nerror: ") || none);
}

export function renderProbeReport(results: readonly ProbeResult[], format: ProbeFormat): string {
  return probeRenderers({ results: [...results] }, { color: false, width: 100 })[format]();
}

export function writeProbeReport(results: readonly ProbeResult[], format: ProbeFormat, path: string): void {
  writeOutput(path, renderProbeReport(results, format));
}
