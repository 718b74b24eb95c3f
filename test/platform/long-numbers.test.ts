import fc from "fast-check";
import { expect, test } from "vitest";
import { longDigits, parseJson, rounded, stringifyJson } from "../../src/platform/long-numbers.js";

test.each(["7300118842650000011", "-9007199254740993", "1.000000000000000001", "90071992547409.931"])(
  "%s keeps its digits",
  (number) => {
    const text = `{"a":[${number},"${number}","\\"${number}\\\\"],"${number}":${number}}`;
    expect(stringifyJson(parseJson(text))).toBe(text);
    expect(longDigits(parseJson(number))).toBe(number);
  },
);

test.each(["9007199254740992", "0.30000000000000004", "0.10000000000000001", "70.50000000000000000"])(
  "%s is an ordinary number",
  (number) => expect(parseJson(number)).toBe(Number(number)),
);

test("digits do not make invalid JSON valid", () => {
  for (const text of ["{7300118842650000011:1}", "[07300118842650000011]"]) expect(() => parseJson(text)).toThrow();
});

test("any value beside a long number is read as JSON.parse reads it, and written back", () => {
  const long = fc.bigInt({ min: 10n ** 16n, max: 10n ** 20n });
  const check = (value, number) => {
    const text = `[${JSON.stringify(value)},${number},${JSON.stringify(JSON.stringify(value))}]`;
    expect(JSON.stringify(rounded(parseJson(text)))).toBe(JSON.stringify(JSON.parse(text)));
    expect(stringifyJson(parseJson(text))).toBe(text);
  };
  fc.assert(fc.property(fc.jsonValue(), long, check), { seed: 1, numRuns: 300 });
});
