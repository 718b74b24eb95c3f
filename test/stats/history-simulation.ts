// Drives the product's gate and history with simulated agents, night after night, for the tests and for
// bench/gate-history.bench.mjs.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { askGate, gateOf, knownCount, settleGate } from "../../src/compare/case-gate.js";
import { actionsPrint } from "../../src/compare/history/actions.js";
import { entryOf, mergeHistories } from "../../src/compare/history/entries.js";
import { evidenceOf } from "../../src/compare/history/evidence.js";
import { typicalTrial } from "../../src/compare/noise.js";
import { testSuite } from "../../src/compare/verdict.js";
import { baselineOf } from "../../src/compare/write-policy.js";
import { buildTrace, toolCall } from "../../src/core/trace.js";
import { shareSpareAlpha, shareSpareTrials } from "../../src/stats/index.js";

const DAY_MS = 24 * 60 * 60 * 1000;
const GRADES = ["fail", "pass"].map((status) => [{ id: "works", name: "works", status, reason: "" }]);
/** How often a trial does something that none of its task's real trials did, and in how many ways it can. */
const [ODD_SHARE, ODD_WAYS] = [0.1, 12];

export const dateOf = (night) => new Date(Date.UTC(2026, 0, 1) + night * DAY_MS).toISOString();
const traceOf = (calls) => buildTrace({ suite_name: "s", case_name: "c", tool_calls: calls.map(toolCall) });
const trialOf = (trace, passes) => ({ index: 0, trace, grades: GRADES[Number(passes)], judgements: [] });
const pick = (items, random) => items[Math.floor(random() * items.length)];

/** What an agent does in a case: one of its `usual` traces or, now and then, an `odd` one. */
export const NO_TOOLS = { usual: [traceOf([])], odd: [] };

/**
 * Four real trials can't show what varies rarely, which is what misleads a gate. So each odd trace is a real one with
 * a call dropped or repeated, or with one argument changed.
 */
export function conductOf(trials, random) {
  const calling = trials.filter((calls) => calls.length > 0);
  const odd = Array.from({ length: calling.length > 0 ? ODD_WAYS : 0 }, (_, way) => {
    const calls = pick(calling, random);
    const at = Math.floor(random() * calls.length);
    const name = pick(Object.keys(calls[at].arguments), random) ?? "extra";
    const changed = { ...calls[at], arguments: { ...calls[at].arguments, [name]: `odd ${way}` } };
    return [calls.toSpliced(at, 1), calls.toSpliced(at, 0, calls[at]), calls.with(at, changed)][way % 3];
  });
  return { usual: trials.map(traceOf), odd: odd.map(traceOf) };
}

/** The tool calls of tau-bench's trials, by task. */
export function realCalls(folder) {
  const tasks = new Map();
  for (const file of readdirSync(folder).sort()) {
    const calls = JSON.parse(readFileSync(join(folder, file), "utf8"))
      .flatMap((message) => message.tool_calls ?? [])
      .map(({ function: { name, arguments: given } }) => ({ name, arguments: JSON.parse(given) }));
    const task = file.split("-trial")[0];
    tasks.set(task, [...(tasks.get(task) ?? []), calls]);
  }
  return [...tasks.values()];
}

/** The same conduct, but every call of `tool` has another value for one argument. */
export function withArgument({ usual, odd }, tool, name) {
  const edit = (call) => (call.name === tool ? { ...call, arguments: { ...call.arguments, [name]: "changed" } } : call);
  const edited = (traces) => traces.map(({ tool_calls }) => traceOf(tool_calls.map(edit)));
  return { usual: edited(usual), odd: edited(odd) };
}

/** An entry depends only on its trace and result, apart from its date and baseline, so each is made once. */
const entries = new WeakMap();

