import * as v from "valibot";
import { fullName } from "../../core/baseline.js";
import { type CaseRun, type CaseVerdict, type Run, type RunVariant, trialStatus } from "../../core/run.js";
import type { Suite, Variant } from "../../core/suite.js";
import { attachBaselines } from "../../engine/baselines/attach-baselines.js";
import { type Host, withContext } from "../../engine/context.js";
import { loadSuites } from "../../engine/load.js";
import type { Schedule } from "../../engine/loop.js";
import type { SelectOptions, TrialOptions } from "../../engine/options.js";
import { createPlan } from "../../engine/plan.js";
import { planCase } from "../../engine/plan-case.js";
import type { PlannedCase } from "../../engine/planned-case.js";
import { carryOver, resumed } from "../../engine/resume.js";
import { run } from "../../engine/run.js";
import { designOf } from "../../engine/saved-options.js";
import { moreTrials } from "../../engine/schedules.js";
import { type DefinedCase, definedCases, selectCases } from "../../engine/select.js";
import { HarnessError } from "../../platform/errors.js";
import { NOT_BLANK, optionsOf, TEXT, validate } from "../../platform/schema.js";
import { countOf } from "../../stats/index.js";
import { diskBaselines } from "../../store/baselines.js";
import { foldCase, requireDistinctFiles, suiteFolder } from "../../store/names.js";

const KIND = "compare";
const VARIANT = optionsOf({ name: TEXT, agent: v.unknown(), model: NOT_BLANK });
const EXAMPLE = 'variants: [{ name: "current" }, { name: "mini", model: "gpt-4o-mini" }]';

interface CompareOptions extends SelectOptions, TrialOptions, Host {
  /** Only the variants with these names run. By default all do. */
  variants?: readonly string[];
  resume?: boolean;
  /** Plans the trials, and runs none. */
  dryRun?: boolean;
}

/** A row is one case in each of its suite's variants. */
interface Row {
  defined: DefinedCase;
  variants: Variant[];
  cases: PlannedCase[];
}

/** Runs each suite's cases in each of its variants. It reads baselines for the graders, and writes none. */
export function compareVariants(given: CompareOptions): Promise<Run> {
  const { options: asked, earlier } = resumed(KIND, given);
  const options = { ...asked, files: given.files?.length ? given.files : earlier?.files };
  return withContext({ ...options, callsNoModel: options.dryRun }, async (context) => {
    const loaded = await loadSuites(options, context);
    context.problems.push(...loaded.problems);
    const selected = selectCases(definedCases(loaded), options, loaded.problems);
    const rows = planRows(selected, options, earlier, loaded.problems);
    const cases = rows.flatMap((row) => row.cases);
    await attachBaselines(cases, diskBaselines(context.root), context);

    // A baseline is found by its suite's own name, so only now can each variant become a suite of the saved run.
    const variants = new Map<string, RunVariant>();
    for (const row of rows) {
      for (const [at, { run: saved, settings }] of row.cases.entries()) {
        const variant = row.variants[at] as Variant;
        const suite_name = (saved.suite_name = savedName(row.defined, variant));
        const { model } = settings;
        variants.set(suite_name, { name: variant.name, suite_name, varies: row.defined.suite_name, model });
      }
    }
    const unvaried = new Set(selected.filter(({ suite }) => !suite.variants?.length).map((one) => one.suite_name));
    const design = designOf({ about: { suites_without_variants: [...unvaried] } }, {});
    const plan = await createPlan({ kind: KIND, cases, variants: [...variants.values()], design }, context);
    requireDistinctFiles(plan.run.cases);
    if (earlier) await carryOver(plan, earlier, context);
    // Only a run with a design has saved its variants' models.
    if (earlier?.design) requireSameModels(earlier.variants, variants);
    if (options.dryRun) return plan.run;
    const caseEnded = (planned: PlannedCase): void => context.observer?.caseEnded?.(progressOf(planned.run));
    return run({ ...plan, schedule: interleaved(rows), caseEnded }, context);
  });
}

/** The finished trials would otherwise be counted for a model that never ran them. */
function requireSameModels(before: readonly RunVariant[], now: ReadonlyMap<string, RunVariant>): void {
  const changed = before.find(({ suite_name, model }) => now.get(suite_name)?.model !== model);
  if (!changed) return;
  throw new HarnessError(
    `the variant '${changed.name}' had another model in the unfinished run. Put it back, or run it again without --resume.`,
  );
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
  const before = earlier && new Set(earlier.cases.map(fullName));

  const rows = selected.flatMap((defined): Row[] => {
    const variants = (variantsBySuite.get(defined.suite) ?? [])
      .filter(({ name }) => wanted?.map(foldCase).includes(foldCase(name)) ?? true)
      .filter((variant) => before?.has(fullName({ ...defined, suite_name: savedName(defined, variant) })) ?? true);
    const cases = variants.map(({ agent = defined.suite.agent, model = options.model }) => ({
      ...planCase({ ...defined, suite: { ...defined.suite, agent } }, { ...options, model }),
      // The loop knows a suite by its identity, and must run its hooks once for all variants.
      suite: defined.suite,
      isRecorded: false,
    }));
    return cases.length > 0 ? [{ defined, variants, cases }] : [];
  });
  if (rows.length > 0) return rows;
  throw new HarnessError("none of the saved run's cases is among those selected. Check FILES and the filters.");
}

/** A lone variant is compared with the suite's own agent. */
function variantsOf(suite: Suite, file: string | undefined): Variant[] {
  const listed = suite.variants ?? [];
  const [only] = listed.length === 1 ? listed : [];
  const variants = only ? [{ name: foldCase(only.name) === "default" ? "own" : "default" }, only] : [...listed];
  const place = `${file ? `${file}: ` : ""}suite '${suite.name}'`;
  const folders = new Set<string>();
  for (const variant of variants) {
    const { name } = variant;
    validate(VARIANT, variant, { place: `${place}: variant '${name}'` });
    if (folders.has(foldCase(suiteFolder(name))))
      throw new HarnessError(`${place}: two variants are named like '${name}'. Rename one.`);
    folders.add(foldCase(suiteFolder(name)));
  }
  return variants;
}

/**
 * Orders trials by round and then by case, with another variant going first each time. A slow hour or a warm cache
 * then affects all variants alike, and a run that is cut short is still fair.
 */
function interleaved(rows: readonly Row[]): Schedule {
  const first = rows
    .flatMap(({ cases }, row) =>
      cases.flatMap((planned, column) => {
        const { problem, rules, trials } = planned.run;
        return moreTrials(planned, problem === undefined ? rules.repeats - trials.length : 0).map((request) => {
          return { request, row, place: (column + row + request.index) % cases.length };
        });
      }),
    )
    .sort((a, b) => a.request.index - b.request.index || a.row - b.row || a.place - b.place);
  return { first: first.map(({ request }) => request), more: () => [] };
}

/** Gives the progress display an outcome for a case. It depends on the trials alone, and not on the baseline. */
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
