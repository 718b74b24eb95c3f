import fc from "fast-check";
import { expect, test } from "vitest";
import { fullName } from "../../src/core/baseline.js";
import { filterCases } from "../../src/suites/filters.js";
import { rounds } from "../support/damage.js";

const text = (letters) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 4 });
const name = text("abÉ/:,*?[]~! ");
const cases = fc.uniqueArray(fc.record({ suite_name: name, case_name: name }), {
  minLength: 1,
  maxLength: 6,
  selector: fullName,
});

test("a printed name selects that case alone, in any letter case and Unicode form, whatever it holds", () => {
  const property = fc.property(cases, (all) => {
    for (const one of all) {
      const typed = fullName(one).toUpperCase().normalize("NFD");
      expect(filterCases(all, { cases: [typed] })).toEqual([one]);
    }
  });
  fc.assert(property, rounds(200));
});

test("--skip leaves out just what --case selects, and a list selects what its patterns do", () => {
  const pattern = text("abé:*?[]");
  const property = fc.property(cases, pattern, pattern, (all, first, second) => {
    const [chosen, others] = [first, second].map((one) => filterCases(all, { cases: [one] }));
    const rest = all.filter((one) => !chosen.includes(one));
    expect(filterCases(all, { skip: [first] })).toEqual(rest);
    expect(filterCases(all, { cases: [`~${first}`] })).toEqual(rest);
    expect(filterCases(all, { cases: [`${first}, ${second}`] })).toEqual(
      all.filter((one) => chosen.includes(one) || others.includes(one)),
    );
  });
  fc.assert(property, rounds(300));
});
