import { expect, test } from "vitest";
import { computeVerdict } from "../../src/compare/verdict.js";
import { viewOf } from "../support/report-runs.js";
import { aCase, aNoisyBaseline, aRun, trialsOf } from "../support/runs.js";

test.each([
  ["fff", 3, "agentprdiff accept"],
  ["fff", 5, "agentprdiff record suites/billing.ts --case billing/refund"],
])("after the trials %s against %i recorded, an intended change takes: %s", (results, recorded, command) => {
  const rules = { repeats: 3, max_failures: 1 };
  const one = aCase("refund", { baseline: aNoisyBaseline(recorded, recorded), trials: trialsOf(results), rules });
  expect(viewOf(computeVerdict(aRun([one]))).nextSteps).toContainEqual({ purpose: "If this is intended", command });
});
