import * as v from "valibot";
import { expect, test } from "vitest";
import { AMOUNT, listOf, optionsOf, STRINGS, TEXT, validate, wholeNumber } from "../../src/platform/schema.js";

const OPTIONS = optionsOf(
  { tags: STRINGS, runs: wholeNumber(1), calls: listOf(v.object({ cost: AMOUNT })) },
  { name: TEXT },
);

test.each([
  [{}, "name must be text"],
  [[], "it must be an object with name, tags, runs, calls"],
  [{ name: "a", run: 1 }, "'run' is not an option. Choose from: name, tags, runs, calls"],
  [{ name: "a", runs: "2" }, 'runs must be a whole number of 1 or more, not "2"'],
  [{ name: "a", tags: ["x", 3] }, "tags, item 2, must be text, not 3"],
  [{ name: "a", calls: [{}] }, "calls.0.cost is missing"],
  [
    { name: "a", calls: [{ cost: Number.POSITIVE_INFINITY }] },
    "calls.0.cost must be a number of 0 or more, not Infinity",
  ],
])("the message for %j names the place, the field and what it must be", (given, message) => {
  expect(() => validate(OPTIONS, given, { place: "f.ts" })).toThrow(`f.ts: ${message}.`);
});

test("a value that may be a credential is left out, and a long one is never cut in half", () => {
  expect(() => validate(OPTIONS, { name: "a", runs: "secret" }, { hideValues: true })).toThrow(/of 1 or more$/);
  expect(() => validate(OPTIONS, { name: "a", runs: "k".repeat(300) })).toThrow(/, not this string$/);
});
