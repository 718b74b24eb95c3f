import { expect, test } from "vitest";
import { renderSarif } from "../../../../src/features/skills/scan/views/sarif.js";

test("SARIF holds no more results than GitHub takes, and keeps the worst", () => {
  const common = { category: "lint", skill: "a", file: "a/SKILL.md", line: 1, message: "", evidence: null };
  const finding = (severity) => ({ ...common, rule: "name", severity, waived: null, new: null, fingerprint: "0" });
  const report = { rules: { name: "A name" }, findings: [finding("high"), ...Array(25_000).fill(finding("low"))] };
  const [{ results }] = JSON.parse(renderSarif(report, { version: "1.0.0", sourceRoot: process.cwd() })).runs;
  expect([results.length, results[0].level]).toEqual([25_000, "error"]);
});
