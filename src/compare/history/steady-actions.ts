// Holds a case to what its recorded trials and its history always did alike, tool by tool and argument by argument.
import { type Baseline, finishedTrials } from "../../core/baseline.js";
import type { ActionTally } from "../../core/evidence.js";
import type { Trial } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import { cached } from "../../platform/cached.js";
import { groupBy } from "../../platform/group-by.js";
import { truncate } from "../../platform/text.js";
import { type Decision, sum } from "../../stats/index.js";
import { comparable, comparablePair } from "../behaviour.js";
import { isSameTrace } from "../same-trace.js";
import { withoutRewordedReads } from "../suite-wording.js";
import { type Actions, actionsOf, CALLS, NAMES, NO_ACTIONS, shortPrint } from "./actions.js";

/** This field stands for whether an action was made at all. */
const MADE = "(made)";
const SHOWN_LENGTH = 60;
/** A call that fewer trials made says too little about its arguments to rewrite a baseline for. */
const LEAST_BREAKING = 3;

/**
 * For a baseline: the fields in which its finished trials differ from the typical one, by action. An action that came
 * and went has the field `(made)`. All the traces are comparable ones.
 */
export function variedActions(typical: Trace, traces: readonly Trace[]): Record<string, string[]> {
  const [stored, trials] = [actionsOf(typical), traces.map(actionsOf)];
  const varied = [...new Set(trials.flatMap((actions) => [...actions.keys()]))].sort().map((name) => {
    const made = trials.flatMap((actions) => actions.get(name) ?? []);
    const kept = [...(stored.get(name) ?? [])]
      .flatMap(([path, value]) => (made.some((fields) => fields.get(path) !== value) ? path : []))
      .sort();
    return [name, made.length < trials.length ? [MADE, ...kept] : kept] as const;
  });
  return Object.fromEntries(varied.filter(([, fields]) => fields.length > 0));
}

/** A baseline says which actions varied, unless it is plain that none did, or it is older than that list. */
function variedIn({ noise }: Baseline): Record<string, string[]> | undefined {
  return noise?.varied_actions ?? (noise && isPlainlySteady(noise) ? {} : undefined);
}

export function isPlainlySteady({ paths, varied }: Pick<NonNullable<Baseline["noise"]>, "paths" | "varied">): boolean {
  return paths.length === 1 && !varied.some((part) => ["arguments", "requests", "files"].includes(part));
}

/** How many of a case's actions and arguments are known to vary. */
export function variedCount(baseline: Baseline, history: ActionTally = NO_ACTIONS): number {
  const recorded = sum(Object.values(variedIn(baseline) ?? {}).map((fields) => fields.length));
  const later = Object.values(history.made).map(
    ({ trials, fields }) => Number(trials < history.trials) + Object.values(fields).filter((one) => !one).length,
  );
  return Math.max(recorded, sum(later));
}

/** What a case is held to. */
export interface Habits {
  baseline: Baseline;
  history?: ActionTally;
  ignore: readonly string[];
}

/** The number of known trials in which a field was as the stored trace has it. It is 0 if the field ever varied. */
function trialsAlike({ baseline, history = NO_ACTIONS }: Habits, stored: Actions, name: string, path: string): number {
  const varied = variedIn(baseline);
  const fields = (varied && Object.hasOwn(varied, name) && varied[name]) || [];
  if (fields.includes(path)) return 0;
  const later = history.made[shortPrint(name)];
  const paths = baseline.noise?.paths ?? [];
  const calling = sum(paths.filter(({ tools }) => tools.includes(name)).map(({ trials }) => trials));
  const recorded = varied && baseline.noise ? finishedTrials(baseline.noise) : 1;
  if (path === MADE) {
    const isAlike = stored.has(name)
      ? (later?.trials ?? 0) === history.trials && (calling === 0 || calling >= sum(paths.map(({ trials }) => trials)))
      : !later && calling === 0;
    return isAlike ? recorded + history.trials : 0;
  }
  const value = stored.get(name)?.get(path);
  if (value === undefined || (later && later.fields[shortPrint(path)] !== shortPrint(value))) return 0;
  // An argument is known only from the trials that made its call.
  return (fields.includes(MADE) ? Math.max(1, calling) : recorded) + (later?.trials ?? 0);
}

interface Difference {
  name: string;
  path: string;
  was: string;
  now: string | undefined;
}

interface Compared<Found = Difference> {
  /** The actions of the stored trace that this trial didn't make, and whose arguments it therefore says nothing of. */
  lacking: Set<string>;
  differences: Found[];
}

/** The gate looks at all of a case's trials after each new one, so each is compared with a stored trace only once. */
const comparisons = new WeakMap<Trace, { stored: Actions; trials: WeakMap<Trace, Compared> }>();

