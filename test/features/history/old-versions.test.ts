// history, diff --against and git's diff driver read whatever any commit once held.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { changeBetween, readVersion } from "../../../src/features/history/baseline-change.js";
import { diffAgainst } from "../../../src/features/history/diff-against.js";
import { baselinesDiffAsJson, renderBaselinesDiff } from "../../../src/features/history/diff-view.js";
import { reviewVersions } from "../../../src/features/history/review.js";
import { isHarnessError } from "../../../src/platform/errors.js";
import { renderTranscript } from "../../../src/report/transcript.js";
import { damaged, damageTo, rounds } from "../../support/damage.js";
import { CHECKOUT, project } from "../../support/project.js";

const textOf = (name) => readFileSync(join(CHECKOUT, `test/fixtures/formats/v1/root/baselines/${name}.json`), "utf8");

test.each(["shop/plain", "shop/repeated", "shop/turns", "probe-git/status"])(
  "a damaged version of %s is shown, or listed as unreadable",
  (name) => {
    const [sound, json] = [readVersion(textOf(name), name), JSON.parse(textOf(name))];
    const holds = (damage) => {
      const other = readVersion(JSON.stringify(damaged(json, damage)), name);
      const cases = [changeBetween(`${name}.json`, sound, other), changeBetween(`${name}.json`, other, sound)];
      const review = reviewVersions(
        [
          [sound, other],
          [other, sound],
        ],
        0,
      );
      const diff = { from: "a", to: "b", cases, unchanged: 0, review };
      const shown = renderBaselinesDiff(diff, { color: false, width: 100 });
      expect(shown + (other.baseline ? renderTranscript(other.baseline) : "")).not.toContain("NaN");
      expect(baselinesDiffAsJson(diff).cases[0].status).toBe(other.baseline ? "changed" : "unreadable");
    };
    fc.assert(fc.property(damageTo(json), holds), rounds(150));
  },
);

test("any range is compared, or refused with git's reason or ours", async () => {
  const repo = project({ "root/baselines/shop/plain.json": textOf("shop/plain") });
  repo.commit();
  const part = fc.constantFrom("main", "HEAD", "..", "...", ".", "-", "--all", "^", "~", "@{", "}", ":", ":/", "\n");
  const ranges = fc.sample(fc.string({ unit: part, maxLength: 4 }), rounds(20));
  const compare = (range) => diffAgainst(repo.path("root"), range).catch((error) => error);
  for (const result of await Promise.all([...ranges, "main...HEAD"].map(compare))) {
    if (!isHarnessError(result)) expect(result).toMatchObject({ cases: [], unchanged: 1 });
  }
});
