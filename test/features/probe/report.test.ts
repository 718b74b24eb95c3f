import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { probeRenderers } from "../../../src/features/probe/renderers.js";
import { savedProbes } from "../../../src/features/probe/saved-results.js";
import { damaged, damageTo, rounds, unlessRefused } from "../../support/damage.js";
import { CHECKOUT, project } from "../../support/project.js";

const FILE = "runs/probes/git/status.json";
const SAVED = JSON.parse(readFileSync(join(CHECKOUT, "test/fixtures/formats/v1/root", FILE), "utf8"));
const POINT = { kind: "retry", subject: "git add", command: "git add", evidence: "x", turn: 1, on_tool: true };
const RESULT = {
  ...SAVED,
  ...{ description: "Status", expected_turns: { min: 1, max: 2 }, friction: [{ ...POINT, times: 2, runs: 1 }] },
  runs: [...SAVED.runs, { ...SAVED.runs[0], index: 1, success: false }],
  advice: { judge: "j", template_version: 1, summary: "Fine", friction: ["a"], improvements: ["b"] },
  check: { outcome: "pass", regressed: false, summary: "1/1", reasons: ["r"] },
};

test("a damaged result is reported in every format, or refused by its name", () => {
  const { dir, write } = project();
  const report = (result) => {
    write({ [FILE]: JSON.stringify(result) });
    const renderers = probeRenderers({ results: savedProbes(dir).results }, { color: false, width: 100 });
    return [renderers.markdown(), renderers.json(), renderers.html()];
  };
  expect(report(RESULT)[0]).toContain("Failed (run 2)");
  const property = fc.property(damageTo(RESULT), (damage) => {
    unlessRefused(() => report(damaged(RESULT, damage)), /status\.json/);
  });
  fc.assert(property, rounds(150));
});
