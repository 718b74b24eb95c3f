// The changes that a simulated suite goes through, and how often the gate is red after each.
import { mean, seededRandom, shuffle } from "../../src/stats/index.js";
import { everyRateTimes, resized, solidCaseFallsTo } from "./gate-simulation.js";
import { conductOf, NO_TOOLS, realCalls, SimulatedSuite, withArgument } from "./history-simulation.js";

const NIGHTS = 30;

/** One model's mean on 50 of Terminal-Bench's tasks, which are taken evenly from the best to the worst. */
export function benchRates(runs, model) {
  const { tasks } = runs.find((run) => model.test(run.model));
  const rates = Object.values(tasks).map(mean);
  return resized(
    rates.sort((a, b) => b - a),
    50,
  );
}

export function realConducts(folder) {
  const random = seededRandom(1);
  return realCalls(folder).map((trials) => conductOf(trials, random));
}

/** The arguments that have one value in every trial that can make their call, and whether all usual trials make it. */
function steadyArguments(conducts) {
  return conducts.flatMap(({ usual, odd }, at) => {
    const calls = [...usual, ...odd].flatMap(({ tool_calls }) => tool_calls);
    return [...new Set(calls.map(({ name }) => name))].flatMap((tool) => {
      const given = calls.filter(({ name }) => name === tool).map((call) => call.arguments);
      const making = usual.filter(({ tool_calls }) => tool_calls.some(({ name }) => name === tool)).length;
      return Object.keys(given[0])
        .filter((name) => new Set(given.map((one) => JSON.stringify(one[name]))).size === 1)
        .map((name) => ({ at, isUsual: making === usual.length, conduct: withArgument({ usual, odd }, tool, name) }));
    });
  });
}

/** Runs nights until one is red. `ratesAt` gives the true rates of a night, counted from 1. With `at`, only that case counts. */
function untilRed(suite, most, ratesAt, at = undefined) {
  const fork = suite.fork();
  for (let nights = 1; nights <= most; nights++) {
    const night = fork.night({ rates: ratesAt(nights) });
    if ((night.cases[at] ?? night).isRed) return { isRed: true, nights };
  }
  return { isRed: false, nights: most };
}

/**
 * Records the suite `recordings` times, gives each 30 unchanged nights, and checks it `checks` times after each change.
 * A change that takes many nights is tried less often.
 */
export function measure(rates, tasks = [NO_TOOLS], { recordings, checks, seed }) {
  const random = seededRandom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const conducts = rates.map((_, at) => tasks[at % tasks.length]);
  const steady = steadyArguments(conducts);
  const solid = rates.indexOf(1);
  const halved = solidCaseFallsTo(0.5)(rates);
  const nearest = rates.filter((rate) => rate < 1).toSorted((a, b) => Math.abs(a - 0.9) - Math.abs(b - 0.9))[0];
  const others = [...rates.keys()].filter((at) => at !== solid);
  const touched = () => [solid, ...shuffle(others, random).slice(0, 4)];
  const sinking = (night) => rates.map((rate) => Math.max(0, rate - 0.01 * night));

  const results = {};
  const add = (name, result) => {
    results[name] ??= [];
    const { isRed, trials, nights, cases = [] } = result;
    const byAction = Number(cases.some(({ finding }) => finding.action));
    results[name].push({ red: Number(isRed), byAction, trials, nights });
  };
  const changeArgument = (name, suite, isUsual) => {
    const change = pick(steady.filter((one) => one.isUsual === isUsual));
    if (change) add(name, suite.check({ conducts: conducts.with(change.at, change.conduct) }));
  };
  for (let recording = 0; recording < recordings; recording++) {
    const suite = new SimulatedSuite(rates, conducts, random);
    if (recording % 4 === 0) add("freshDecline", untilRed(suite, NIGHTS, sinking));
    const unaided = Object.assign(suite.fork(), { alpha: 0.05, planned: undefined });
    for (let round = 0; round < checks; round++) {
      add("noHistory", unaided.check());
      if (round < 2) changeArgument("noHistoryArgument", unaided, true);
    }
    for (let night = 0; night < NIGHTS; night++) add("early", suite.night());
    for (let round = 0; round < checks; round++) {
      add("unchanged", suite.check());
      add("unchanged", suite.check());
      add("harmless", suite.check({}, touched()));
      add("harmless", suite.check({}, touched()));
      add("broken", suite.check({ rates: rates.with(rates.indexOf(nearest), 0) }));
      add("spread", suite.check({ rates: everyRateTimes(0.75)(rates) }));
      if (round % 2 === 0) add("half", suite.check({ rates: halved }));
      add("pullRequest", suite.check({ rates: halved }, touched()));
      if (round % 2 === 0) changeArgument("argument", suite, true);
      if (round < 2) changeArgument("optional", suite, false);
    }
    for (let round = 0; round < checks / 2; round++)
      add(
        "threeNights",
        untilRed(suite, 3, () => halved),
      );
    add("decline", untilRed(suite, NIGHTS, sinking));
    if (recording % 4 === 2)
      add(
        "slipped",
        untilRed(suite, NIGHTS, () => solidCaseFallsTo(0.8)(rates), solid),
      );
  }
  const summed = Object.entries(results).map(([name, all]) => {
    const [share, byAction, trials] = ["red", "byAction", "trials"].map((key) => mean(all.map((one) => one[key])));
    const nights = mean(all.flatMap((one) => (one.red ? one.nights : [])));
    return [name, { share, byAction, trials, nights, runs: all.length }];
  });
  return Object.fromEntries(summed);
}
