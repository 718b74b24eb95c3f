import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { textYaml, yamlDocuments } from "../../src/platform/yaml.js";
import { rounds } from "../support/damage.js";

const lines = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join("\n");

test("values that share parts come back as the library reads them", () => {
  const shared = fc.tuple(fc.jsonValue(), fc.jsonValue()).map(([one, two]) => {
    const pair = [one, two];
    return { one, pair, again: [pair, { pair, two }] };
  });
  fc.assert(
    fc.property(shared, (value) => {
      const text = stringify(value);
      expect(yamlDocuments(text)[0].value).toEqual(parse(text));
    }),
    rounds(100),
  );
});

test("an alias means the last anchor before it, and a merge gives way to a key of its own", () => {
  expect(textYaml("a: &l [&x 1]\nb: &x 2\nc: *l\nd: *x\ne: &m { p: 1, q: 1 }\nf: { <<: *m, q: 2 }")).toMatchObject({
    ...{ c: ["1"], d: "2" },
    f: { p: "1", q: "2" },
  });
});

test("ten thousand keys, each with an alias, are read", () => {
  expect(textYaml(`all: &all { a: b }\n${lines(10_000, (at) => `k${at}: *all`)}`).k9999).toEqual({ a: "b" });
});

test.each([
  ["its size", "a".repeat(4 * 2 ** 20 + 1), "over the limit of 4 MiB"],
  ["its tokens", "\n".repeat(1_000_001), "over the limit of a million"],
  ["its brackets", "[".repeat(2 ** 20), "nests over 200 deep"],
  ["its dashes", "- ".repeat(2 ** 20), "nests over 200 deep"],
  ["its stray marks", "]\n".repeat(2 ** 20), "not valid YAML"],
  [
    "a long text, often aliased",
    `- &a ${"x".repeat(2 ** 20)}\n${"- *a\n".repeat(40)}`,
    "aliases expand past the limit",
  ],
  ["an alias with no anchor", "a: *b", "no anchor is defined before *b"],
])("a text is refused for %s", (_, text, message) => {
  expect(() => textYaml(text)).toThrow(message);
});
