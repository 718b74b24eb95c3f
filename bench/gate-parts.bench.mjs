// How often a run goes red when the gate also watches crashes and single assertions. It is seeded.
import { tsImport } from "tsx/esm/api";
import { target } from "./measure.mjs";

const { askGate, gateOf, settleGate } = await tsImport("../src/compare/case-gate.ts", import.meta.url);
const { seededRandom } = await tsImport("../src/stats/random.ts", import.meta.url);

const random = seededRandom(15);
const [RECORDINGS, CHECKS, REPEATS] = [1000, 3, 5];

/** Each kind is a number of cases, their chance to finish, and the true rates of their three assertions. */
const KINDS = [
  [15, 1, [1, 1, 1]],
  [10, 0.98, [0.95, 0.97, 1]],
  [10, 0.98, [0.7, 0.9, 1]],
  [5, 0.95, [0.4, 0.8, 1]],
  [10, 1, [0, 0.9, 1]],
];
const CASES = KINDS.flatMap(([count, finishes, rates]) => Array.from({ length: count }, () => ({ finishes, rates })));
const changed = (at, fields) => CASES.with(at, { ...CASES[at], ...fields });

const traceOf = (error) => ({ error, llm_calls: [], tool_calls: [] });

function trialOf({ finishes, rates }) {
  const error = random() < finishes ? null : "Error";
  const grades = rates.map((rate, at) => ({ id: `g${at}`, status: !error && random() < rate ? "pass" : "fail" }));
  return { trace: traceOf(error), grades };
}

const countOf = (trials, passes) => ({ passed: trials.filter(passes).length, trials: trials.length });
const passesAll = ({ grades }) => grades.every(({ status }) => status === "pass");

function recordedCase(truth) {
  const trials = Array.from({ length: REPEATS }, () => trialOf(truth));
  const ofAssertion = (_, at) => [`g${at}`, countOf(trials, ({ grades }) => grades[at].status === "pass")];
  const paths = [{ tools: [], trials: countOf(trials, ({ trace }) => trace.error === null).passed }];
  const noise = { ...countOf(trials, passesAll), assertions: Object.fromEntries(truth.rates.map(ofAssertion)), paths };
  return { rules: { repeats: 1 }, baseline: { trace: traceOf(null), noise: { ...noise, varied: [] } } };
}

function check(runs, truths, gate) {
  let [isRed, spent] = [false, 0];
  const firsts = runs.map((run, at) => {
    const trials = [trialOf(truths[at])];
    while (askGate(run, trials, gate).needsMore) trials.push(trialOf(truths[at]));
    const { isWorse, worsePart } = askGate(run, trials, gate);
    isRed ||= isWorse || worsePart !== undefined;
    spent += trials.length;
    return { recorded: run.baseline.noise, first: countOf(trials.slice(0, 1), passesAll) };
  });
  return { isRed: isRed || gate.testSuite(firsts).regressed, spent };
}

const CHANGES = {
  unchanged: CASES,
  "a case that passed about 3 in 10 always crashes": changed(35, { finishes: 0 }),
  "a known failure breaks an assertion that always held": changed(49, { rates: [0, 0.9, 0] }),
};
const totals = Object.fromEntries(Object.keys(CHANGES).map((name) => [name, { red: 0, spent: 0 }]));
for (let recording = 0; recording < RECORDINGS; recording++) {
  const runs = CASES.map(recordedCase);
  const settings = {};
  settleGate({ settings, cases: runs }, 0.05);
  const gate = gateOf({ settings });
  for (const [name, truths] of Object.entries(CHANGES)) {
    for (let round = 0; round < CHECKS; round++) {
      const { isRed, spent } = check(runs, truths, gate);
      totals[name].red += (100 * Number(isRed)) / (RECORDINGS * CHECKS);
      totals[name].spent += spent / (RECORDINGS * CHECKS * CASES.length);
    }
  }
}

const { unchanged, ...broken } = totals;
target(
  "50 cases of three assertions, false alarms",
  unchanged.red,
  5,
  "%",
  `${unchanged.spent.toFixed(2)} trials a case`,
);
for (const [name, { red }] of Object.entries(broken)) console.log(`        red when ${name}: ${red.toFixed(1)}%`);
