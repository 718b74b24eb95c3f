import { expect, test } from "vitest";
import { type CaseIdentity, matchRenames } from "../../src/compare/renames.js";
import { fullName } from "../../src/core/baseline.js";

function named(name: string, input: string | null, ...assertions: string[]): CaseIdentity {
  const [suite_name = "", case_name = ""] = name.split("/");
  return { suite_name, case_name, inputs: [input], assertions };
}

const pairs = (olds: CaseIdentity[], news: CaseIdentity[]): string[] =>
  matchRenames(olds, news).map(({ from, to }) => `${fullName(from)} ${fullName(to)}`);

test("a case is known by its input, whatever became of its assertions", () => {
  expect(pairs([named("s/a", "x", "1"), named("s/b", "y")], [named("s/c", "x"), named("s/d", "z")])).toEqual([
    "s/a s/c",
  ]);
});

test("names that were swapped while their suite was renamed mislead nobody", () => {
  const olds = [named("s/a", "x", "1"), named("s/b", "x", "2"), named("s/c", "y"), named("s/d", "z")];
  const news = [named("t/a", "x", "2"), named("t/b", "x", "1"), named("t/c", "z"), named("t/d", "y")];
  expect(pairs(olds, news)).toEqual(["s/b t/a", "s/a t/b", "s/d t/c", "s/c t/d"]);
});

test("names decide only between cases that are otherwise alike", () => {
  expect(pairs([named("s/a", "x"), named("s/b", "x")], [named("t/b", "x"), named("t/a", "x")])).toEqual([
    "s/b t/b",
    "s/a t/a",
  ]);
});

test("a tie pairs nothing, and neither does being the last one left", () => {
  expect(pairs([named("s/a", "x")], [named("s/b", "x"), named("s/c", "x")])).toEqual([]);
  const olds = [named("s/a", "x", "1"), named("s/b", "x", "2")];
  expect(pairs(olds, [named("s/c", "x", "1"), named("s/d", "x", "3")])).toEqual(["s/a s/c"]);
});

test("a missing or unknown input is no evidence", () => {
  expect(pairs([named("s/a", null, "1")], [named("s/b", null, "2")])).toEqual([]);
  expect(pairs([named("s/a", null)], [named("s/b", null)])).toEqual([]);
  expect(pairs([named("s/a", null, "1")], [named("s/b", null, "1")])).toEqual(["s/a s/b"]);
  expect(pairs([{ ...named("s/a", null, "1"), inputs: undefined }], [named("s/b", null, "1")])).toEqual([]);
});

test("an opening that a simulated user wrote is not compared", () => {
  const old = { ...named("s/a", "Hello there"), user: "angry" };
  expect(pairs([old], [{ ...named("s/b", null), inputs: [], user: "angry" }])).toEqual(["s/a s/b"]);
  expect(pairs([old], [{ ...named("s/b", "Hi"), user: "angry" }])).toEqual([]);
  expect(pairs([old], [{ ...named("s/b", null), inputs: [], user: "calm" }])).toEqual([]);
});
