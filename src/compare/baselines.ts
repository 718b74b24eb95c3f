import { type Baseline, type Count, lacks } from "../core/baseline.js";
import { roundUsd, sumKnown, type Trace } from "../core/trace.js";
import { comparableBoth, comparablePair } from "./behaviour.js";
import { diffTraces } from "./diff.js";
import type { TraceDiff } from "./diff-types.js";
import { METRICS } from "./noise.js";

export const FIGURES = ["cost_usd", "tokens", "steps"] as const;

/** These are means if several trials were recorded. Null means unknown. */
export type Figures = Record<(typeof FIGURES)[number], number | null>;

type Standing = "pass" | "fail" | "not_measured";

/** An assertion that was added, was removed or has another verdict. Null means that it is absent on that side. */
export type VerdictChange = { name: string; before: Standing | null; after: Standing | null };

/** How one version of a baseline differs from another. */
export interface BaselineChange {
  diff: TraceDiff;
  assertions: VerdictChange[];
  /** The masks, ignored paths, warnings and failure rules that were added and removed. */
  allowances: { added: string[]; removed: string[] };
  /** The recorded trials, if their counts differ. Null stands for a single trial. */
  trials?: { before: Count | null; after: Count | null };
  /** The `--reason` that came with the change. */
  reason?: string;
}

export function compareBaselines(before: Baseline, after: Baseline): BaselineChange {
  const [was, now] = [before, after].map(({ noise }) =>
    noise ? { passed: noise.passed, trials: noise.trials } : null,
  );
  const isRecounted = was?.passed !== now?.passed || was?.trials !== now?.trials;
  return {
    diff: diffTraces(...comparableBaselines(before, after, [])),
    assertions: verdictChanges(before, after),
    allowances: { added: allowancesOnlyIn(after, before), removed: allowancesOnlyIn(before, after) },
    trials: isRecounted ? { before: was ?? null, after: now ?? null } : undefined,
    reason: after.reason === before.reason ? undefined : after.reason,
  };
}

/** If only one side left something out, that is unknown rather than changed. Two such files are compared as they are. */
export function comparableBaselines(before: Baseline, after: Baseline, ignore: readonly string[]): [Trace, Trace] {
  // Another tool's file leaves out more than one of our older formats does.
  const [was = 0, now = 0] = [before, after].map((one) => (lacks(one, "verdicts") ? 2 : one.unrecorded ? 1 : 0));
  if (was === now) return comparableBoth(before.trace, after.trace, ignore);
  if (was > now) return comparablePair(before, after.trace, ignore);
  const [newer, older] = comparablePair(after, before.trace, ignore);
  return [older, newer];
}

function allowancesOnlyIn({ allowances = [] }: Baseline, other: Baseline): string[] {
  return lacks(other, "allowances") ? [] : allowances.filter((one) => !other.allowances?.includes(one));
}

function verdictChanges(before: Baseline, after: Baseline): VerdictChange[] {
  if (lacks(before, "verdicts") || lacks(after, "verdicts")) return [];
  const standingIn = ({ verdicts }: Baseline, id: string): Standing | null => {
    const verdict = verdicts.find((one) => one.id === id);
    return verdict ? (verdict.passed ? "pass" : verdict.passed === false ? "fail" : "not_measured") : null;
  };
  const names = new Map([...before.verdicts, ...after.verdicts].map(({ id, name }) => [id, name]));
  return [...names]
    .map(([id, name]) => ({ name, before: standingIn(before, id), after: standingIn(after, id) }))
    .filter((change) => change.before !== change.after);
}

export function figuresOf({ trace, noise }: Baseline): Figures {
  return eachFigure((name) => noise?.spread[name]?.mean ?? METRICS[name](trace));
}

export const UNKNOWN_FIGURES: Figures = eachFigure(() => null);

export function totalFigures(all: readonly Figures[]): Figures {
  return eachFigure((name) => sumKnown(all.map((figures) => figures[name])));
}

export function figuresDelta(before: Figures, after: Figures): Figures {
  return eachFigure((name) => sumKnown([after[name], before[name] === null ? null : -before[name]]));
}

function eachFigure(value: (name: keyof Figures) => number | null): Figures {
  const rounded = (figure: number | null): number | null => (figure === null ? null : roundUsd(figure));
  return Object.fromEntries(FIGURES.map((name) => [name, rounded(value(name))])) as Figures;
}
