import { hasRule, settleGate } from "../../compare/case-gate.js";
import { parseShard, shardOf } from "../../compare/shards.js";
import { fullName } from "../../core/baseline.js";
import { expectationOf, type Run } from "../../core/run.js";
import { HarnessError } from "../../platform/errors.js";
import { headCommit } from "../../platform/git/repository.js";
import { displayPath } from "../../platform/paths.js";
import { plural } from "../../platform/text.js";
import { type Host, type RunContext, withContext } from "../context.js";
import { attachHistory, whyNoEvidence } from "../history/attach.js";
import { loadSuites } from "../load.js";
import type { AnyRunOptions } from "../options.js";
import { createPlan, type Plan, type PlanInput } from "../plan.js";
import { planCase } from "../plan-case.js";
import type { PlannedCase } from "../planned-case.js";
import { carryOver, resumed } from "../resume.js";
import { failedCases, runToRegrade } from "../saved-runs.js";
import { definedCases, selectCases } from "../select.js";
import { attachStored } from "./attach-stored.js";
import { attachBase, useMergeBase } from "./base.js";
import { findBase, readBase } from "./base-files.js";
import { findEditsOfSkipped } from "./keyless-baselines.js";
import { scopeOf } from "./renamed-cases.js";
import { markVaryingWording } from "./varying-wording.js";

/** Plans the suites that `options` select, and hands `work` the plan. `earlier` is the run behind `--from`. */
export function withSuites<Result>(
  mode: Run["mode"],
  given: AnyRunOptions & Host & { callsNoModel?: boolean },
  work: (plan: Plan, context: RunContext, earlier: Run | undefined) => Promise<Result>,
): Promise<Result> {
  const flags = (["resume", "failed", "from"] as const).filter((flag) => given[flag]);
  if (flags.length > 1) throw new HarnessError(`--${flags.join(" and --")} can't be used together. Choose one.`);
  const resuming = resumed(mode, given);
  const other = given.failed ? failedCases(given.root) : given.from === undefined ? undefined : runToRegrade(given);
  const earlier = resuming.earlier ?? other;
  const options = given.resume ? { ...resuming.options, missing: false, shard: undefined } : given;
  const files = given.files?.length || given.suites ? given.files : earlier?.files;
  return withContext({ ...options, files, isRecord: mode === "record" }, async (context) => {
    const plan = await planSuites({ kind: mode, mode }, context, earlier);
    if (resuming.earlier) await carryOver(plan, resuming.earlier, context);
    return work(plan, context, earlier);
  });
}

/** Loads the suites, chooses the cases, and reads their baselines and recordings. `only` limits the cases. */
export async function planSuites(input: Omit<PlanInput, "cases">, context: RunContext, only?: Run): Promise<Plan> {
  const { root, options, replay } = context;
  const shard = options.shard === undefined ? undefined : parseShard(options.shard);
  const base =
    options.base === undefined
      ? options.acceptsAgainst && (await findBase(options.acceptsAgainst.ref, root))
      : await readBase(options.base, root);
  // Another feature's run, such as a probe's, has no history.
  const hasHistory = input.kind === input.mode;
  // Git answers while the suites load.
  const [commit, leftOut, loaded] = await Promise.all([
    headCommit(),
    hasHistory ? whyNoEvidence(input.mode ?? "check", context) : undefined,
    loadSuites(options, context),
  ]);
  context.problems.push(...loaded.problems.filter((problem) => !context.problems.includes(problem)));
  const defined = definedCases(loaded);
  const names = only && new Set(only.cases.map(fullName));
  const { test } = options;
  const selected = selectCases(defined, options, loaded.problems).filter(
    (one) => names?.has(fullName(one)) ?? test?.names.has(one.case_name) ?? true,
  );
  if (selected.length === 0)
    throw new HarnessError("none of the saved run's cases is among those selected. Check FILES and the filters.");

  const chosen = selected.map((one) => planCase(one, options));
  if (test) {
    for (const { run } of chosen)
      run.test = { runner: test.runner, file: displayPath(test.file), name: test.names.get(run.case_name) as string };
  }
  let { run, cases } = await createPlan({ ...input, commit, cases: chosen }, context);
  const scope = scopeOf(root, loaded, options);
  const { leftovers, renamed } = await attachStored({ run, cases }, defined, scope, context);
  if (base && options.base === undefined) await attachBase(cases, base, { defined, renamed, scope }, context);
  else if (base) await useMergeBase({ run, cases }, base, { defined, renamed, scope }, context);
  markVaryingWording(run.cases, root);
  if (hasHistory) await attachHistory({ run, cases }, context, leftOut, only);
  for (const [at, planned] of cases.entries())
    settleRepeats(planned, run.mode, options, selected[at]?.definition.repeats ?? planned.suite.repeats);
  settleGate(run, options.alpha);
  if (shard) {
    run.settings.shard = { ...shard, cases: cases.length };
    cases = shardOf(cases, (planned) => planned.run, shard);
  }
  if (options.missing)
    cases = cases.filter((planned) => planned.run.baseline_stamp === undefined || planned.run.renamed_from);
  if (replay !== "live") (await import("./attach-recordings.js")).attachRecordings(cases, context, run.mode);
  if (replay === "replay" && !options.from) await findEditsOfSkipped(cases, context);
  for (const planned of cases) {
    const { baseline } = planned.run;
    const knowsRequests = (baseline?.trace.http_calls ?? planned.recording?.http_calls) !== undefined;
    planned.allowsWrites ||= run.mode === "record" && !knowsRequests;
    // Such a baseline may be of an outage that its case means to test, and can't have said so.
    planned.mayRepeatOutage = run.mode !== "record" && baseline !== undefined && !knowsRequests;
  }
  run.cases = cases.map((planned) => planned.run);
  return { run, cases, leftovers };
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
