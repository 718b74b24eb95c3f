import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compareMetrics, exportMetrics } from "../../src/report/metrics.js";
import { damaged, damageTo, rounds, unlessRefused } from "../support/damage.js";
import { scratchDir } from "../support/project.js";
import { aRun } from "../support/runs.js";

test("a damaged --summary-export file is refused by name, or flags at most the figure that was damaged", () => {
  const [run, path] = [aRun(), join(scratchDir(), "metrics.json")];
  exportMetrics(run, path);
  expect(compareMetrics(run, path)).toEqual([]);
  const whole = JSON.parse(readFileSync(path, "utf8"));
  const property = fc.property(damageTo(whole), (damage) => {
    writeFileSync(path, JSON.stringify(damaged(whole, damage)));
    for (const line of unlessRefused(() => compareMetrics(run, path), /metrics\.json: /) ?? []) {
      expect(line).toContain(`billing/refund: ${damage.place.at(-1)} `);
      expect(line).not.toMatch(/NaN|undefined/);
    }
  });
  fc.assert(property, rounds(100));
});
