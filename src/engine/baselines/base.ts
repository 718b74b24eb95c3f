// Holds the working tree's baselines to those of the merge base.
import { blockingChanges, newAcceptances, unrecordedLoosenings } from "../../compare/blocking-changes.js";
import { firstRequests } from "../../compare/first-requests.js";
import { allowedValues, type Baseline, fullName } from "../../core/baseline.js";
import type { BlockingChange, Removal } from "../../core/run.js";
import { catchHarnessError, ignoreHarnessError, isHarnessError } from "../../platform/errors.js";
import { jsonEqual } from "../../platform/json.js";
import { maskTrace } from "../../redact/masks.js";
import { parseBaseline } from "../../store/baseline-format.js";
import { diskBaselines, folderOf, nameOfFile, readBaseline, stampOf } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import type { RunContext } from "../context.js";
import type { Plan } from "../plan.js";
import type { PlannedCase } from "../planned-case.js";
import { applyCurrentMasks } from "./attach-baselines.js";
import type { Base } from "./base-files.js";
import { type BasePairs, pairWithBase, removedCases, type Today } from "./base-pairs.js";
import { casesOfEmptiedTests } from "./emptied-tests.js";

/** These allowances can only be set for a whole suite. */
const WHOLE_SUITE = /^(ignore|mask|volatile|reads|passThrough|replay) /;
const MISSING: BlockingChange = { id: "", kind: "missing", text: "the branch deleted its baseline" };

/** Gives each case its baseline from the merge base, under today's masks and names. A case that the branch added has none. */
export async function attachBase(
  cases: readonly PlannedCase[],
  base: Base,
  today: Today,
  context: RunContext,
): Promise<BasePairs> {
  const pairs = pairWithBase(base, today);
  for (const planned of cases) {
    const { run } = planned;
    planned.changedCode = base.changedCode;
    const file = pairs.fileAtBase.get(caseFile(run));
    const text = file === undefined ? undefined : base.source.text(file);
    if (file === undefined || text === undefined || run.problem !== undefined) continue;
    if (stampOf(text) === run.baseline_stamp) {
      planned.atBase = run.baseline;
      continue;
    }
    try {
      const stored = parseBaseline(text, base.source.label(file), base.source.shared(file));
      const trace = { ...stored.trace, suite_name: run.suite_name, case_name: run.case_name };
      // The copy keeps `hasUnmaskedBaseline` to the working tree's file.
      planned.atBase = await applyCurrentMasks({ ...stored, trace }, { ...planned }, context);
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      if (context.options.base !== undefined) run.problem = error.message;
    }
  }
  inheritSettings(cases, base, pairs);
  return pairs;
}

/**
 * Where one branch added a setting to a suite and another a case, that case's baseline lacks the setting after both are
 * merged. The suite's other baselines show that the merge base has it, so it is not held against the next branch.
 */
function inheritSettings(cases: readonly PlannedCase[], { source }: Base, { fileAtBase }: BasePairs): void {
  const ofSuites = new Map<string, Set<string>>();
  const settingsOf = (folder: string): Set<string> => {
    const files = source.files().filter((file) => folderOf(file) === folder);
    return new Set(files.flatMap((file) => ignoreHarnessError(() => readBaseline(source, file))?.allowances ?? []));
  };
  for (const planned of cases) {
    const { run, atBase } = planned;
    const lacking = run.allowances?.filter((one) => WHOLE_SUITE.test(one) && !atBase?.allowances?.includes(one));
    if (!atBase || !lacking?.length) continue;
    const folder = folderOf(fileAtBase.get(caseFile(run)) as string);
    if (!ofSuites.has(folder)) ofSuites.set(folder, settingsOf(folder));
    const inherited = lacking.filter((one) => ofSuites.get(folder)?.has(one));
    if (inherited.length > 0)
      planned.atBase = { ...atBase, allowances: [...(atBase.allowances ?? []), ...inherited].sort() };
  }
}

