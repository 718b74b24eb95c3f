import fc from "fast-check";
import { expect, test } from "vitest";
import { globMatcher } from "../../src/platform/glob.js";
import { filterCases } from "../../src/suites/filters.js";

const CASES = [
  "billing/refund",
  "billing/refunds",
  "billing/.slow/Refund (eu)",
  "search/rank",
  "search/a,b:c",
  "search/{x,y}",
].map((name) => {
  const [suite_name, ...rest] = name.split("/");
  return { suite_name, case_name: rest.join("/") };
});
const select = (filters) => filterCases(CASES, filters).map((one) => one.case_name);

test.each([
  [["REFUND"], ["refund", "refunds", ".slow/Refund (eu)"]],
  [["refund?"], ["refunds"]],
  [["*refund*"], ["refund", "refunds", ".slow/Refund (eu)"]],
  [["r[ae]*"], ["refund", "refunds", "rank"]],
  [["r[!e]*"], ["rank"]],
  [["*(eu)"], [".slow/Refund (eu)"]],
  [["{x*"], ["{x,y}"]],
  [["bill:refund*"], ["refund", "refunds"]],
  [["search:"], ["rank", "a,b:c", "{x,y}"]],
  [[":rank"], ["rank"]],
  [["refund, ~slow", "!refunds"], ["refund"]],
  [["Billing/Refund"], ["refund"]],
  [["search/a,b:c"], ["a,b:c"]],
  [["billing/refund,rank"], ["refund", "rank"]],
  [
    ["~billing:", ""],
    ["rank", "a,b:c", "{x,y}"],
  ],
])("--case %j selects %j", (cases, expected) => {
  expect(select({ cases })).toEqual(expected);
});

test("--skip ~slow is --skip slow", () => {
  expect(select({ skip: ["~slow"] })).toEqual(select({ skip: ["slow"] }));
  expect(select({ skip: ["slow"] })).toHaveLength(CASES.length - 1);
});

const letter = fc.constantFrom(..."ab./\\!^$+@|(){},-\"' \né語😀");

test("a glob matches just as a plain walk of its pieces says", () => {
  const piece = fc.oneof(letter, fc.constantFrom("*", "?", "[ab]", "[!a]", "[a-b.]", "[/]"));
  const walk = ([first, ...rest], name) => {
    if (first === undefined) return name.length === 0;
    if (first === "*") return walk(rest, name) || (name.length > 0 && walk([first, ...rest], name.slice(1)));
    const fits = {
      "?": () => true,
      "[ab]": (c) => "ab".includes(c),
      "[!a]": (c) => c !== "a",
      "[a-b.]": (c) => "ab.".includes(c),
      "[/]": (c) => c === "/",
    };
    return name.length > 0 && (fits[first]?.(name[0]) ?? first === name[0]) && walk(rest, name.slice(1));
  };
  const property = fc.property(
    fc.array(piece, { maxLength: 4 }),
    fc.array(letter, { maxLength: 4 }),
    (pieces, other) => {
      const like = pieces.map((one, at) => ([...one].length === 1 && !"*?".includes(one) ? one : (other[at] ?? "a")));
      for (const name of [like, other]) expect(globMatcher(pieces.join(""))(name.join(""))).toBe(walk(pieces, name));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ["[]a]", "]", true],
  ["[!]]", "]", false],
  ["[]*", "[]x", true],
  ["[b-a]", "a", false],
  ["[a-]", "-", true],
  ["?", "😀", true],
  [`${"*a".repeat(40)}b`, "a".repeat(200), false],
  [`${"a".repeat(70_000)}?`, "a".repeat(70_001), true],
])("globs at the edges match as fnmatch does, and at once: %#", (pattern, name, matches) => {
  expect(globMatcher(pattern)(name)).toBe(matches);
});

test("no text makes a filter throw", () => {
  const text = fc.string({ unit: fc.oneof(letter, fc.constantFrom(..."*?[]:~z")) });
  fc.assert(
    fc.property(text, (pattern) => select({ cases: [pattern] }).length <= CASES.length),
    { seed: 2, numRuns: 2000 },
  );
});
