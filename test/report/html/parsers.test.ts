import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonTree } from "../../../src/report/html/client/json-nodes.js";
import { parseQuery, patternOf } from "../../../src/report/html/client/query.js";

const written = ({ key, text, children }) =>
  (key ? `${key}:` : "") + (children ? `${text[0]}${children.map(written).join(",")}${text.at(-1)}` : text);

test("a JSON tree holds every token of its text, however that is spaced", () => {
  const holds = (value, indent) => {
    expect(written(jsonTree(JSON.stringify([value], null, indent)))).toBe(JSON.stringify([value]));
  };
  fc.assert(fc.property(fc.jsonValue(), fc.nat(2), holds), { seed: 1, numRuns: 200 });
  expect(["[1", "{a}", "12", "[note] hello", ""].filter(jsonTree)).toEqual([]);
});

test("a query has fields, negations and phrases", () => {
  const spelled = (query) =>
    parseQuery(query).map(({ field, value, isNegated }) => `${isNegated ? "not " : ""}${field ?? "text"}=${value}`);
  expect(spelled('is:changed system  prompt -tool:refund suite:"a b" -"no way" tool:')).toEqual([
    ...["is=changed", "text=system prompt", "not tool=refund", "suite=a b", "not text=no way"],
  ]);
  expect(spelled("check --replay - https://example.com")).toEqual(["text=check --replay - https://example.com"]);
});

test("any text is a query, and any phrase finds itself", () => {
  const text = fc.string({ unit: fc.constantFrom(...'ae1 \n-:,"\\[]{}().*$^|?+', "is:", "tool:") });
  const holds = (query) => {
    for (const { value } of parseQuery(query)) {
      expect(patternOf([value]).test(query)).toBe(true);
      expect(patternOf([value]).test("")).toBe(false);
    }
  };
  fc.assert(fc.property(text, holds), { seed: 1, numRuns: 300 });
  expect(patternOf(['{"a": 1, "b":2}']).test('{"a":1,"b": 2}')).toBe(true);
});
