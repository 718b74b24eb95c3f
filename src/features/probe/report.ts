import { writeOutput } from "../../platform/files.js";
import { probeRenderers } from "./renderers.js";
import type { ProbeResult } from "./result.js";

export const PROBE_FORMATS = ["markdown", "json", "html"] as const;

type ProbeFormat = (typeof PROBE_FORMATS)[number];

export function renderProbeReport(results: readonly ProbeResult[], format: ProbeFormat): string {
  return probeRenderers({ results: [...results] }, { color: false, width: 100 })[format]();
}

export function writeProbeReport(results: readonly ProbeResult[], format: ProbeFormat, path: string): void {
  writeOutput(path, renderProbeReport(results, format));
}
