import type { Count } from "../core/baseline.js";
import { exactDropTest } from "./exact-tests.js";
import { sum } from "./rates.js";
import { chanceUnder, type Mixture } from "./true-rates.js";

export type Decision = "more" | "settled" | "regression";

/** A count of passes and trials that a case may reach. Its chances sum over every order of results that leads to it. */
interface State {
  /** Its chance if nothing changed. */
  unchanged: number;
  /** Its chance if the case got worse, weighted by how much that matters. */
  worse: number;
  /**
   * A regression may be declared: Fisher's test is significant, or a case that always passed has failed every trial
   * up to the cap.
   */
  mayAlarm: boolean;
  /** This is false as long as a case that always passed has only failed. */
  maySettle: boolean;
}

/** A row for each number of trials, from the most down to the least; in a row, a state for each number of passes. */
export type Lattice = readonly (readonly State[])[];

export interface StoppingRule {
  /** The decisions are indexed by trials, then by passes. */
  decisions: Map<number, Decision[]>;
  /** The exact chance that it ends in "regression" when nothing changed. */
  falseAlarm: number;
}

/** The losses to look for: the share of its pass rate that a case keeps, and how much catching that is worth. */
const LOSSES = [
  { kept: 0, worth: 0.5 },
  { kept: 0.2, worth: 0.15 },
  { kept: 0.5, worth: 0.29 },
  { kept: 0.8, worth: 0.04 },
  { kept: 0.9, worth: 0.02 },
];
/** What one more trial costs, in the same units. These prices hold an unchanged suite near 1.2 trials a case. */
const TRIAL_PRICE = { unchanged: 0.02, worse: 0.002 };

/** `rates` are what the case's true rate may be if nothing changed. */
export function buildLattice(
  recorded: Count,
  rates: Mixture,
  range: { least: number; most: number },
  alpha: number,
): Lattice {
  const usual = sum(rates.map(({ rate, weight }) => rate * weight));
  // The rate is cubed, so that trials go to the cases that people rely on, not to those that often failed anyway.
  const losses = LOSSES.map(({ kept, worth }) => ({ rate: kept * usual, weight: worth * usual ** 3 }));
  const rows: State[][] = [];
  for (let trials = range.most; trials >= range.least; trials--) {
    const later = rows.at(-1);
    const [laterUnchanged, laterWorse] = [later?.map((state) => state.unchanged), later?.map((state) => state.worse)];
    const row: State[] = [];
    let significant = true;
    for (let passed = 0; passed <= trials; passed++) {
      const now = { passed, trials };
      const collapsed = passed === 0 && recorded.passed === recorded.trials;
      significant &&= exactDropTest([{ before: recorded, now }]) <= alpha;
      row.push({
        unchanged: laterUnchanged ? stepBack(laterUnchanged, passed) : chanceUnder(rates, now),
        worse: laterWorse ? stepBack(laterWorse, passed) : chanceUnder(losses, now),
        mayAlarm: significant || (collapsed && !later),
        maySettle: !collapsed,
      });
    }
    rows.push(row);
  }
  return rows;
}

/** The rule that gains most, by backward induction, when a false alarm costs `alarmPrice`. */
export function bestRule(lattice: Lattice, alarmPrice: number): StoppingRule {
  const decisions = new Map<number, Decision[]>();
  let later: { gains: number[]; alarms: number[] } | undefined;
  for (const row of lattice) {
    const [gains, alarms, chosen]: [number[], number[], Decision[]] = [[], [], []];
    for (const { unchanged, worse, mayAlarm, maySettle } of row) {
      const passed = chosen.length;
      const trialCost = TRIAL_PRICE.unchanged * unchanged + TRIAL_PRICE.worse * worse;
      const ifSettled = maySettle ? 0 : -Infinity;
      const ifAlarmed = mayAlarm ? worse - alarmPrice * unchanged : -Infinity;
      const ifMore = later && passed < row.length - 1 ? stepBack(later.gains, passed) - trialCost : -Infinity;
      const gain = Math.max(ifSettled, ifAlarmed, ifMore);
      const decision = gain === ifSettled ? "settled" : gain === ifAlarmed ? "regression" : "more";
      gains.push(gain);
      chosen.push(decision);
      alarms.push(
        decision === "regression" ? unchanged : later && decision === "more" ? stepBack(later.alarms, passed) : 0,
      );
    }
    decisions.set(row.length - 1, chosen);
    later = { gains, alarms };
  }
  return { decisions, falseAlarm: sum(later?.alarms ?? []) };
}

/** The part of the next row's amounts that came through this number of passes, by a failure or by a pass. */
function stepBack(next: readonly number[], passed: number): number {
  const trials = next.length - 1;
  return ((next[passed] ?? 0) * (trials - passed) + (next[passed + 1] ?? 0) * (passed + 1)) / trials;
}
