import fc from "fast-check";
import { expect, test } from "vitest";
import { findCollisions } from "../../../../src/features/skills/scan/collisions.js";

const described = (descriptions) => descriptions.map((description) => ({ name: "", description }));
const always = () => true;

/** Every pair's cosine, the slow way. */
function cosines(documents) {
  const terms = [...new Set(documents.flat())];
  const idf = (term) =>
    Math.log((1 + documents.length) / (1 + documents.filter((words) => words.includes(term)).length)) + 1;
  const vectors = documents.map((words) =>
    terms.map((term) => words.filter((word) => word === term).length * idf(term)),
  );
  const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);
  return vectors.map((a) => vectors.map((b) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b))));
}

test("the index finds exactly the pairs that comparing all of them finds", () => {
  const word = fc.nat(25).map((number) => `w${number}`);
  const documents = fc.array(fc.array(word, { minLength: 1, maxLength: 12 }), { maxLength: 25, size: "max" });
  fc.assert(
    fc.property(documents, fc.constantFrom(0.1, 0.35, 0.7, 1), (words, threshold) => {
      const exact = cosines(words);
      const { collisions, total } = findCollisions(described(words.map((list) => list.join(" "))), threshold, always);
      expect(total).toBe(
        exact.flatMap((row, at) => row.slice(at + 1)).filter((value) => value >= threshold - 1e-9).length,
      );
      for (const { pair, similarity } of collisions) expect(similarity).toBeCloseTo(exact[pair[0]][pair[1]], 2);
    }),
    { seed: 1 },
  );
});

test("filler words make no collision; plurals and text with no spaces do", () => {
  const skills = [
    "Use when the user asks for slides",
    "Use when the user asks for tests",
    "Fills PDF forms",
    "Fill a PDF form",
  ];
  const { collisions } = findCollisions(described([...skills, "生成测试报告", "测试报告生成工具", ""]), 0.35, always);
  expect(collisions.map(({ pair }) => pair)).toEqual([
    [2, 3],
    [4, 5],
  ]);
  expect(collisions[0].terms.toSorted()).toEqual(["fill", "form", "pdf"]);
});

test("among a thousand near copies every pair is counted, and each skill lists a few", () => {
  const { collisions, total } = findCollisions(described(Array(1000).fill("review code")), 0.35, always);
  expect(total).toBe(499_500);
  expect(collisions.length).toBeLessThanOrEqual(5000);
  expect(new Set(collisions.flatMap(({ pair }) => pair)).size).toBe(1000);
});

test("generic words alone make no collision, but do beside a shared subject", () => {
  const pairsOf = (...descriptions) => findCollisions(described(descriptions), 0.35, always).total;
  expect(pairsOf("Write and run tests: test the API", "Write and run tests: test the CSS")).toBe(0);
  expect(pairsOf("Write and run tests: test the API", "Fix a test of the API")).toBe(1);
});
