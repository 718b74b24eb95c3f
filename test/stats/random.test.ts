import { expect, test } from "vitest";
import { seededRandom, shuffle } from "../../src/stats/index.js";

const draws = (seed) => Array.from({ length: 20 }, seededRandom(seed));

test("a seed repeats its draws, and other seeds, large and negative ones too, share none of them", () => {
  expect(draws(1)).toEqual(draws(1));
  expect(new Set([0, 1, 2, -1, 2 ** 32 + 1, 2 ** 40].flatMap(draws)).size).toBe(120);
});

test("a shuffle makes every order about equally often, and leaves its input alone", () => {
  const random = seededRandom(5);
  const items = Object.freeze(["a", "b", "c"]);
  const seen = new Map();
  for (let round = 0; round < 60_000; round++) {
    const order = shuffle(items, random).join("");
    seen.set(order, (seen.get(order) ?? 0) + 1);
  }
  expect([...seen.keys()].sort()).toEqual(["abc", "acb", "bac", "bca", "cab", "cba"]);
  for (const times of seen.values()) expect(Math.abs(times - 10_000)).toBeLessThan(350);
});
