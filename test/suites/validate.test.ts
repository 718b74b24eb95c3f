import fc from "fast-check";
import { expect, test } from "vitest";
import { suite } from "../../src/core/suite.js";
import { planCase } from "../../src/engine/plan-case.js";
import { definedCases } from "../../src/engine/select.js";
import { contains } from "../../src/graders/output.js";
import { validateSuite } from "../../src/suites/validate.js";
import { rounds, unlessRefused } from "../support/damage.js";

const agent = (input) => input;
const options = () => ({
  ...{ expect: [contains("a")], tags: ["smoke"], timeoutMs: 100, repeats: 3, maxFailures: 1, minPassRate: 0.5 },
  ...{ allowKnownFailures: true, workspace: { ref: "main" }, setup: "make", skillsFrom: ["skills"] },
});
const definition = () => ({
  ...{ name: "billing", description: "Refunds", agent, concurrency: 1, replay: false, beforeAll() {}, ...options() },
  mask: [{ field: "output", pattern: "\\d+", replacement: "N" }],
  ignore: ["output"],
  variants: [{ name: "mini", model: "gpt-4o-mini" }],
  cases: [
    { name: "one", input: "Hi", ...options() },
    { name: "talk", turns: [{ input: "Hi", expect: [contains("a")] }] },
  ],
});

/** The objects and lists that a user writes, by the way to each. */
const HOLDERS = [
  ...[[], ["cases"], ["cases", 0], ["cases", 1], ["cases", 1, "turns"], ["cases", 1, "turns", 0]],
  ...[["mask"], ["mask", 0], ["ignore"], ["expect"], ["tags"], ["variants"], ["variants", 0], ["workspace"]],
];
const holderAt = (given, path) => path.reduce((holder, key) => holder[key], given);
const PLACES = HOLDERS.flatMap((path) => Object.keys(holderAt(definition(), path)).map((key) => [path, key]));

function plan(given) {
  return unlessRefused(() => {
    const made = suite(given);
    validateSuite(made);
    return definedCases({ suites: [{ suite: made }], problems: [] }).map((one) => planCase(one, {}));
  }, /suite|expect/);
}

test("any value in any place of a suite is refused with that place, or gives cases that can run", () => {
  const value = fc.oneof(
    fc.anything({ maxDepth: 1, withBigInt: true, withNullPrototype: true, withSparseArray: true }),
    fc.constantFrom(agent, Symbol("s"), /x/, Promise.resolve([]), contains, { grade: agent }, -1, 1.5, " "),
  );
  expect(plan(definition())).toHaveLength(2);
  const property = fc.property(fc.noBias(fc.constantFrom(...PLACES)), value, ([path, key], stray) => {
    const given = definition();
    holderAt(given, path)[key] = stray;
    for (const { run, timeoutMs, graders } of plan(given) ?? []) {
      expect([typeof run.suite_name, typeof run.case_name]).toEqual(["string", "string"]);
      expect(timeoutMs > 0 && Number.isInteger(run.rules.repeats) && run.rules.repeats > 0).toBe(true);
      for (const { grader } of graders) expect(grader.grade).toBeTypeOf("function");
    }
  });
  fc.assert(property, rounds(1000));
});

test("a mistyped option is refused, wherever it stands", () => {
  // A variant's keys are for `compare` to check.
  const named = PLACES.filter(([path, key]) => !/^\d+$/.test(key) && path[0] !== "variants");
  const accepted = named.filter(([path, key]) => {
    const given = definition();
    holderAt(given, path)[`${key}x`] = holderAt(given, path)[key];
    return plan(given) !== undefined;
  });
  expect(accepted).toEqual([]);
});
