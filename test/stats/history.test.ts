// A small version of bench/gate-history.bench.mjs, and what must hold over many nights.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gateOf } from "../../src/compare/case-gate.js";
import { declinedCases } from "../../src/compare/history/declined.js";
import { computeVerdict } from "../../src/compare/verdict.js";
import { defaultAlpha, mean, seededRandom, shareSpareAlpha, shareSpareTrials } from "../../src/stats/index.js";
import { CHECKOUT } from "../support/project.js";
import { aCase, aRun } from "../support/runs.js";
import { everyRateTimes, STEADY, suiteOf } from "./gate-simulation.js";
import { benchRates, measure, realConducts } from "./history-scenarios.js";
import { conductOf, dateOf, NO_TOOLS, SimulatedSuite } from "./history-simulation.js";

const RATES = suiteOf([14, 1], [4, 0.9], [2, 0.6]);
const afterAMonth = (seed) => new SimulatedSuite(RATES, [NO_TOOLS], seededRandom(seed)).skip(30);
const nightsOf = (suite, count, rates = RATES) => Array.from({ length: count }, () => suite.night({ rates }));
const redIn = (nights) => nights.filter(({ isRed }) => isRed).length;

test("with a month of nights, the gate is green on noise and red on each kind of loss", () => {
  const booking = (query) => [{ name: "book", arguments: { cabin: "economy", class: "Y", query } }];
  const tasks = [1, 2, 3].map((seed) => conductOf(["a", "b"].map(booking), seededRandom(seed)));
  const plain = { usual: tasks[0].usual, odd: [] };
  const results = measure(STEADY, [...tasks, plain], { recordings: 1, checks: 10, seed: 17 });
  expect(results.unchanged.share).toBeLessThanOrEqual(0.05);
  expect(results.unchanged.trials).toBeLessThan(1.5);
  expect(results.harmless.trials).toBeLessThan(0.6);
  for (const change of ["argument", "broken", "spread", "decline"]) expect(results[change].share, change).toBe(1);
  expect(results.pullRequest.share).toBeGreaterThanOrEqual(0.8);
});

test("an unchanged agent with real pass rates and real tool calls is green, at under 1.5 trials a case", ({ skip }) => {
  const data = join(CHECKOUT, "../shared/data");
  skip(!existsSync(data), "The results of tau-bench and Terminal-Bench are absent.");
  const rates = benchRates(JSON.parse(readFileSync(join(data, "trials/terminal-bench.json"), "utf8")), /gpt-5$/);
  const suite = new SimulatedSuite(rates, realConducts(join(data, "trajectories/airline")), seededRandom(7)).skip(30);
  const checks = Array.from({ length: 20 }, () => suite.check());
  expect(redIn(checks)).toBeLessThanOrEqual(1);
  expect(mean(checks.map(({ trials }) => trials))).toBeLessThan(1.5);
});

test("a simulated run is red exactly when the verdict of that run is", () => {
  const suite = afterAMonth(5);
  const truths = [RATES, RATES.with(0, 0.5), everyRateTimes(0.8)(RATES)];
  const nights = truths.flatMap((rates) => nightsOf(suite.fork(), 6, rates));
  const verdicts = nights.map(({ cases, settings }) => {
    const runs = cases.map((one, at) =>
      aCase(`case${at}`, { ...one, rules: { repeats: 1, allow_known_failures: true } }),
    );
    return computeVerdict(aRun(runs, { settings })).has_regression;
  });
  expect(verdicts).toEqual(nights.map(({ isRed }) => isRed));
  expect(new Set(verdicts).size).toBe(2);
});

test("a case that stays a little worse goes red, is dated, and is green again once it is mended", () => {
  const suite = afterAMonth(1);
  const nights = nightsOf(suite, 60, RATES.with(0, 0.6)).map(({ cases }) => cases[0]);
  // It can be red only on the nights on which its first trial fails.
  expect(redIn(nights.slice(30))).toBeGreaterThanOrEqual(6);
  const { since } = nights.findLast(({ isRed }) => isRed).finding;
  // However long it has lasted, it is dated to its start.
  expect([since >= dateOf(27), since <= dateOf(38)]).toEqual([true, true]);
  expect(declinedCases(suite.plan().cases)).toContain(suite.plan().cases[0]);
  expect(redIn(nightsOf(suite, 5))).toBe(0);
});

test("red nights never become what is expected", () => {
  const suite = afterAMonth(2);
  expect(redIn(nightsOf(suite, 40, RATES.with(0, 0)))).toBe(40);
  expect(suite.plan().cases[0].evidence.count.known).toEqual({ passed: 35, trials: 35 });
});

test("a slow decline of the suite stays red after it has stopped, until it is mended", () => {
  const suite = afterAMonth(3);
  for (let night = 1; night <= 20; night++) suite.night({ rates: everyRateTimes(1 - night / 100)(RATES) });
  const later = nightsOf(suite, 30, everyRateTimes(0.8)(RATES)).slice(-15);
  expect(redIn(later)).toBeGreaterThanOrEqual(12);
  expect(later.some(({ suite }) => suite.since > dateOf(28))).toBe(true);
  expect(redIn(nightsOf(suite, 6))).toBeLessThanOrEqual(1);
});

test("an unchanged suite has no decline to accept", () => {
  expect(declinedCases(afterAMonth(4).plan().cases)).toEqual([]);
});

test("alpha falls to 0.01 at 30 known trials a case", () => {
  const known = (...sizes) => sizes.map((trials) => ({ passed: trials, trials }));
  expect([known(), known(29, 30), known(30, 30)].map(defaultAlpha)).toEqual([0.05, 0.05, 0.01]);
});

test("spare trials go round evenly, up to five a case, and never beyond what was saved", () => {
  expect(shareSpareTrials([1, 1], 45)).toEqual([5, 5]);
  expect(shareSpareTrials([1, 3, 1], 3)).toEqual([3, 3, 2]);
  expect(shareSpareTrials([7, 1], 0)).toEqual([7, 1]);
});

test("a touched case gets the alpha of replayed cases that could have got worse, up to ten shares", () => {
  const cases = (count, passed = 5) => Array(count).fill({ passed, trials: 5 });
  expect(shareSpareAlpha(cases(5), cases(22))).toBe(5);
  expect(shareSpareAlpha(cases(5), cases(45, 0))).toBe(1);
  expect(shareSpareAlpha(cases(1), cases(49))).toBe(10);
});

test("with those shares, a loss is proved in fewer trials", () => {
  const gate = gateOf(afterAMonth(6).plan());
  const everyOther = (length) => Array.from({ length }, (_, at) => at % 2 === 0);
  const trialsToProve = (shares) =>
    [...Array(31).keys()].find(
      (n) => gate.decide({ passed: 35, trials: 35 }, everyOther(n), 5, shares) === "regression",
    );
  expect(trialsToProve(10)).toBeLessThan(trialsToProve(1));
});
