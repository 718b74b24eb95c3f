// A keyless check stands on a baseline's patch. So `record` tries that check, to leave no baseline that it would fail.
import type { Baseline } from "../../core/baseline.js";
import type { Trial } from "../../core/run.js";
import type { RunContext } from "../context.js";
import { isRechecked, type PlannedCase } from "../planned-case.js";
import { failingOnPatch, usesWorkspace } from "../trial/recheck.js";
import { runTrial } from "../trial/run-trial.js";

function recheck(planned: PlannedCase, baseline: Baseline, context: RunContext): Promise<Trial> {
  const run = { ...planned.run, baseline, baseline_stamp: "", replayed_baseline: undefined, accepted: undefined };
  const settings = { ...planned.settings, keepWorkspaces: false };
  return runTrial({ ...planned, run, settings }, context, { mode: "replay" });
}

/** New trials that behave alike don't show whether the stored patch still applies, and still passes. */
export async function failsKeylessCheck(planned: PlannedCase, context: RunContext): Promise<boolean> {
  const { baseline: stored } = planned.run;
  if (!stored || !planned.agent.withoutAgent) return false;
  if (!stored.trace.coding?.inputs) return true;
  if (!isRechecked(planned)) return false;
  const { replay, grades } = await recheck(planned, stored, context);
  // A patch that is hidden in part, or that lacks a binary file, would be no better for being recorded again.
  const isStale = grades.some(({ reason }) => reason.includes("no longer applies"));
  return replay?.miss?.edit === true || isStale || failingOnPatch(planned, stored, grades).length > 0;
}

/** Marks the assertions of a new baseline that need what no patch holds, such as a commit or an installed package. */
export async function markNeedsOfAgent(planned: PlannedCase, fresh: Baseline, context: RunContext): Promise<void> {
  if (!isRechecked(planned) || !planned.graders.some(usesWorkspace)) return;
  for (const verdict of fresh.verdicts) delete verdict.needs_agent;
  const ids = failingOnPatch(planned, fresh, (await recheck(planned, fresh, context)).grades);
  for (const verdict of fresh.verdicts) if (ids.includes(verdict.id)) verdict.needs_agent = true;
}

/**
 * A suite with `replay: false` runs nothing under `--replay`. Reading its files runs nothing either, so a coding case
 * that an edit reaches is still a miss.
 */
export async function findEditsOfSkipped(cases: readonly PlannedCase[], context: RunContext): Promise<void> {
  for (const planned of cases) {
    const { run, suite, agent, options } = planned;
    if (!agent.withoutAgent || suite.replay !== false || run.skipped === undefined) continue;
    const bare = { ...suite, beforeEach: undefined, afterEach: undefined };
    const reading = { ...planned, suite: bare, graders: [], options: { ...options, setup: undefined } };
    const trial = await runTrial(reading, context, { mode: "replay" });
    if (trial.replay?.miss?.edit) Object.assign(run, { trials: [trial], skipped: undefined });
  }
}
