// How often the gate goes red once it has a history, when the truth is known. Seeded, so every machine prints the same.
// By hand, `node bench/gate-history.bench.mjs 0.1 steady noisy` runs a tenth of it, on two suites.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tsImport } from "tsx/esm/api";
import { CHECKOUT, target } from "./measure.mjs";

const { NOISY, STEADY, airlineRates } = await tsImport("../test/stats/gate-simulation.ts", import.meta.url);
const { benchRates, measure, realConducts } = await tsImport("../test/stats/history-scenarios.ts", import.meta.url);

const [scale = 1, ...chosen] = process.argv.slice(2);
const data = join(CHECKOUT, "../shared/data");

/** `spread` is the percentage of runs that must catch every rate × 0.75. */
const suites = [
  { name: "steady", rates: STEADY, spread: 99 },
  { name: "noisy", rates: NOISY, spread: 93 },
];
let conducts;
if (existsSync(data)) {
  conducts = realConducts(join(data, "trajectories/airline"));
  const models = JSON.parse(readFileSync(join(data, "trials/terminal-bench.json"), "utf8"));
  suites.push(
    { name: "airline", rates: airlineRates(join(data, "trajectories/rewards.json")), spread: 72 },
    { name: "gpt-5", rates: benchRates(models, /gpt-5$/) },
    { name: "opus", rates: benchRates(models, /opus-4-1/) },
  );
} else {
  console.log("Skipped three suites and all actions: the results of tau-bench and Terminal-Bench are absent");
}

const percent = ({ share, runs, nights }) =>
  `${(100 * share).toFixed(1)}% of ${runs}${nights ? `, on night ${nights.toFixed(1)} on average` : ""}`;

function caught(label, result, least) {
  if (least === undefined) console.log(`        ${label}: ${percent(result)}`);
  else target(`${label}, missed`, 100 - 100 * result.share, 100 - least, "%", `caught in ${percent(result)}`);
}

/** The limit is alpha plus two standard errors. */
function falseAlarms(label, result, alpha = 0.01) {
  const limit = Number((100 * (alpha + 2 * Math.sqrt((alpha * (1 - alpha)) / result.runs))).toFixed(2));
  target(
    `${label}, false alarms`,
    100 * result.share,
    limit,
    "%",
    `${result.runs} runs, ${(100 * result.byAction).toFixed(2)}% for an action, ${result.trials.toFixed(2)} trials a case`,
  );
}

for (const [at, { name, rates, spread }] of suites.entries()) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  // Some changes are tried on only every fourth recording.
  const recordings = Math.max(4, Math.ceil(100 * scale));
  const results = measure(rates, conducts, { recordings, checks: 10, seed: 1700 + at });
  console.log(`${name}: 50 cases, 5 recorded trials and 30 nights, --alpha 0.01`);
  falseAlarms("unchanged", results.unchanged);
  target("unchanged, trials a case", results.unchanged.trials, 1.5, "");
  falseAlarms("an unchanged pull request", results.harmless);
  falseAlarms("unchanged, in the first 30 nights", results.early);
  falseAlarms("unchanged, with no history, at --alpha 0.05", results.noHistory, 0.05);
  if (results.argument) {
    caught("a steady argument changes", results.argument, 95);
    caught("the same, in a call that only some trials make", results.optional);
    caught("a steady argument changes, with no history, at --alpha 0.05", results.noHistoryArgument);
  }
  caught("one case 0.9 → 0", results.broken, 99);
  caught("every rate × 0.75", results.spread, spread);
  caught("one case 1 → 0.5, in one night", results.half);
  caught("one case 1 → 0.5, within three nights", results.threeNights, 80);
  caught("one case 1 → 0.5, on a pull request", results.pullRequest, 80);
  target("an unchanged pull request, trials for each case of the suite", results.harmless.trials, 0.6, "");
  target("the same, with the trials that prove the loss", results.pullRequest.trials, 0.6, "");
  caught("one case 1 → 0.8, named within 30 nights", results.slipped);
  caught("one point a night, within 30 nights", results.decline, 95);
  caught("the same from the recording on, with no history before it", results.freshDecline);
}
