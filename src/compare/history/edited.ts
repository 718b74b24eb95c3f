// This needs the diff, which is slow to load, so it is asked only about a trial whose set-up is not its baseline's.
import type { Baseline } from "../../core/baseline.js";
import type { CaseRun } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import { findingsOf } from "../review/case-findings.js";

/**
 * Whether a review would show an edit. A trial that crashed early or went to another sub-agent has none, and must count,
 * or the history would keep only the trials that went well.
 */
export function showsEdit(before: Baseline, trace: Trace, { suite_name, case_name, ignore }: CaseRun): boolean {
  const varied = before.noise?.varied ?? [];
  const compared = { suite_name, case_name, before, after: { trace }, ignore, assertions: [], blocking: [] };
  return findingsOf({ ...compared, isCutShort: trace.error !== null }).edits.some(({ kind, label, isDoubtful }) => {
    if (kind === "input" || kind === "skill") return true;
    const part = kind !== "prompt" ? "model" : /system|developer/.test(label) ? "system" : "messages";
    return !isDoubtful && !varied.includes(part);
  });
}
