import fc from "fast-check";
import { expect, test } from "vitest";
import { choiceFlag, numberFlag } from "../../src/cli/command.js";
import { parseShard, shardOf } from "../../src/compare/shards.js";
import { CONFIG_RULES } from "../../src/engine/option-checks.js";
import { optionsOf, validate } from "../../src/platform/schema.js";
import { rounds, unlessRefused } from "../support/damage.js";

const typed = fc.oneof(
  fc.string({ unit: fc.constantFrom(..."0123456789./-+e, x_%") }),
  fc.double().map(String),
  fc.string(),
);

test("a flag's number is within its range and is the one typed, or is refused by the flag's name", () => {
  const range = fc.constantFrom({ min: 1, whole: true }, { min: 1, max: 1000, whole: true }, { min: 0.0001, max: 0.5 });
  const property = fc.property(typed, range, (text, { min, max = Number.POSITIVE_INFINITY, whole }) => {
    const value = unlessRefused(() => numberFlag("--x", text, { min, max, whole }), /^--x takes a /);
    if (value === undefined) return;
    expect([value >= min, value <= max, !whole || Number.isInteger(value)]).toEqual([true, true, true]);
    expect(value).toBe(Number(text));
  });
  fc.assert(property, rounds(1000));
});

test("a flag's word is one of its choices in any letter case, or is refused with the list", () => {
  const word = fc.oneof(fc.string(), fc.mixedCase(fc.constantFrom("json", "html", "constructor")));
  const property = fc.property(word, (text) => {
    const choice = unlessRefused(() => choiceFlag("--x", text, ["json", "html"]), /^--x takes one of json, html/);
    expect(choice).toBe(/^(json|html)$/i.test(text) ? text.toLowerCase() : undefined);
  });
  fc.assert(property, rounds(200));
});

test("any --shard is refused, or is one of shards that together hold each case once", () => {
  const cases = [..."abcdefg"].map((case_name) => ({ suite_name: "s", case_name }));
  const shard = fc.oneof(
    typed,
    fc.tuple(fc.nat(9), fc.nat(9)).map((parts) => parts.join("/")),
  );
  const property = fc.property(shard, (text) => {
    const { index, count } = unlessRefused(() => parseShard(text), /^--shard takes/) ?? {};
    if (count === undefined) return;
    expect(index >= 1 && index <= count).toBe(true);
    const parts = Array.from({ length: Math.min(count, cases.length) }, (_, at) =>
      shardOf(cases, (one) => one, { index: at + 1, count }),
    );
    expect(parts.flatMap((part) => part.map((one) => one.case_name)).sort()).toEqual([..."abcdefg"]);
  });
  fc.assert(property, rounds(500));
  expect(() => parseShard("1/4000000000")).toThrow("at most 1000 shards");
});

test("any value of any key of the config is refused by that key, or is of the key's kind", () => {
  const usual = { root: "r", files: ["f"], bail: true, strict: ["new"], passEnv: ["A"], passHome: [".a"] };
  const key = fc.constantFrom(...Object.keys(CONFIG_RULES), "timeout", "constructor", "__proto__");
  const value = fc.oneof(
    fc.anything({ maxDepth: 1, withBigInt: true, withSparseArray: true }),
    fc.constant(Symbol("s")),
  );
  const kindOf = (given) =>
    Array.isArray(given) && given.every((item) => typeof item === "string") ? "list" : typeof given;
  const property = fc.property(key, value, (name, given) => {
    const isTaken = unlessRefused(() => validate(optionsOf(CONFIG_RULES), { [name]: given }), name);
    if (!isTaken || given === undefined || (name === "strict" && typeof given === "boolean")) return;
    expect(kindOf(given)).toBe(kindOf(usual[name] ?? 1));
    if (typeof given === "number") expect(given).toBeGreaterThan(0);
  });
  fc.assert(property, rounds(1000));
});
