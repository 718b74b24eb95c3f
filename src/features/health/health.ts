// Says how each case is doing, and what the suite would miss. It runs no trial.
import { hasRule, knownCount } from "../../compare/case-gate.js";
import { brokenRule } from "../../compare/failures.js";
import { recordedCounts } from "../../compare/history/evidence.js";
import { fullName } from "../../core/baseline.js";
import { expectationOf, type Run } from "../../core/run.js";
import { roundUsd } from "../../core/trace.js";
import { withSuites } from "../../engine/baselines/plan-suites.js";
import type { AnyRunOptions } from "../../engine/options.js";
import type { PlannedCase } from "../../engine/planned-case.js";
import type { CaseHealth, Health } from "../../report/health-types.js";
import { addCounts, binomial, detectableLoss, sum } from "../../stats/index.js";
import { caseHealth, type KnownCase, passRate, pointsOf } from "./case-health.js";
import { findingsOf } from "./findings.js";
import { uncalledTools } from "./uncalled-tools.js";

/** The cases are planned as for a live `check`, so that the figures are those of the gate that it would use. */
export function health(options: AnyRunOptions): Promise<Health> {
  return withSuites("check", { ...options, callsNoModel: true }, async ({ run, cases }) => healthOf(run, cases));
}

function healthOf({ settings, ...run }: Run, planned: readonly PlannedCase[]): Health {
  const usable = planned.filter((one) => one.run.problem === undefined && one.run.skipped === undefined);
  const known = usable.flatMap(({ run, history = [], isRecordedAgain = false }): KnownCase[] => {
    const baseline = expectationOf(run);
    return baseline
      ? [{ run, baseline, isRecordedAgain, history: history.filter(({ apart }) => apart !== "recorded") }]
      : [];
  });
  const gated = known.filter(({ run }) => knownCount(run));
  const counts = gated.flatMap(({ run }) => knownCount(run) ?? []);
  const detectable = detectableLoss(counts, settings.alpha, settings.has_history === true);
  const byGate = new Map(gated.map((one, at) => [one, counts[at]?.passed ? detectable.cases[at] : null]));
  const cases = known.map((one) => caseHealth(one, byGate.has(one) ? (byGate.get(one) ?? null) : caughtByRule(one)));
  const costs = cases.flatMap(({ cost_usd }) => cost_usd ?? []);
  const namesOf = (some: readonly PlannedCase[]): string[] => some.map((one) => fullName(one.run));
  const figures = {
    cases: cases.toSorted((a, b) => urgency(b) - urgency(a)),
    rate: passRate(addCounts(cases.map(({ rate }) => rate))),
    runs: known.reduce((most, one) => Math.max(most, one.run.evidence?.runs ?? 0), 0),
    points: pointsOf(known.flatMap(({ history }) => history)),
    cost_usd: costs.length > 0 ? roundUsd(sum(costs)) : null,
    alpha: settings.alpha,
    suite_loss: detectable.suite_loss,
    uncalled_tools: uncalledTools(known),
    without_assertions: namesOf(usable.filter(({ graders }) => graders.length === 0)),
    without_baseline: namesOf(usable.filter((one) => !expectationOf(one.run))),
  };
  const problems = planned.flatMap((one) => (one.run.problem ? `${fullName(one.run)}: ${one.run.problem}` : []));
  return {
    ...figures,
    findings: findingsOf(figures, gated.length),
    problems: [...run.problems, ...(run.history?.problems ?? []), ...problems],
  };
}

/** A case outside the gate goes red when it breaks its own rule or, with none, at its first failure. */
function caughtByRule({ run: { rules, evidence }, baseline }: KnownCase): CaseHealth["caught"] {
  const { passed, trials } = evidence?.count.known ?? recordedCounts(baseline).count;
  if (passed === 0) return null;
  const red = Array.from({ length: rules.repeats + 1 }, (_, failures) => failures).filter((failures) =>
    hasRule(rules) ? brokenRule(rules, failures) : failures > 0,
  );
  const chance = (rate: number): number => sum(red.map((failures) => binomial(failures, rules.repeats, 1 - rate)));
  return { broken: chance(0), halved: chance(passed / trials / 2) };
}

/** Falling cases come first, and then those that fail most often. */
function urgency({ trend, rate }: CaseHealth): number {
  return Number(trend?.direction === "falling") * 2 + 1 - rate.passed / rate.trials;
}