/** Makes the merge base's baseline the one that each case is compared with, and lists what the branch took away. */
export async function useMergeBase({ run, cases }: Plan, base: Base, today: Today, context: RunContext): Promise<void> {
  const pairs = await attachBase(cases, base, today, context);
  run.settings.base = { ref: base.ref, commit: base.commit };
  const masks = [...new Set(cases.flatMap(({ suite }) => suite.mask ?? []))];
  const hiding = { masks, credentials: context.credentials() };
  run.removed = await removedCases(base, pairs, context.root, hiding);
  run.removed.push(...(await casesOfEmptiedTests(base, pairs, today.scope, hiding)));
  for (const { run: one, atBase, graders } of cases) {
    const [own, definition] = [one.baseline, { allowances: one.allowances, assertions: graders }];
    const changes = atBase ? blockingChanges(atBase, own ?? atBase, definition) : [];
    if (own && atBase) changes.push(...firstRequests(atBase, own, base.changedCode));
    if (own) changes.push(...unrecordedLoosenings(own, atBase, definition, changes));
    else if (atBase) changes.unshift(MISSING);
    if (changes.length > 0) one.blocking_changes = changes;
    run.removed.push(...changes.filter(({ kind }) => kind === "loosening").map((change) => removalOf(one, change)));
    if (!atBase) {
      if (one.problem === undefined) one.is_added = true;
      continue;
    }
    const oldName = nameOfFile(base.source, pairs.fileAtBase.get(caseFile(one)) as string);
    if (fullName(oldName) !== fullName(one)) one.renamed_from ??= oldName;
    one.baseline = atBase;
    if (own && own !== atBase) {
      one.replayed_baseline = own;
      const accepted = newAcceptances(atBase, own);
      const reason = accepted.at(-1)?.reason ?? (own.reason === atBase.reason ? undefined : own.reason);
      if (reason !== undefined) one.accepted = { reason, baseline: own, ids: accepted.map(({ id }) => id) };
    }
  }
  const { options } = context;
  const picksCases = options.cases?.length || options.failed || options.files?.some((file) => file.includes("::"));
  if (!picksCases) run.removed.push(...changesOfOtherCases({ run, cases }, base, pairs, context));
}

function removalOf(name: Removal, { kind, text, assertion, allowance, reason }: BlockingChange): Removal {
  const { suite_name, case_name } = name;
  return { suite_name, case_name, ...(kind === "loosening" ? { assertion, allowance } : { change: text }), reason };
}

/** A branch could drop a case's tag, or its file from the job. So the baselines of the cases that don't run count too. */
function changesOfOtherCases(
  { run, cases }: Plan,
  base: Base,
  { fileAtBase }: BasePairs,
  context: RunContext,
): Removal[] {
  const disk = diskBaselines(context.root);
  const selected = new Set(cases.map((planned) => caseFile(planned.run)));
  return [...fileAtBase].flatMap(([file, baseFile]) => {
    if (selected.has(file)) return [];
    const changes = catchHarnessError(() => {
      if (stampOf(disk.text(file)) === stampOf(base.source.text(baseFile))) return [];
      const [before, after] = [readBaseline(base.source, baseFile), readBaseline(disk, file)];
      return before && after ? changesWithoutSuite(before, after, base, context) : [];
    });
    if (!isHarnessError(changes)) return changes.map((change) => removalOf(nameOfFile(disk, file), change));
    run.problems.push(changes.message);
    return [];
  });
}

/** The merge base may hold what a new mask hides, and only the suite could apply that, so no value is shown then. */
function changesWithoutSuite(stored: Baseline, after: Baseline, base: Base, context: RunContext): BlockingChange[] {
  const before = { ...stored, trace: maskTrace(stored.trace, [], context.credentials()).trace };
  const [was, is] = [before, after].map(({ allowances }) => allowedValues(allowances, "mask"));
  const changes = blockingChanges(before, after).filter(({ kind }) => kind !== "write" || jsonEqual(was, is));
  return [...changes, ...firstRequests(before, after, base.changedCode)];
}
