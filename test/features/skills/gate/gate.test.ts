import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { skillGate } from "../../../../src/features/skills/gate/decide.js";
import { parseRecord } from "../../../../src/features/skills/gate/record.js";
import { optionsOf, settingsOf } from "../../../../src/features/skills/gate/settings.js";
import { catchHarnessError, isHarnessError } from "../../../../src/platform/errors.js";
import { EDITS, MOSTLY_STEADY, NOISY, simulateChecks } from "./simulation.js";

const STORED = readFileSync("test/fixtures/skill-records/ab.v2.json", "utf8");
const steady = (count) => Array.from({ length: count }, (_, at) => ({ name: `${at}`, trials: 3, passed: 3, fired: 3 }));

test("one failure asks for more trials, and only a run of them is a regression, of the count that fell", () => {
  const gate = skillGate(steady(5), 0.05, 1);
  const unfired = (count) => Array(count).fill({ passed: true, fired: false });
  expect(gate.decide(0, [{ passed: true, fired: true }]).decision).toBe("settled");
  expect(gate.decide(0, []).decision).toBe("more");
  expect(gate.decide(0, unfired(1)).decision).toBe("more");
  expect(gate.decide(0, unfired(30))).toEqual({ decision: "regression", worse: ["fired"] });
});

test("in simulation an unchanged skill seldom fails, and one that stopped firing does", () => {
  const size = { cases: 20, recorded: 3, rateOf: MOSTLY_STEADY, seed: 5 };
  expect(simulateChecks({ ...size, edit: EDITS["no change"], runs: 20 }).failed).toBeLessThanOrEqual(0.1);
  expect(simulateChecks({ ...size, edit: EDITS["half the cases never pass"], runs: 5 }).failed).toBe(1);
  const tasks = { cases: 10, recorded: 3, rateOf: NOISY, firing: true, seed: 6, runs: 10 };
  expect(simulateChecks({ ...tasks, edit: EDITS["no change"] }).failed).toBeLessThanOrEqual(0.1);
});

test("a stored record opens whole, and its settings come back from the options that they give", () => {
  const { format_version: _, ...whole } = JSON.parse(STORED);
  expect(parseRecord(STORED, "r.json")).toEqual(whole);
  expect(settingsOf(optionsOf(whole.settings))).toEqual(whole.settings);
});

test("a record can't say where the key goes, or open the sandbox", () => {
  const record = JSON.parse(STORED);
  Object.assign(record.settings, { baseUrl: "http://127.0.0.1:9", sandbox: "local", passEnv: ["HOME"] });
  const options = optionsOf(parseRecord(JSON.stringify(record), "r.json").settings);
  expect(JSON.stringify(options)).not.toMatch(/127|local|HOME/);
});

test("a record with any value in any field is usable, or is refused by its file's name", () => {
  const places = [(record) => record, (record) => record.settings, (record) => record.cases[0]];
  const edit = fc.tuple(fc.constantFrom(...places), fc.nat(), fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.nat(5)));
  fc.assert(
    fc.property(edit, ([placeOf, at, value]) => {
      const record = JSON.parse(STORED);
      const keys = Object.keys(placeOf(record));
      placeOf(record)[keys[at % keys.length]] = value;
      const parsed = catchHarnessError(() => parseRecord(JSON.stringify(record), "r.json"));
      if (isHarnessError(parsed)) expect(parsed.message).toMatch(/^r\.json: /);
      else expect(parsed.cases.filter((one) => !(Math.max(one.passed, one.fired) <= one.trials))).toEqual([]);
    }),
    { seed: 1, numRuns: 200 },
  );
});
