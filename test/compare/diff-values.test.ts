import fc from "fast-check";
import { expect, test } from "vitest";
import { diffValues } from "../../src/compare/diff-values.js";
import { jsonEqual, toJsonValue } from "../../src/platform/json.js";

test("each leaf that differs is named by its path", () => {
  expect(diffValues("arguments", { a: { b: 1, c: 2 }, gone: null }, { a: { c: 2, b: 5 }, fresh: [1] })).toEqual([
    { path: "arguments.a.b", before: 1, after: 5 },
    { path: "arguments.gone", before: null },
    { path: "arguments.fresh", after: [1] },
  ]);
});

test("an item put into a list is one change, and an edited item is compared inside", () => {
  const [a, b, c] = ["a", "b", "c"].map((id) => ({ id, seats: 1 }));
  expect(diffValues("", [a, c], [a, b, c])).toEqual([{ path: "1", after: b }]);
  expect(diffValues("", [a, b, c], [b, { ...c, seats: 2 }])).toEqual([
    { path: "0", before: a },
    { path: "1.seats", before: 1, after: 2 },
  ]);
});

test.each(["_t", "__proto__", "constructor", "list"])("the key %s is a key like any other", (key) => {
  expect(diffValues("", {}, JSON.parse(`{"${key}":"a"}`))).toEqual([{ path: key, after: "a" }]);
});

test("lists of 50,000 items are compared by position", () => {
  const before = Array.from({ length: 50_000 }, (_, at) => at);
  const after = before.with(0, -1).with(49_999, -2);
  expect(diffValues("", { rows: before, more: [] }, { rows: after, more: {} })).toEqual([
    { path: "rows.0", before: 0, after: -1 },
    { path: "rows.49999", before: 49_999, after: -2 },
    { path: "more", before: [], after: {} },
  ]);
});

test("values have changes exactly when they differ, and each change is real", () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, 1, "", "a", true),
      fc.array(tie("value"), { maxLength: 4 }),
      fc.dictionary(fc.constantFrom("a", "b", "_t", "0"), tie("value")),
    ),
  }));
  const property = fc.property(value, value, (left, right) => {
    const changes = diffValues("", toJsonValue(left), toJsonValue(right));
    expect(changes.length === 0).toBe(jsonEqual(left, right));
    for (const change of changes) expect(jsonEqual(change.before, change.after)).toBe(false);
  });
  fc.assert(property, { seed: 2, numRuns: 1000 });
});
