import { judgeRun } from "../../compare/verdict.js";
import { fullName } from "../../core/baseline.js";
import { ToolError } from "../../core/errors.js";
import { jsonEqual } from "../../core/json.js";
import { type Run, trialStatus } from "../../core/run.js";
import type { PlannedCase } from "../../runner/plan.js";
import type { AnyRunOptions } from "./options.js";
import { COMPARED, lastRun, namedRuns } from "./saved-runs.js";

/** The saved run that `--resume`, `--failed` or `--from` builds on, and the cases that it leaves to do. */
export interface EarlierRun {
  run: Run;
  names: Set<string>;
}

export function findEarlierRun(mode: Run["mode"], options: AnyRunOptions, root: string): EarlierRun | undefined {
  const given = (["resume", "failed", "from"] as const).filter((flag) => options[flag]);
  if (given.length > 1) throw new ToolError(`--${given.join(" and --")} can't be used together. Choose one.`);
  if (options.from) {
    const [run, another] = namedRuns(root, options.from);
    if (!run || another)
      throw new ToolError(`${options.from} holds several runs, and --from takes one. Name its folder.`);
    return { run, names: new Set(run.cases.filter(({ trials }) => trials.length > 0).map(fullName)) };
  }
  if (options.resume) {
    const run = lastRun(root, [mode]);
    const hasGaps =
      run.stopped || run.cases.some(({ trials }) => trials.some((trial) => trialStatus(trial) === "unscored"));
    if (!hasGaps)
      throw new ToolError(`the last ${mode} finished, so there is nothing to resume. Run it without --resume.`);
    return { run, names: new Set(run.cases.map(fullName)) };
  }
  if (!options.failed) return undefined;
  const run = lastRun(root, COMPARED);
  const failed = judgeRun(run).cases.filter(
    ({ regressed, outcome }) => regressed || outcome === "error" || outcome === "fail",
  );
  if (failed.length === 0)
    throw new ToolError("no case failed in the last run, so --failed has nothing to run. Leave it out.");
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
    shard: undefined,
  };
}

/** Carries the scored trials of an unfinished run into `run`, which takes over its folder. */
export function resume(run: Run, plans: readonly PlannedCase[], earlier: Run, { repeats }: AnyRunOptions): void {
  const again = "Run it again without --resume.";
  if (run.commit !== earlier.commit) throw new ToolError(`the unfinished run was made at another commit. ${again}`);
  const facts = ({ settings }: Run): unknown[] => [settings.model, settings.replay, settings.base?.commit];
  if (!jsonEqual(facts(run), facts(earlier)))
    throw new ToolError(`the unfinished run had another --model, --base or replay mode. ${again}`);
  Object.assign(run, { id: earlier.id, started_at: earlier.started_at, duration_ms: earlier.duration_ms });
  run.settings = { ...run.settings, shard: earlier.settings.shard, recorded_counts: earlier.settings.recorded_counts };
  const before = new Map(earlier.cases.map((one) => [fullName(one), one]));
  for (const { run: one, graders } of plans) {
    const was = before.get(fullName(one));
    if (!was) continue;
    one.position = was.position;
    one.rules.repeats = repeats ?? was.rules.repeats;
    // Verdicts of other assertions, or against another baseline, can't stand beside new ones. `record` changes baselines itself.
    const hasSameBaseline = run.mode === "record" || was.baseline_stamp === one.baseline_stamp;
    const ids = graders.map(({ id }) => id);
    const kept = was.trials.filter(
      (trial) =>
        trialStatus(trial) !== "unscored" &&
        (trial.trace.error !== null ||
          jsonEqual(
            trial.grades.map(({ id }) => id),
            ids,
          )),
    );
    if (hasSameBaseline && kept.length > 0) one.trials = kept;
  }
}
