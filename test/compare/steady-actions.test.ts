import { expect, test } from "vitest";
import { askGate, gateOf, settleGate } from "../../src/compare/case-gate.js";
import { entryOf } from "../../src/compare/history/entries.js";
import { evidenceOf } from "../../src/compare/history/evidence.js";
import { computeVerdict } from "../../src/compare/verdict.js";
import { baselineOf, decideWrite } from "../../src/compare/write-policy.js";
import { checkRenderers, FORMATS } from "../../src/report/formats.js";
import { aCase, aRun, aTrace, aTrial } from "../support/runs.js";

const NOON = (day) => new Date(Date.UTC(2026, 0, 1 + day, 12)).toISOString();

/** An agent whose search varies from trial to trial, and whose booking doesn't. */
const booking =
  (fields = {}, more = []) =>
  (index) => [
    ["search", { query: `flights ${index}`, limit: 5 }, "found"],
    ["book", { cabin: "economy", seat: { row: 7, note: `note ${index}` }, ...fields }, "ok"],
    ...more,
  ];
const trialOf = (agent, index) => aTrial({ index, trace: aTrace({ tools: agent(index) }) });
const trialsOf = (agent, count) => Array.from({ length: count }, (_, index) => trialOf(agent, index));

function recorded(agent, count = 5) {
  const trials = trialsOf(agent, count);
  return baselineOf(trials, trials[0], []);
}

const nightsOf = (agent, count, first = 1, baseline = recorded(booking())) =>
  Array.from({ length: count }, (_, at) =>
    entryOf({ id: `night-${first + at}`, started_at: NOON(first + at) }, [trialOf(agent, 100 + at)], {
      baseline,
      ignore: [],
    }),
  );

/** Checks each case as the engine does: one trial, and more while the gate asks for them. */
function check(agent, { baseline = recorded(booking()), history = [], cases = 1, ...fields } = {}) {
  const evidence = evidenceOf(baseline, history);
  const run = aRun(
    Array.from({ length: cases }, (_, at) => aCase(`trip${at}`, { baseline, evidence, trials: [], ...fields })),
  );
  settleGate(run, undefined);
  const gate = gateOf(run);
  for (const one of run.cases) {
    do one.trials = [...one.trials, trialOf(agent, one.trials.length)];
    while (askGate(one, one.trials, gate).needsMore);
  }
  return computeVerdict(run);
}

const changeIn = (...given) => check(...given).cases[0].changed_action;

test("what varied is left alone, at one trial", () => {
  const { exit_code, run } = check((index) => booking()(index + 50));
  expect([exit_code, run.cases[0].trials.length]).toEqual([0, 1]);
});

test.each([
  ["an argument", booking({ cabin: "first" }), /^book's cabin was "economy" in all 5 earlier trials, .* now: "first"$/],
  ["a leaf beside one that varies", booking({ seat: { row: 8, note: "x" } }), /^book's seat\.row was 7 .* now: 8$/],
  ["a new argument", booking({ insured: true }), /^book's argument list was /],
  ["a new call", booking({}, [["email", {}, "sent"]]), /^email was called in none of 5 earlier trials/],
  ["a lost call", (index) => booking()(index).slice(0, 1), /^book was called in all 5 earlier trials, and is not/],
  ["a second call", (index) => [...booking()(index), booking()(index)[1]], /^the number of calls to book was 1 /],
])("%s is held with no assertion", (_, agent, line) => {
  const { exit_code, cases } = check(agent);
  expect([exit_code, cases[0].outcome]).toEqual([1, "regression"]);
  expect(cases[0].changed_action).toMatch(line);
});

test("one odd trial is no regression", () => {
  expect(check((index) => booking(index === 0 ? { cabin: "first" } : {})(index)).exit_code).toBe(0);
});

test("an ignored argument, a fixed rule and a baseline of one trial hold nothing", () => {
  const agent = booking({ cabin: "first" });
  expect(changeIn(agent, { ignore: ["tool_calls.arguments.cabin"] })).toBeUndefined();
  expect(changeIn(agent, { rules: { repeats: 1, max_failures: 0 } })).toBeUndefined();
  expect(changeIn(agent, { baseline: recorded(booking(), 1) })).toBeUndefined();
});

test("a history proves a change sooner, and frees an argument that it saw vary", () => {
  const agent = booking({ cabin: "first" });
  const trialsRun = (history) => check(agent, { history }).run.cases[0].trials.length;
  const steady = nightsOf(booking(), 30);
  expect(changeIn(agent, { history: steady })).toContain("in all 35 earlier trials");
  expect(trialsRun(steady)).toBeLessThan(trialsRun([]));
  expect(changeIn(agent, { history: [...steady, ...nightsOf(booking({ cabin: "plus" }), 1, 31)] })).toBeUndefined();
});

test("record takes the change, and the new value is then held, whatever the older history did", () => {
  const agent = booking({ cabin: "first" });
  const trials = trialsOf(agent, 5);
  const request = { existing: recorded(booking()), trials, againstExisting: trials, ignore: [] };
  const { baseline } = decideWrite(request);
  const history = [...nightsOf(booking(), 30), ...nightsOf(agent, 10, 32, baseline)];
  expect(check(agent, { baseline, history }).exit_code).toBe(0);
  expect(changeIn(booking(), { baseline, history })).toContain('was "first" in all 15 earlier trials');
  expect(decideWrite({ ...request, existing: baseline })).toBe("unchanged");
});

test.each([
  ["a write in one case", booking({ cabin: "first" }), 1, "cabin was"],
  ["a write in many cases", booking({ cabin: "first" }), 4, "cabin was"],
  ["a new call in many cases", booking({}, [["email", {}, "sent"]]), 4, "email was called in none"],
])("every format names %s, and the command that accepts it", async (_, agent, cases, words) => {
  const render = checkRenderers(check(agent, { cases }), { width: 200, color: false });
  for (const format of FORMATS) {
    const text = await render[format]();
    expect(text, format).toContain(words);
    expect(text, format).toContain(format === "json" ? '"changed_action": "' : "A steady action changed");
  }
  expect(await render.terminal()).toContain("agentprdiff record suites/billing.ts --case");
});
