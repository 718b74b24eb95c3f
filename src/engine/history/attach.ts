// Gives each case the evidence for the baseline that it is held to, and settles whether the run may add to it.
import { rerecordedCount } from "../../compare/case-gate.js";
import { evidenceOf } from "../../compare/history/evidence.js";
import { historyOf, recordingKey } from "../../compare/history/filing.js";
import { historyKey } from "../../compare/history/key.js";
import { fullName } from "../../core/baseline.js";
import { expectationOf, type Run } from "../../core/run.js";
import { isHarnessError } from "../../platform/errors.js";
import { uncommittedFiles } from "../../platform/git/status.js";
import { displayPath } from "../../platform/paths.js";
import { plural } from "../../platform/text.js";
import { historyPlace, readHistories } from "../../store/history/git-store.js";
import type { RunContext } from "../context.js";
import { scrub } from "../environment.js";
import type { Plan } from "../plan.js";
import type { PlannedCase } from "../planned-case.js";

/** Says why a run's trials can't be evidence. It is asked before any trial, since an agent may write files. */
export async function whyNoEvidence(
  mode: Run["mode"],
  { root, options, replay }: RunContext,
): Promise<string | undefined> {
  if (mode === "review") return "it is a review";
  if (options.failed) return "failures chose its cases (--failed)";
  if (replay !== "live") return `it ran with --${replay}`;
  for (const flag of ["base", "model", "from"] as const)
    if (options[flag] !== undefined) return `it ran with --${flag}`;
  const place = historyPlace(root);
  if (!place) return "the project is in no git repository";
  try {
    const [first, ...others] = await uncommittedFiles(place.top);
    if (first === undefined) return undefined;
    const rest = others.length > 0 ? ` and ${plural(others.length, "more file")} are` : " is";
    return scrub(`${displayPath(first)}${rest} not committed`);
  } catch (error) {
    if (!isHarnessError(error)) throw error;
    return "git could not say whether all files are committed";
  }
}

/** `earlier` is a run that this one finishes or grades again. Today's history may hold its trials, so it keeps what it had. */
export async function attachHistory(
  { run, cases }: Plan,
  { root, options, replay }: RunContext,
  leftOut: string | undefined,
  earlier: Run | undefined,
): Promise<void> {
  run.history = { problems: [], left_out: leftOut };
  if (earlier && (options.resume || options.from)) {
    run.history = { problems: earlier.history?.problems ?? [], left_out: leftOut ?? earlier.history?.left_out };
    const saved = new Map(earlier.cases.map((one) => [fullName(one), one]));
    for (const one of earlier.settings.base?.commit === run.settings.base?.commit ? run.cases : []) {
      const was = saved.get(fullName(one));
      if (was?.evidence && was.baseline_stamp === one.baseline_stamp) one.evidence = was.evidence;
    }
    return;
  }
  // A replay is no sample, so it starts no git process unless the branch has recorded counts for the gate to judge.
  const isUsed =
    run.mode === "record"
      ? options.reason !== undefined || leftOut === undefined
      : replay !== "replay" || run.cases.some(rerecordedCount);
  const place = isUsed && historyPlace(root);
  if (!place) return;
  const keys = new Map<PlannedCase, string>();
  const { histories, problems } = await readHistories(place, () => {
    for (const planned of cases) {
      const baseline = expectationOf(planned.run);
      if (baseline) keys.set(planned, historyKey(baseline, planned.run));
    }
    return new Set(keys.values());
  });
  run.history.problems = problems.map((problem) => scrub(problem));
  for (const [planned, key] of keys) {
    const baseline = expectationOf(planned.run);
    if (!baseline) continue;
    planned.history = historyOf(baseline, histories.get(key));
    planned.isRecordedAgain = [...(histories.get(key)?.keys() ?? [])].some((one) => one !== recordingKey(baseline));
    const evidence = evidenceOf(baseline, planned.history);
    if (evidence) planned.run.evidence = evidence;
  }
}
