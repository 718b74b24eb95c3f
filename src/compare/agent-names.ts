// Another tool may name agents otherwise than capture does, as `agent_run [billing]` for `billing`.
import { type Baseline, lacks } from "../core/baseline.js";
import type { Trace } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";

function namesIn({ llm_calls, tool_calls }: Trace): string[] {
  return [...new Set([...llm_calls, ...tool_calls].flatMap(({ agent }) => agent ?? []))].sort();
}

/** Tells whether a baseline's names for its agents are another tool's, and differ from the trial's. */
export function hasForeignAgents(baseline: Baseline, current: Trace): boolean {
  return lacks(baseline, "request_details") && !jsonEqual(namesIn(baseline.trace), namesIn(current));
}
