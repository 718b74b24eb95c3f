import { resolve } from "node:path";
import { prepareForReplay } from "../../capture/replay-setup.js";
import { hasRule } from "../../compare/outcome.js";
import { parseShard, shardOf } from "../../compare/shards.js";
import { fullName } from "../../core/baseline.js";
import { STRICTNESS } from "../../core/config.js";
import { expectationOf, type Run, type RunSettings } from "../../core/run.js";
import type { ReplayMode } from "../../core/transport.js";
import { HarnessError } from "../../platform/errors.js";
import { headCommit } from "../../platform/git/head.js";
import { plural } from "../../platform/text.js";
import { diskBaselines, nameOfFile, obsoleteFiles } from "../../store/baselines.js";
import { newRunId } from "../../store/runs.js";
import { loadEnvironment, scrub } from "../environment.js";
import { guardProcess } from "../guards.js";
import { loadSuites } from "../load.js";
import { type AnyRunOptions, DEFAULT_ROOT } from "../options.js";
import type { PlannedCase, TrialServices } from "../plan.js";
import { planCase } from "../plan-case.js";
import { readWhile } from "../read-ahead.js";
import { findEarlierRun, resume, resumedOptions } from "../resume.js";
import { definedCases, selectCases } from "../select.js";
import { createServices } from "../trial/prices.js";
import { attachBaselines } from "./attach-baselines.js";

const DEFAULT_ALPHA = 0.05;

/** A run that is ready to start: suites loaded, cases chosen, baselines read. */
export interface Session {
  root: string;
  run: Run;
  plans: PlannedCase[];
  services: TrialServices;
  options: AnyRunOptions;
  /** The saved run behind `--from`. */
  earlier: Run | undefined;
}

/** Runs `work` with `.env` read, and the process guarded against the user's code. Stray errors gather in `problems`. */
export async function guarded<Result>(work: (problems: string[]) => Promise<Result>): Promise<Result> {
  loadEnvironment();
  const folder = process.cwd();
  const problems: string[] = [];
  const release = guardProcess((problem) => {
    const scrubbed = scrub(problem);
    if (!problems.includes(scrubbed)) problems.push(scrubbed);
  });
  try {
    return await work(problems);
  } finally {
    release();
    if (process.cwd() !== folder) process.chdir(folder);
  }
}

/** For commands that load suites and call no model, though a suite may build a client that wants a key. */
export function withoutKeys<Result>(work: (problems: string[]) => Promise<Result>): Promise<Result> {
  return guarded((problems) => {
    const undo = prepareForReplay({ orLive: true });
    return work(problems).finally(undo);
  });
}

export async function withSession<Result>(
  mode: Run["mode"],
  given: AnyRunOptions,
  work: (session: Session) => Promise<Result>,
  { isPreview = false } = {},
): Promise<Result> {
  // An agent may change the working folder.
  const root = resolve(given.root ?? DEFAULT_ROOT);
  const earlier = findEarlierRun(mode, given, root);
  const options = { ...(earlier && given.resume ? resumedOptions(earlier.run, given) : given) };
  if (earlier && !options.files?.length && !options.suites) options.files = earlier.run.files;
  const replay = replayModeOf(options);
  return guarded(async (problems) => {
    const undo =
      replay === "live" && !options.from && !isPreview ? undefined : prepareForReplay({ orLive: replay !== "replay" });
    try {
      const run = newRun(mode, options, problems, options.kind);
      const session = await prepare(run, options, root, earlier?.names);
      if (earlier && options.resume) await resume(run, session.plans, earlier.run, options);
      return await work({ ...session, earlier: earlier?.run });
    } finally {
      undo?.();
    }
  });
}

function replayModeOf({ replay, replayOrLive, model }: AnyRunOptions): ReplayMode {
  if (replay && replayOrLive)
    throw new HarnessError("--replay and --replay-or-live can't be used together. Choose one.");
  if (replay && model)
    throw new HarnessError("--replay calls no model, so it can't try another with --model. Leave one out.");
  return replay ? "replay" : replayOrLive ? "replay-or-live" : "live";
}

