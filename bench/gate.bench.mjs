// How often the gate goes red when the truth is known. Seeded, so every machine prints the same.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { tsImport } from "tsx/esm/api";
import { CHECKOUT, target } from "./measure.mjs";

const simulation = await tsImport("../test/stats/gate-simulation.ts", import.meta.url);
const { everyRateTimes, flakyCaseBreaks, resized, solidCaseFallsTo, unchanged } = simulation;

/** `least` is the percentage of runs that must catch each change. */
const suites = [
  { name: "steady", rates: simulation.STEADY, least: { solid: 99, flaky: 95, spread: 95 } },
  { name: "noisy", rates: simulation.NOISY, least: { solid: 99, flaky: 95, spread: 75 } },
];
const rewards = join(CHECKOUT, "../shared/data/trajectories/rewards.json");
if (existsSync(rewards)) {
  suites.push({
    name: "airline",
    rates: simulation.airlineRates(rewards),
    least: { solid: 99, flaky: 85, spread: 45 },
  });
} else {
  console.log("Skipped the airline suite: tau-bench's rewards.json is absent");
}

const CHANGES = {
  unchanged,
  solid: solidCaseFallsTo(0),
  flaky: flakyCaseBreaks,
  spread: everyRateTimes(0.75),
  fifth: solidCaseFallsTo(0.2),
  half: solidCaseFallsTo(0.5),
};
const LABELS = {
  unchanged: "unchanged",
  solid: "a solid case breaks",
  flaky: "a flaky case breaks",
  spread: "every rate × 0.75",
  fifth: "1 → 0.2",
  half: "1 → 0.5",
};

let seed = 4000;
const simulate = (rates, changes, options) => simulation.simulate(rates, changes, { ...options, seed: seed++ });
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function falseAlarms(label, { red, trials }, alpha = 0.05) {
  target(`${label}, false alarms`, 100 * red, 100 * alpha, "%", `${trials.toFixed(2)} trials a case`);
}

function printCaught(label, results) {
  const caught = Object.entries(results).map(([change, { red }]) => `${LABELS[change]} ${percent(red)}`);
  console.log(`        ${label}, red: ${caught.join(", ")}`);
}

console.log("50 cases, 5 recorded trials: 2,000 recordings, each checked twice");
for (const { name, rates, least } of suites) {
  const results = simulate(rates, CHANGES, { recordings: 2000, checks: 2 });
  falseAlarms(name, results.unchanged);
  target(`${name}, trials a case`, results.unchanged.trials, 1.3, "");
  for (const [change, floor] of Object.entries(least)) {
    target(`${name}, missed when ${LABELS[change]}`, 100 - 100 * results[change].red, 100 - floor, "%");
  }
  printCaught(name, results);
}

console.log("50 cases, other settings: 500 recordings, each checked 4 times");
for (const settings of [
  { repeats: 3 },
  { repeats: 10 },
  { repeats: 20 },
  { repeats: 10, least: 3 },
  { alpha: 0.01 },
  { alpha: 0.2 },
]) {
  const { repeats = 5, least = 1, alpha = 0.05 } = settings;
  for (const { name, rates } of suites) {
    const label = `${name}, ${repeats} recorded, -n ${least}, --alpha ${alpha}`;
    const results = simulate(rates, CHANGES, { recordings: 500, checks: 4, ...settings });
    falseAlarms(label, results.unchanged, alpha);
    printCaught(label, results);
  }
}

console.log("Other sizes: 500 recordings, each checked 6 times");
for (const size of [5, 500]) {
  for (const repeats of [3, 5, 10]) {
    for (const { name, rates } of suites) {
      const results = simulate(resized(rates, size), { unchanged }, { recordings: 500, checks: 6, repeats });
      falseAlarms(`${name}, ${size} cases, ${repeats} recorded`, results.unchanged);
    }
  }
}

console.log("Suites that are hard to fit, with no target: 1,000 recordings, each checked 4 times");
for (const [cases, rate, repeats] of [
  [5, 0.5, 5],
  [50, 0.2, 3],
  [50, 0.2, 2],
]) {
  const results = simulate(simulation.suiteOf([cases, rate]), { unchanged }, { recordings: 1000, checks: 4, repeats });
  printCaught(`${cases} cases at ${rate}, ${repeats} recorded`, results);
}
