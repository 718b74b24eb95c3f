import { expect, test } from "vitest";
import { CLAIM_REQUEST, claimOf, scoreOf } from "../../../src/features/probe/score.js";

const runs = (successes, count, turns) =>
  Array.from({ length: count }, (_, at) => ({ success: at < successes, turns }));

test("one run is scored by its turns, and a failure is F", () => {
  expect([1, 5, 6, 12, 13, 18, 19].map((turns) => scoreOf(runs(1, 1, turns))).join("")).toBe("AABBCCD");
  expect(scoreOf(runs(0, 1, 1))).toBe("F");
});

test("several runs are scored by their share of successes and their mean turns", () => {
  expect([10, 9, 8, 7, 6, 5, 4, 3].map((successes) => scoreOf(runs(successes, 10, 5))).join("")).toBe("ABBCCDDF");
  expect([scoreOf(runs(4, 5, 13)), scoreOf(runs(3, 5, 19)), scoreOf([...runs(1, 1, 5), ...runs(1, 1, 6)])]).toEqual([
    "C",
    "D",
    "B",
  ]);
});

test("a run that could not be scored counts for nothing", () => {
  const unscored = { success: null, turns: 40 };
  expect([scoreOf([unscored]), scoreOf([unscored, ...runs(1, 1, 2)])]).toEqual([null, "A"]);
});

test.each([
  ["All done.\nRESULT: success", "success"],
  ["It went well until the end.\n\n**Result:** failure.", "failure"],
  ["At first I couldn't push.\r\nRESULT: success\r\n", "success"],
  [`You said: ${CLAIM_REQUEST}\nRESULT: failure`, "failure"],
  ["Committed both files.", "success"],
  ["I was unable to log in.", "failure"],
  ["", null],
  [null, null],
])("the claim of %j is %s", (output, claim) => {
  expect(claimOf({ output })).toBe(claim);
});

test("an agent whose stream broke off claims nothing", () => {
  expect(claimOf({ output: "Now I will commit.", coding: { incomplete: true } })).toBeNull();
});
