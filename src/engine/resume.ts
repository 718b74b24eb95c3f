import { resolve } from "node:path";
import { computeVerdict } from "../compare/verdict.js";
import { fullName } from "../core/baseline.js";
import { type CaseRun, type Run, type Trial, trialStatus } from "../core/run.js";
import { HarnessError } from "../platform/errors.js";
import { jsonEqual, toJsonValue } from "../platform/json.js";
import { truncate } from "../platform/text.js";
import { type AnyRunOptions, DEFAULT_ROOT } from "./options.js";
import type { PlannedCase } from "./plan.js";
import { COMPARED, lastRun, namedRuns } from "./saved-runs.js";

/** The saved run that `--resume`, `--failed` or `--from` builds on, and the cases that it leaves to do. */
export interface EarlierRun {
  run: Run;
  names: Set<string>;
}

export function findEarlierRun(mode: Run["mode"], options: AnyRunOptions, root: string): EarlierRun | undefined {
  const given = (["resume", "failed", "from"] as const).filter((flag) => options[flag]);
  if (given.length > 1) throw new HarnessError(`--${given.join(" and --")} can't be used together. Choose one.`);
  // An unset shell variable must not start a paid run.
  if (options.from === "") throw new HarnessError("--from takes a run's id or folder, or 'last'.");
  if (options.from) {
    const [run, another] = namedRuns(root, options.from);
    if (!run || another)
      throw new HarnessError(`${options.from} holds several runs, and --from takes one. Name its folder.`);
    return { run, names: new Set(run.cases.map(fullName)) };
  }
  if (options.resume) {
    const run = lastRun(root, [mode]);
    const hasGaps =
      run.stopped ||
      run.cases.some(({ trials, problem }) => problem || trials.some((trial) => trialStatus(trial) === "unscored"));
    if (!hasGaps)
      throw new HarnessError(`the last ${mode} finished, so there is nothing to resume. Run it without --resume.`);
    return { run, names: new Set(run.cases.map(fullName)) };
  }
  if (!options.failed) return undefined;
  const run = lastRun(root, COMPARED);
  const failed = computeVerdict(run).cases.filter(
    ({ regressed, outcome }) => regressed || outcome === "error" || outcome === "fail",
  );
  if (failed.length === 0)
    throw new HarnessError("no case failed in the last run, so --failed has nothing to run. Leave it out.");
  return { run, names: new Set(failed.map((verdict) => fullName(verdict.run))) };
}

/** A resumed run goes on as it began, whatever flags are left out the second time. */
export function resumedOptions({ settings }: Run, options: AnyRunOptions): AnyRunOptions {
  return {
    ...options,
    strict: options.strict ?? settings.strict,
    alpha: options.alpha ?? settings.alpha,
    model: options.model ?? settings.model,
    base: options.base ?? settings.base?.ref,
    replay: options.replay ?? settings.replay === "replay",
    replayOrLive: options.replayOrLive ?? settings.replay === "replay-or-live",
    reason: options.reason ?? settings.reason,
    force: options.force ?? settings.force,
    missing: false,
    shard: undefined,
  };
}

/** Carries the scored trials of an unfinished run into `run`, which takes over its folder. */
export async function resume(
  run: Run,
  plans: readonly PlannedCase[],
  earlier: Run,
  { repeats, root = DEFAULT_ROOT }: AnyRunOptions,
): Promise<void> {
  const again = "Run it again without --resume.";
  if (run.commit !== earlier.commit) throw new HarnessError(`the unfinished run was made at another commit. ${again}`);
  const facts = ({ settings }: Run): unknown[] => [settings.model, settings.replay, settings.base?.commit];
  if (!jsonEqual(facts(run), facts(earlier)))
    throw new HarnessError(`the unfinished run had another --model, --base or replay mode. ${again}`);
  if (plans.length < earlier.cases.length) {
    throw new HarnessError(
      "--resume finishes the whole run, and some of its cases are not selected. Leave FILES and filters out.",
    );
  }
  const changed = await (await import("./changed-files.js")).filesChangedSince(earlier.started_at, resolve(root));
  const notes =
    changed.length === 0
      ? []
      : [`Some trials were made before these files changed: ${truncate(changed.join(", "), 200)}`];
  Object.assign(run, { id: earlier.id, started_at: earlier.started_at, duration_ms: earlier.duration_ms });
  run.settings = { ...run.settings, shard: earlier.settings.shard, recorded_counts: earlier.settings.recorded_counts };
  const before = new Map(earlier.cases.map((one) => [fullName(one), one]));
  for (const plan of plans) {
    const was = before.get(fullName(plan.run)) as CaseRun;
    plan.run.position = was.position;
    plan.run.rules.repeats = repeats ?? was.rules.repeats;
    // `record` changes baselines itself.
    const hasSameBaseline = run.mode === "record" || was.baseline_stamp === plan.run.baseline_stamp;
    const kept = hasSameBaseline ? was.trials.filter((trial) => stillStands(trial, plan)) : [];
    if (kept.length > 0)
      plan.run.trials = kept.map((trial) => ({ ...trial, notes: [...(trial.notes ?? []), ...notes] }));
  }
}

/** A trial of another input, or with other assertions, can't stand beside new ones. */
function stillStands(trial: Trial, { graders, inputs, user }: PlannedCase): boolean {
  const idsOf = (graded: readonly { id: string }[]): string[] => graded.map(({ id }) => id);
  const hasSameInput = trial.masked || user !== undefined || jsonEqual(trial.trace.input, toJsonValue(inputs[0]));
  const isGradedAlike = trial.trace.error !== null || jsonEqual(idsOf(trial.grades), idsOf(graders));
  return trialStatus(trial) !== "unscored" && hasSameInput && isGradedAlike;
}
