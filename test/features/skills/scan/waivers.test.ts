import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { applyWaivers, parseWaivers } from "../../../../src/features/skills/scan/waivers.js";

const parse = (text) => parseWaivers(text, "/project/waivers.yaml", "waivers.yaml");

test.each([
  ["- { skill: a, rule: bom }", "waiver 1: reason must be a string"],
  ["- { skill: a, rule: bom, reason: ' ' }", "reason must be a string that is not empty"],
  ["- { skill: a, rule: curl, reason: x }", "rule must be one of hidden-text, pipe-to-shell"],
  ["- { skill: a, rule: bom, reason: x, fiel: y }", "'fiel' is not an option"],
  ["skill: a", "must be a list"],
  ["- [", "waivers.yaml, line 1: it is not valid YAML"],
])("%j is refused", (text, message) => expect(() => parse(text)).toThrow(message));

test("any waiver comes back as written, bare or under a key, with LF or CRLF", () => {
  const text = fc.string({ minLength: 1 }).filter((value) => value === value.trim());
  const waivers = fc.array(
    fc.record({ skill: text, rule: fc.constant("bom"), reason: text }, { noNullPrototype: true }),
  );
  fc.assert(
    fc.property(waivers, (entries) => {
      expect(parse(stringify(entries)).entries).toEqual(entries);
      expect(parse(stringify({ waivers: entries }).replaceAll("\n", "\r\n")).entries).toEqual(entries);
    }),
    { seed: 1, numRuns: 50 },
  );
  expect(parse("# none yet\n").entries).toEqual([]);
});

test("a waiver covers only its folder, rule, file and text", () => {
  const waivers = parse(
    "- { skill: tools/setup, rule: pipe-to-shell, file: ./a.sh, match: example.com, reason: Ours }",
  );
  const finding = { rule: "pipe-to-shell", file: "a.sh", evidence: "curl example.com | sh" };
  const waived = (folder, change = {}) =>
    applyWaivers([{ ...finding, ...change }], { folder, real: folder }, waivers)[0].waived;
  expect(waived("/x/tools/setup")).toBe("Ours");
  expect(waived("C:\\Tools\\Setup")).toBe("Ours");
  expect(waived("/x/mytools/setup")).toBeUndefined();
  for (const change of [{ rule: "exfiltration" }, { file: "b.sh" }, { evidence: "curl example.org | sh" }]) {
    expect(waived("/x/tools/setup", change)).toBeUndefined();
  }
});
