import { resolve } from "node:path";
import { fullName } from "../../core/baseline.js";
import { type CaseRun, type CaseVerdict, type Run, type RunObserver, trialStatus } from "../../core/run.js";
import type { Suite, Variant } from "../../core/suite.js";
import { attachBaselines } from "../../engine/baselines/attach-baselines.js";
import { guarded, newRun, withoutKeys } from "../../engine/baselines/plan-suites.js";
import { loadSuites } from "../../engine/load.js";
import type { Schedule } from "../../engine/loop.js";
import { DEFAULT_ROOT, type SelectOptions, type TrialOptions } from "../../engine/options.js";
import type { PlannedCase } from "../../engine/plan.js";
import { planCase } from "../../engine/plan-case.js";
import { resume } from "../../engine/resume.js";
import { execute } from "../../engine/run.js";
import { lastRun } from "../../engine/saved-runs.js";
import { moreTrials } from "../../engine/schedules.js";
import { type DefinedCase, definedCases, selectCases } from "../../engine/select.js";
import { createServices } from "../../engine/trial/prices.js";
import { HarnessError } from "../../platform/errors.js";
import { headCommit } from "../../platform/git/head.js";
import { countOf } from "../../stats/index.js";
import { diskBaselines } from "../../store/baselines.js";
import { foldCase, requireDistinctFiles, suiteFolder } from "../../store/names.js";
import type { ComparedSuite, VariantRun } from "./summary.js";

const KIND = "compare";
const EXAMPLE = 'variants: [{ name: "current" }, { name: "mini", model: "gpt-4o-mini" }]';

export interface CompareOptions extends SelectOptions, TrialOptions {
  /** The names of the variants to run. Default: all. */
  variants?: readonly string[];
  resume?: boolean;
  /** Plans the trials, and runs none. */
  dryRun?: boolean;
}

/** One case, in each of its suite's variants. */
interface Row {
  defined: DefinedCase;
  variants: Variant[];
  plans: PlannedCase[];
}

/** Runs each suite's cases in each of its variants. Baselines are read, for the graders that need one, and never written. */
export function compareVariants(given: CompareOptions, observer?: RunObserver): Promise<VariantRun> {
  return (given.dryRun ? withoutKeys : guarded)(async (problems) => {
    // An agent may change the working folder.
    const root = resolve(given.root ?? DEFAULT_ROOT);
    const earlier = given.resume ? unfinishedRun(root) : undefined;
    const files = given.files?.length ? given.files : earlier?.files;
    const options = { ...given, files, model: given.model ?? earlier?.settings.model };
    const run = newRun("check", options, problems, KIND);
    const head = headCommit();
    const loaded = await loadSuites(options);
    problems.push(...loaded.problems);
    const selected = selectCases(definedCases(loaded), options, loaded.problems);
    const rows = planRows(selected, options, earlier, loaded.problems);
    const plans = rows.flatMap((row) => row.plans);

    const services = createServices(options);
    await attachBaselines(plans, diskBaselines(root), services, { replaceBroken: false });
    // Only now, since a baseline is found by its suite's own name. In a saved run, each variant is a suite.
    for (const { defined, variants, plans: own } of rows) {
      for (const [at, plan] of own.entries()) plan.run.suite_name = savedName(defined, variants[at] as Variant);
    }
    run.cases = plans.map((plan, position) => Object.assign(plan.run, { position }));
    requireDistinctFiles(run.cases);
    run.commit = await head;
    if (earlier) await resume(run, plans, earlier, options);

    const passedOver = [
      ...new Set(selected.filter(({ suite }) => !suite.variants?.length).map((one) => one.suite_name)),
    ];
    const result = { run, suites: suitesOf(rows), passedOver };
    if (options.dryRun) return result;
    observer?.planned(run.cases);
    try {
      await execute({
        ...{ root, run, plans, services, options },
        schedule: interleaved(rows),
        trialStarted: ({ plan, index }) => observer?.trialStarted(plan.run, index),
        trialEnded: (plan, trial) => void observer?.trialEnded(plan.run, trial),
        caseEnded: (plan) => observer?.caseEnded(progressOf(plan.run)),
      });
    } finally {
      observer?.ended();
    }
    return result;
  });
}

function unfinishedRun(root: string): Run {
  const run = lastRun(root, [KIND]);
  if (run.stopped || run.cases.some(({ trials }) => trials.some((trial) => trialStatus(trial) === "unscored")))
    return run;
  throw new HarnessError("the last compare finished, so there is nothing to resume. Run it without --resume.");
}

function savedName({ suite_name }: DefinedCase, variant: Variant): string {
  return `${suite_name} [${variant.name}]`;
}

