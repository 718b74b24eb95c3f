import { expect, test } from "vitest";
import { computeVerdict } from "../../src/compare/verdict.js";
import { checkRenderers } from "../../src/report/formats.js";
import { expandCalls } from "../../src/store/abridge.js";
import { schemaErrors } from "../support/report-schema.js";
import { aCase, aRun, aTrace, aTrial, everyKindOfCase } from "../support/runs.js";

async function reportOf(cases, fields = {}) {
  const settings = { recorded_counts: cases.flatMap(({ baseline }) => baseline?.noise ?? []), ...fields.settings };
  const report = JSON.parse(await checkRenderers(computeVerdict(aRun(cases, { ...fields, settings })), {}).json());
  return { report, byName: Object.fromEntries(report.cases.map((one) => [one.case_name, one])) };
}

test.each(["record", "check", "review"])("a report of %s fits the published schema", async (mode) => {
  const names = [{ suite_name: "s", case_name: "c" }];
  const settings = { base: { ref: "main", commit: "abc" }, model: "o3" };
  const fields = { mode, settings, obsolete: names, removed: names, stopped: { cause: "bail", message: "stop" } };
  const { report } = await reportOf(everyKindOfCase(), fields);
  expect(schemaErrors(report)).toEqual([]);
  expect(report.mode).toBe(mode === "record" ? "record" : "check");
  expect(report.cases.every(({ delta }) => (delta === null) === (mode === "record"))).toBe(true);
  expect(schemaErrors({ ...report, exit_code: 3 })).toHaveLength(1);
});

test("one envelope counts the cases of all suites", async () => {
  const { report } = await reportOf([...everyKindOfCase(), aCase("x", { suite_name: "shipping" })]);
  expect(report).toMatchObject({
    suite: "billing,shipping",
    suites: ["billing", "shipping"],
    exit_code: 2,
    summary: { cases_total: 15, cases_passed: 8, cases_regressed: 5, has_regression: true, outcomes: { flaky: 1 } },
  });
});

test("a delta has the figures, the tool sequences and the output's diff", async () => {
  const { byName } = await reportOf(everyKindOfCase());
  expect(byName.wrong_amount).toMatchObject({
    first_divergence: "step 4: `refund.amount` 79.99 → 7999",
    delta: {
      ...{ cost_delta_usd: 0.001, latency_delta_ms: 200, prompt_tokens_delta: 100, completion_tokens_delta: 20 },
      tool_sequence_changed: true,
      baseline_tool_sequence: ["lookup_order", "refund"],
      current_tool_sequence: ["lookup_order", "refund", "send_email"],
      output_changed: false,
      output_diff: "",
    },
  });
  expect(byName.reworded.delta.output_diff).toBe(
    "--- baseline\n+++ current\n@@ -1 +1 @@\n-I have refunded $79.99 to your card.\n+Refunded $79.99 to your card.",
  );
  expect(byName.mended.delta.assertion_changes).toMatchObject([{ baseline_passed: false, current_passed: true }]);
  expect(byName.crash.delta).toMatchObject({ current_error: "TypeError: order is undefined", baseline_error: null });
  expect(byName.first_run.delta).toMatchObject({
    baseline_exists: false,
    cost_delta_usd: null,
    tool_sequence_changed: false,
  });
  expect(byName.over_http).toMatchObject({ trace: null, grader_results: [], trials: [] });
});

test("an ignored output is not called changed", async () => {
  const { byName } = await reportOf([
    aCase("c", { ignore: ["output"], trials: [aTrial({ trace: { ...aTrace(), output: "x" } })] }),
  ]);
  expect(byName.c).toMatchObject({ first_divergence: null, delta: { output_changed: false } });
});

test("every trial is there, with the counts, their interval and pass^k", async () => {
  const { shaky, provider_down } = (await reportOf(everyKindOfCase())).byName;
  expect(shaky.trials.map(({ status }) => status)).toEqual(["fail", "pass", "pass"]);
  expect(shaky.trace).toEqual(shaky.trials[shaky.shown_trial].trace);
  expect(shaky.counts).toMatchObject({ passed: 2, trials: 3, recorded: { passed: 3, trials: 5 } });
  expect(shaky.counts.interval_95.low).toBeCloseTo(0.2077, 4);
  expect(shaky.counts.pass_hat_k).toEqual({ 1: expect.closeTo(2 / 3), 2: expect.closeTo(1 / 3), 3: 0 });
  expect(provider_down.trials).toMatchObject([{ status: "unscored", fault: "the model's server answered 503" }]);
});

test("traces are abridged, recordings are left out, and replayed calls are not counted as paid", async () => {
  const replay = { replayed_calls: 2, live_calls: 1, saved_usd: 0.002 };
  const trial = aTrial({ replay, recording: { body: "RECORDED" }, judge_cost_usd: 0.5 });
  const { report, byName } = await reportOf([aCase("c", { trials: [trial] })]);
  expect(byName.c.trace.llm_calls[2].input_messages[0]).toEqual({ same_as_call: 1, count: 4 });
  expect(expandCalls(byName.c.trace.llm_calls)).toEqual(trial.trace.llm_calls);
  expect(JSON.stringify(report)).not.toContain("RECORDED");
  expect(report.cost).toEqual({ agent_usd: 0.001, judges_usd: 0.5, replay_saved_usd: 0.002 });
});