function compare({ baseline, ignore }: Habits, trace: Trace): Compared {
  const compared: Compared = { lacking: new Set(), differences: [] };
  const [before, after] = withoutRewordedReads(baseline, comparablePair(baseline, trace, ignore)).map(actionsOf) as [
    Actions,
    Actions,
  ];
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const [old, fresh] = [before.get(name), after.get(name)];
    if (!fresh) compared.lacking.add(name);
    if (!old || !fresh) compared.differences.push({ name, path: MADE, was: old ? "made" : "", now: undefined });
    for (const [path, was] of (fresh && old) ?? [])
      if (fresh?.get(path) !== was) compared.differences.push({ name, path, was, now: fresh?.get(path) });
  }
  return compared;
}

/** How a trial differs in the fields that were alike in two known trials or more. */
function compareSteady(habits: Habits, trace: Trace): Compared<Difference & { alike: number }> {
  const { baseline, ignore } = habits;
  if (isSameTrace(baseline.trace, trace)) return { lacking: new Set(), differences: [] };
  const { stored, trials } = cached(comparisons, baseline.trace, () => ({
    stored: actionsOf(comparable(baseline.trace, ignore)),
    trials: new WeakMap(),
  }));
  const { lacking, differences } = cached(trials, trace, () => compare(habits, trace));
  const steady = differences.flatMap((one) => {
    const alike = trialsAlike(habits, stored, one.name, one.path);
    return alike < 2 ? [] : { ...one, alike };
  });
  return { lacking, differences: steady };
}

/** A field that was alike in all known trials, and is not in some new ones. */
export interface BrokenHabit {
  /** The tool, endpoint or file. */
  name: string;
  alike: number;
  /** Whether it differs, for each new trial that shows it. */
  differs: boolean[];
  /** The first trial in which it does. */
  trial: Trial;
  describe(): string;
}

/** The most telling come first: a call that came or went, and then single values before whole arguments. */
export function brokenHabits(habits: Habits, trials: readonly Trial[]): BrokenHabit[] {
  const { trace: typical } = habits.baseline;
  // What a crash cut short is no choice of the agent's.
  const finished = typical.error === null ? trials.filter(({ trace }) => trace.error === null) : [];
  const compared = finished.map((trial) => ({ trial, ...compareSteady(habits, trial.trace) }));
  const all = compared.flatMap(({ trial, differences }) => differences.map((one) => ({ trial, ...one })));
  const rank = ({ path }: Difference): number => (path === MADE ? -99 : path === NAMES ? 0 : -path.split(".").length);
  return [...groupBy(all, ({ name, path }) => `${name}\n${path}`).values()]
    .sort(([a], [b]) => rank(a) - rank(b))
    .map((found) => {
      const [first] = found;
      const { alike } = first;
      const differs = compared
        .filter(({ lacking }) => first.path === MADE || !lacking.has(first.name))
        .map(({ trial }) => found.some((one) => one.trial === trial));
      const describe = (): string => describeChange(first, alike, `${found.length} of ${differs.length}`);
      return { name: first.name, alike, differs, trial: first.trial, describe };
    });
}

function describeChange({ name, path, was, now }: Difference, alike: number, share: string): string {
  const earlier = `all ${alike} earlier trials`;
  if (path === MADE) {
    const verb = name.startsWith("the file ") ? "changed" : "called";
    if (was) return `${name} was ${verb} in ${earlier}, and is not in ${share} now`;
    return `${name} was ${verb} in none of ${alike} earlier trials, and is in ${share} now`;
  }
  const what =
    path === CALLS ? `the number of calls to ${name}` : `${name}'s ${path === NAMES ? "argument list" : path}`;
  const [before, after] = [was, now ?? "missing"].map((value) => truncate(value, SHOWN_LENGTH));
  return `${what} was ${before} in ${earlier}, and differs in ${share} now: ${after}`;
}

/** A field is decided where its rule first stops. If the first `least` trials kept to it, it is settled. */
export function decideHabit(
  { alike, differs }: BrokenHabit,
  least: number,
  rule: (alike: number, differing: number, trials: number) => Decision,
): Decision {
  for (let trials = Math.min(least, differs.length); trials <= differs.length; trials++) {
    const decision = rule(alike, differs.slice(0, trials).filter(Boolean).length, trials);
    if (decision !== "more") return decision;
  }
  return "more";
}

/**
 * Whether all of several new trials break one habit, so that a baseline which keeps it is out of date. The gate is red
 * once half of them do, so that is enough for a case that was asked for by name.
 */
export function breaksHabit(habits: Habits, trials: readonly Trial[], isNamed = false): boolean {
  return brokenHabits(habits, trials).some(({ differs }) => {
    const breaking = differs.filter(Boolean).length;
    if (isNamed) return 2 * breaking >= differs.length;
    return differs.length >= Math.min(trials.length, LEAST_BREAKING) && breaking === differs.length;
  });
}
