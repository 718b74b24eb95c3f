import { expect, test } from "vitest";
import { variantsRenderers } from "../../../src/features/variants/renderers.js";
import { summarizeVariants } from "../../../src/features/variants/summary.js";
import { WRONG_AMOUNT } from "../../support/report-runs.js";
import { aCase, aRun, aTrace, aTrial } from "../../support/runs.js";

test("two variants that pass alike are told apart by what they do", () => {
  const variants = ["large", "small"].map((name) => ({ name, suite_name: `billing@${name}`, varies: "billing" }));
  const cases = variants.flatMap(({ name, suite_name }) =>
    ["refund", "cancel"].map((case_name) => {
      const trace = aTrace({
        case_name,
        call: { model: name },
        ...(name === "small" && case_name === "refund" && WRONG_AMOUNT),
      });
      return aCase(case_name, { suite_name, baseline: undefined, trials: [aTrial({ trace })] });
    }),
  );
  const report = summarizeVariants(aRun(cases, { variants }));
  expect(report.suites[0].totals.map(({ review }) => review?.headline)).toEqual([
    undefined,
    "1 model change · 1 case acts differently · 1 acts the same",
  ]);
  expect(variantsRenderers(report, { color: false, width: 120, folder: "runs/1" }).terminal()).toMatch(
    /Where small acts otherwise than large\n.*refund: amount 79.99 → 7999 \(billing\/refund\)/,
  );
});