/** A run with no cases yet. `kind` names its folder, for commands other than the three modes. */
export function newRun(mode: Run["mode"], options: AnyRunOptions, problems: string[], kind: string = mode): Run {
  const now = new Date();
  const settings: RunSettings = {
    strict: [...(options.strict === true ? STRICTNESS : options.strict || [])],
    alpha: options.alpha ?? DEFAULT_ALPHA,
    replay: replayModeOf(options),
    model: options.model,
    reason: options.reason,
    force: options.force,
    recorded_counts: [],
  };
  const files = [...(options.files ?? [])];
  const when = { started_at: now.toISOString(), duration_ms: 0 };
  return {
    id: newRunId(kind, now),
    kind,
    mode,
    ...when,
    commit: null,
    files,
    settings,
    cases: [],
    problems,
    obsolete: [],
    removed: [],
  };
}

async function prepare(
  run: Run,
  options: AnyRunOptions,
  root: string,
  only: Set<string> | undefined,
): Promise<Omit<Session, "earlier">> {
  const shard = options.shard === undefined ? undefined : parseShard(options.shard);
  const head = headCommit();
  // Git works in its own processes while the suites load.
  const git = options.base === undefined ? undefined : await import("./base.js");
  const pendingBase = git?.readBase(options.base as string, root);
  pendingBase?.catch(() => {});
  const disk = diskBaselines(root);
  const [loaded, readAhead] = await readWhile(loadSuites(options), disk);
  run.problems.push(...loaded.problems);
  const defined = definedCases(loaded);
  const selected = selectCases(defined, options, loaded.problems).filter((one) => only?.has(fullName(one)) ?? true);
  if (selected.length === 0)
    throw new HarnessError("none of the saved run's cases is among those selected. Check FILES and the filters.");

  const services = createServices(options);
  let plans = selected.map((one, position) => planCase(one, position, options));
  await attachBaselines(plans, disk, services, { replaceBroken: options.force === true, readAhead });
  run.obsolete = obsoleteFiles(disk, defined).map((file) => nameOfFile(disk, file));
  const base = await pendingBase;
  if (git && base) {
    run.settings.base = { ref: base.ref, commit: base.commit };
    const isEverySuite = !options.files?.length && !options.suites && loaded.problems.length === 0;
    run.removed = [
      ...git.removedCases(base, disk, defined, isEverySuite),
      ...(await git.useMergeBaseBaselines(plans, base, services)),
    ];
  }
  for (const [at, plan] of plans.entries())
    settleRepeats(plan, run.mode, options, selected[at]?.definition.repeats ?? plan.suite.repeats);
  run.settings.recorded_counts = plans.flatMap(({ run: one }) => {
    const noise = hasRule(one.rules) ? undefined : expectationOf(one)?.noise;
    return noise ? [{ passed: noise.passed, trials: noise.trials }] : [];
  });
  if (shard) {
    run.settings.shard = { ...shard, cases: plans.length };
    plans = shardOf(plans, (plan) => plan.run, shard);
  }
  if (options.missing) plans = plans.filter(({ run: one }) => one.baseline_stamp === undefined);
  if (run.settings.replay !== "live") {
    const { attachRecordings } = await import("./attach-recordings.js");
    attachRecordings(plans, root, run.settings.replay, run.mode === "record");
  }
  run.cases = plans.map((plan) => plan.run);
  run.commit = await head;
  return { root, run, plans, services, options };
}

/** `-n` always wins. `declared` is the case's or the suite's own `repeats`. */
function settleRepeats(
  { run }: PlannedCase,
  mode: Run["mode"],
  { repeats }: AnyRunOptions,
  declared: number | undefined,
): void {
  const recorded = expectationOf(run)?.noise?.trials;
  const isRuled = hasRule(run.rules);
  // A plain `record` keeps as many trials as the baseline has, so that what is known of its noise isn't lost.
  const wanted = mode === "record" || isRuled ? (declared ?? recorded) : recorded === undefined ? declared : 1;
  run.rules.repeats = repeats ?? (mode === "review" ? 1 : (wanted ?? 1));
  const { max_failures: allowed } = run.rules;
  if (mode === "check" && allowed !== undefined && allowed >= run.rules.repeats) {
    run.problem ??= `maxFailures is ${allowed} and there would be only ${plural(run.rules.repeats, "trial")}, so it could never fail. Raise repeats or -n.`;
  }
}
