import type { TextDiff, TraceDiff } from "../../compare/diff-types.js";
import type { CaseVerdict } from "../../core/run.js";

/** What differs in a case: its trace, or after a replay miss, which cut the trace short, the request that missed. */
export type CaseDiff = { trace?: TraceDiff; request?: TextDiff };

/** The diff libraries are loaded here, so a run in which nothing differs never pays for them. */
export async function loadCaseDiff(verdict: CaseVerdict): Promise<CaseDiff> {
  const miss = verdict.shown?.replay?.miss;
  if (miss) {
    const { diffText } = await import("../../compare/text-diff.js");
    return miss.recorded === "" ? {} : { request: diffText(miss.recorded, miss.requested) };
  }
  // A trace that the machinery cut short says nothing about the agent.
  if (!verdict.run.baseline || !verdict.shown || verdict.shown.fault) return {};
  const { diffCase } = await import("../../compare/diff.js");
  return { trace: diffCase(verdict) };
}
