import fc from "fast-check";
import { expect, test } from "vitest";
import {
  canonicalJson,
  jsonEqual,
  MAX_DEPTH,
  nestsDeeperThan,
  parseEmbeddedJson,
  toJsonValue,
} from "../../src/platform/json.js";
import { rounds } from "../support/damage.js";

const key = fc.oneof(fc.string(), fc.constantFrom("__proto__", "constructor", "toJSON", "\ud800", "length"));
const anything = fc.anything({
  key,
  maxDepth: 3,
  stringUnit: fc.constantFrom("a", '"', "\\", "[", "}", "\ud83d", "\ude00", "\0"),
  ...{ withBigInt: true, withBoxedValues: true, withDate: true, withMap: true, withSet: true },
  ...{ withNullPrototype: true, withSparseArray: true, withTypedArray: true },
});
const json = anything.map((value) => toJsonValue(value));
const depthOf = (value) =>
  typeof value === "object" && value !== null ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

test("whatever an agent returns becomes a value that a file gives back unchanged", () => {
  const property = fc.property(anything, (value) => {
    const copy = toJsonValue(value);
    const read = JSON.parse(Buffer.from(JSON.stringify(copy)).toString());
    expect(jsonEqual(read, copy)).toBe(true);
    expect(JSON.stringify(toJsonValue(read))).toBe(JSON.stringify(copy));
  });
  fc.assert(property, rounds(500));
});

test("two values are equal exactly when their canonical texts are, whatever the order of keys", () => {
  const reversed = (value) => {
    if (typeof value !== "object" || value === null) return value;
    const entries = Object.entries(value).map(([name, item]) => [name, reversed(item)]);
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries.reverse());
  };
  const property = fc.property(json, json, (left, right) => {
    expect([jsonEqual(left, reversed(left)), canonicalJson(reversed(left))]).toEqual([true, canonicalJson(left)]);
    expect(jsonEqual(left, right)).toBe(canonicalJson(left) === canonicalJson(right));
  });
  fc.assert(property, rounds(300));
});

test("the nesting of JSON text is that of its value, whatever brackets and quotes its strings hold", () => {
  const property = fc.property(json, fc.nat(4), (value, limit) => {
    expect(nestsDeeperThan(JSON.stringify(value), limit)).toBe(depthOf(value) > limit);
  });
  fc.assert(property, rounds(300));
});

test("a value of any depth is cut to the limit, and text that nests past it stays text", () => {
  const wrappers = [(inner) => [inner], (inner) => ({ inner }), (inner) => new Map([["k", inner]])];
  const property = fc.property(fc.nat(3 * MAX_DEPTH), fc.constantFrom(...wrappers), (depth, wrap) => {
    const value = Array.from({ length: depth }).reduce(wrap, "end");
    expect(depthOf(toJsonValue(value))).toBe(Math.min(depth, MAX_DEPTH));
    const text = "[".repeat(depth) + "]".repeat(depth);
    expect(parseEmbeddedJson(text) !== undefined).toBe(depth > 0 && depth <= MAX_DEPTH);
  });
  fc.assert(property, rounds(30));
});
