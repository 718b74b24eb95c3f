import type { ProbeAnswer, ProbeOptions } from "../workflows/probe/api.js";

export type { ProbeResult } from "../analysis/probe-result.js";
export type { ProbeAnswer, ProbeOptions };

/** `agentprdiff probe test`, as a function. It prints nothing, and rejects if no run could be scored. */
export async function probe(options: ProbeOptions): Promise<ProbeAnswer> {
  const { probeOnce } = await import("../workflows/probe/api.js");
  return probeOnce(options);
}