function planRows(
  selected: DefinedCase[],
  options: CompareOptions,
  earlier: Run | undefined,
  problems: string[],
): Row[] {
  const all = new Map(selected.map((one) => [one.suite, one]));
  const variantsBySuite = new Map([...all].map(([suite, { file }]) => [suite, variantsOf(suite, file)]));
  const names = [...new Set([...variantsBySuite.values()].flat().map(({ name }) => name))];
  if (names.length === 0) {
    throw new HarnessError(
      [...problems, `no selected suite has variants. Give one some: ${EXAMPLE}`].join("\nerror: "),
    );
  }
  const wanted = options.variants?.flatMap((list) =>
    names.includes(list) ? list : list.split(",").map((name) => name.trim()),
  );
  const unknown = wanted?.find((name) => !names.map(foldCase).includes(foldCase(name)));
  if (unknown !== undefined)
    throw new HarnessError(`there is no variant '${unknown}'. Choose from: ${names.join(", ")}.`);
  const resumed = earlier && new Set(earlier.cases.map(fullName));

  const rows = selected.flatMap((defined): Row[] => {
    const variants = (variantsBySuite.get(defined.suite) ?? [])
      .filter(({ name }) => wanted?.map(foldCase).includes(foldCase(name)) ?? true)
      .filter((variant) => resumed?.has(fullName({ ...defined, suite_name: savedName(defined, variant) })) ?? true);
    const plans = variants.map(({ agent = defined.suite.agent, model = options.model }) => ({
      ...planCase({ ...defined, suite: { ...defined.suite, agent } }, 0, { ...options, model }),
      // The loop knows a suite by its identity, and must run its hooks once for all variants.
      suite: defined.suite,
      isRecorded: false,
    }));
    return plans.length > 0 ? [{ defined, variants, plans }] : [];
  });
  if (rows.length > 0) return rows;
  throw new HarnessError("none of the saved run's cases is among those selected. Check FILES and the filters.");
}

/** A lone variant is compared with the suite's own agent. */
function variantsOf(suite: Suite, file: string | undefined): Variant[] {
  const listed = suite.variants ?? [];
  const [only] = listed.length === 1 ? listed : [];
  const variants = only ? [{ name: foldCase(only.name) === "default" ? "own" : "default" }, only] : [...listed];
  const refuse = (cause: string): HarnessError =>
    new HarnessError(`${file ? `${file}: ` : ""}suite '${suite.name}': ${cause}`);
  const folders = new Set<string>();
  for (const variant of variants) {
    const { name, model } = variant;
    const stray = Object.keys(variant).find((key) => !["name", "agent", "model"].includes(key));
    if (stray) throw refuse(`variant '${name}' has '${stray}', which is none of name, agent and model.`);
    if (model !== undefined && (typeof model !== "string" || model.trim() === "")) {
      throw refuse(`the model of variant '${name}' must be a name, as in ${EXAMPLE}`);
    }
    if (folders.has(foldCase(suiteFolder(name)))) throw refuse(`two variants are named like '${name}'. Rename one.`);
    folders.add(foldCase(suiteFolder(name)));
  }
  return variants;
}

/**
 * Round by round and case by case, with another variant going first each time. A slow hour or a warm cache then
 * touches all alike, and a run that is cut short is still fair.
 */
function interleaved(rows: readonly Row[]): Schedule {
  const first = rows
    .flatMap(({ plans }, row) =>
      plans.flatMap((plan, column) => {
        const { problem, rules, trials } = plan.run;
        return moreTrials(plan, problem === undefined ? rules.repeats - trials.length : 0).map((request) => {
          return { request, row, place: (column + row + request.index) % plans.length };
        });
      }),
    )
    .sort((a, b) => a.request.index - b.request.index || a.row - b.row || a.place - b.place);
  return { first: first.map(({ request }) => request), more: () => [] };
}

function suitesOf(rows: readonly Row[]): ComparedSuite[] {
  const suites = new Map<Suite, ComparedSuite>();
  for (const { defined, variants, plans } of rows) {
    const suite = suites.get(defined.suite) ?? {
      name: defined.suite_name,
      variants: variants.map(({ name }, at) => ({ name, model: plans[at]?.settings.model })),
      cases: [],
    };
    suites.set(defined.suite, suite);
    suite.cases.push({ name: defined.case_name, runs: plans.map((plan) => plan.run) });
  }
  return [...suites.values()];
}

/** For the progress display, which speaks of outcomes. Here they are of the trials alone, whatever the baseline says. */
function progressOf(run: CaseRun): CaseVerdict {
  const statuses = run.trials.map(trialStatus).filter((status) => status !== "unscored");
  const count = countOf(statuses.map((status) => status === "pass"));
  const unscored = run.trials.length - statuses.length;
  const scored = count.passed === count.trials ? "pass" : count.passed === 0 ? "fail" : "flaky";
  const outcome = run.problem !== undefined || unscored > 0 ? "error" : scored;
  return {
    run,
    outcome,
    count,
    unscored,
    regressed: false,
    summary: "",
    shown: undefined,
    differs: false,
    assertions: [],
  };
}
