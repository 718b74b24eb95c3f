import { marked } from "marked";
import { expect, test } from "vitest";
import { variantsRenderers } from "../../../src/features/variants/renderers.js";
import { shownText, xpath } from "../../support/markup.js";
import { programFor } from "../../support/programs.js";

const figures = (variant, passed, more) => ({
  ...{ variant, passed, trials: 5, interval_95: { low: 0.1, high: 0.9 }, unscored: 0, failures: [], problem: null },
  ...{ mean_cost_usd: 0.01, mean_latency_ms: 20, mean_tokens: 100, ...more },
});
const REPORT = {
  suites: [
    {
      suite_name: "billing",
      uncounted_trials: 0,
      totals: [figures("large", 5), figures("small", 0, { against_first: { verdict: "worse", p_value: 0.008 } })],
      cases: [
        {
          case_name: "refund",
          variants: [figures("large", 5), figures("small", 0, { failures: [{ cause: "<no>", trials: 5 }] })],
        },
        { case_name: "cancel", variants: [figures("large", 5), figures("small", 5, { problem: "the judge is down" })] },
      ],
    },
  ],
  ...{ suites_without_variants: [], cost: { agent_usd: 0.2, judges_usd: 0 }, duration_ms: 400 },
  ...{ notes: ["a note"], problems: [], stopped: null },
};
const renderers = variantsRenderers(REPORT, { color: false, width: 120, folder: "runs/1" });

test("each text format has the comparison, the failures and the errors", () => {
  const { terminal, markdown, junit, json } = renderers;
  for (const text of [terminal(), ...[marked.parse(markdown()), junit()].map(shownText)]) {
    for (const fact of [
      "small passes less often than large (p = 0.008)",
      "5 of 5: <no>",
      "the judge is down",
      "a note",
    ])
      expect(text).toContain(fact);
  }
  expect(JSON.parse(json())).toEqual(REPORT);
});

test.skipIf(!programFor("the JUnit tests", "xmllint"))("in JUnit, only a missing verdict is red", () => {
  const xml = renderers.junit();
  expect(xpath(xml, "count(//failure)")).toBe("0");
  expect(xpath(xml, "string(//testcase[error]/@name)")).toBe("cancel");
  expect(xpath(xml, "string(//testcase[skipped]/@classname)")).toBe("billing [small]");
});