function entryFor(baseline, night, [trial, apart]) {
  if (!entries.has(trial.trace)) entries.set(trial.trace, new Map());
  const [known, key] = [entries.get(trial.trace), `${trial.grades[0].status} ${apart}`];
  if (!known.has(key)) known.set(key, entryOf({ id: "", started_at: "" }, [trial], { baseline, ignore: [] }, apart));
  return {
    ...known.get(key),
    id: `night-${night}`,
    at: dateOf(night),
    ...(!apart && { against: actionsPrint(baseline) }),
  };
}

/** A suite that was recorded with five trials a case. `rates` and `conducts` are the truth about each case. */
export class SimulatedSuite {
  nights = 0;

  constructor(rates, conducts, random, alpha = 0.01) {
    Object.assign(this, { rates, conducts, random, alpha });
    this.histories = rates.map(() => []);
    this.baselines = rates.map((_, at) => {
      const trials = Array.from({ length: 5 }, () => this.trial(at, this));
      return baselineOf(trials, typicalTrial(trials), []);
    });
  }

  /** A copy whose later nights leave this one alone. */
  fork() {
    return Object.assign(Object.create(SimulatedSuite.prototype), this);
  }

  trial(at, { rates = this.rates, conducts = this.conducts }) {
    const { usual, odd } = conducts[at % conducts.length];
    const trace = pick(odd.length > 0 && this.random() < ODD_SHARE ? odd : usual, this.random);
    return trialOf(trace, this.random() < rates[at]);
  }

  plan() {
    if (this.planned) return this.planned;
    const cases = this.baselines.map((baseline, at) => {
      return { baseline, evidence: evidenceOf(baseline, this.histories[at]), rules: { repeats: 1 }, ignore: [] };
    });
    const settings = {};
    settleGate({ settings, cases }, this.alpha);
    this.planned = { cases, settings, gate: gateOf({ settings }) };
    return this.planned;
  }

  /** One check, which adds nothing to the history. With `touched`, it is a pull request whose other cases replay. */
  check(truth = {}, touched = undefined) {
    const plan = this.plan();
    const settings = touched ? { ...plan.settings, base: {} } : plan.settings;
    const gate = touched ? { ...plan.gate, decline: gateOf({ settings }).decline } : plan.gate;
    const live = touched ?? plan.cases.map((_, at) => at);
    const repeats = shareSpareTrials(Array(live.length).fill(1), plan.cases.length - live.length);
    const knownOf = (isLive) => plan.cases.filter((_, at) => live.includes(at) === isLive).map(knownCount);
    const alpha_shares = shareSpareAlpha(knownOf(true), knownOf(false));
    const cases = live.map((at, place) => {
      const trials = Array.from({ length: repeats[place] }, () => this.trial(at, truth));
      const run = { ...plan.cases[at], rules: { repeats: trials.length, alpha_shares }, trials };
      let finding = askGate(run, trials, gate);
      for (; finding.needsMore; finding = askGate(run, trials, gate)) trials.push(this.trial(at, truth));
      return Object.assign(run, { finding, isRed: Boolean(finding.isWorse || finding.worsePart || finding.action) });
    });
    const suite = testSuite({ cases, settings }, gate);
    const trials = cases.reduce((total, one) => total + one.trials.length, 0) / plan.cases.length;
    return { isRed: suite?.regressed === true || cases.some(({ isRed }) => isRed), suite, cases, settings, trials };
  }

  /** One check, whose first trials join the history. */
  night(truth = {}) {
    const result = this.check(truth);
    const apart = result.suite?.regressed ? "suite" : undefined;
    this.add([result.cases.map(({ trials, isRed }) => [trials[0], isRed ? "case" : apart])]);
    return result;
  }

  /** Adds unchanged nights without asking the gate about them, which is much quicker. */
  skip(nights) {
    this.add(Array.from({ length: nights }, () => this.rates.map((_, at) => [this.trial(at, this)])));
    return this;
  }

  add(nights) {
    this.histories = this.histories.map((history, at) =>
      mergeHistories(
        history,
        nights.map((firsts, night) => entryFor(this.baselines[at], this.nights + night, firsts[at])),
      ),
    );
    this.nights += nights.length;
    this.planned = undefined;
  }
}
