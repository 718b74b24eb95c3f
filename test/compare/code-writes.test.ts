import { describe, expect, test } from "vitest";
import { differsFrom } from "../../src/compare/changes.js";
import { computeVerdict } from "../../src/compare/verdict.js";
import { spentOn } from "../../src/core/run.js";
import { aHeldTrial, aRequest, asTrials, checked, paying, recorded, refundOf } from "../support/request-runs.js";
import { aCase, aRun, aTrace, aTrial } from "../support/runs.js";

const WRONG = "POST pay.example.com/refunds: amount 70.5 → 7050";
const GONE = "POST pay.example.com/refunds: no longer sent";
const REPLAYED = { replayed_calls: 2, live_calls: 0, saved_usd: 0 };
const BASE = { ref: "main", commit: "abc" };
const GOOD = paying([aRequest()]);

/** The changed write that fails the check, or else the outcome of a check that exits 0. */
function resultOf(baseline, trace, fields) {
  const { cases, exit_code } = checked(baseline, [trace], fields);
  expect(exit_code).toBe(cases[0].changed_write ? 1 : 0);
  return cases[0].changed_write ?? cases[0].outcome;
}

/** The model words a note anew each time, and the code sends it along with its length. */
const noting = (note, amount = 70.5) =>
  paying([refundOf(amount, { memo: note, size: note.length })], { args: { note } });

describe("the model asks for the same", () => {
  test.each([
    [[refundOf(7050)], WRONG],
    [[], GONE],
    [[aRequest(), aRequest()], "POST pay.example.com/refunds: request added"],
    [[refundOf(70.5, { currency: "eur" })], 'POST pay.example.com/refunds: currency added: "eur"'],
    [[aRequest({ status: 201 })], "changed"],
    [[aRequest(), aRequest({ url: "https://pay.example.com/search", read: true })], "changed"],
  ])("only another write fails the check, live or replayed: %#", (requests, result) => {
    const trace = paying(requests);
    expect(resultOf(recorded(GOOD), trace)).toBe(result);
    expect(resultOf(recorded(GOOD), trace, { trials: [aTrial({ trace, replay: REPLAYED })] })).toBe(result);
  });

  test("other wording of its answer, or a rule for failures, is no excuse", () => {
    const trace = paying([refundOf(7050)], { output: "It is on its way." });
    expect(resultOf(recorded(GOOD), trace, { rules: { repeats: 1, max_failures: 3 } })).toBe(WRONG);
  });

  test("the write is found with no known tool, beside another call that differs", () => {
    const withSearch = (text, requests) => {
      const trace = paying(requests.map((one) => ({ ...one, parent: undefined })));
      trace.llm_calls[0].tool_calls = [...trace.llm_calls[0].tool_calls, { name: "search", arguments: { text } }];
      return trace;
    };
    const baseline = recorded(withSearch("fees", [aRequest()]));
    expect(resultOf(baseline, withSearch("rules", [refundOf(7050)]))).toBe(WRONG);
    expect(resultOf(baseline, withSearch("rules", []))).toBe(GONE);
  });

  test("under --base the branch's own baseline counts where the base's requests are unknown", () => {
    const underBase = (trace) =>
      checked(
        recorded(paying(undefined)),
        [trace],
        { replayed_baseline: recorded(GOOD) },
        { settings: { base: BASE } },
      );
    expect(underBase(GOOD).cases[0].outcome).toBe("pass");
    expect(underBase(paying([])).cases[0].summary).toBe(GONE);
  });

  test("a baseline that the branch accepted holds the change, and record takes it", () => {
    const trace = paying([refundOf(7050)]);
    const own = { replayed_baseline: recorded(trace), accepted: { reason: "cents", baseline: recorded(trace) } };
    expect(checked(recorded(GOOD), [trace], own, { settings: { base: BASE } }).cases[0].outcome).toBe("changed");
    expect(checked(recorded(GOOD), [trace], {}, { mode: "record" }).exit_code).toBe(0);
  });
});

describe("the model asks for something else", () => {
  test("another amount, or no call, is only a change", () => {
    expect(resultOf(recorded(GOOD), paying([refundOf(20)], { args: { amount: 20 } }))).toBe("changed");
    expect(resultOf(recorded(GOOD), paying([], { tools: [] }))).toBe("changed");
  });

  test("asking twice accounts for a second write", () => {
    const call = ["refund", { order: "A1", amount: 70.5 }, { ok: true }];
    const second = aRequest({ llm_call: 1, parent: "tool_calls.1" });
    expect(resultOf(recorded(GOOD), paying([aRequest(), second], { tools: [call, call] }))).toBe("changed");
  });

  test("its wording in a body is not the code's doing, but the amount beside it is", () => {
    const baseline = recorded(noting("It came broken"));
    expect(resultOf(baseline, noting("The item was damaged"))).toBe("changed");
    expect(resultOf(baseline, noting("The item was damaged", 7050))).toBe(WRONG);
    expect(resultOf(baseline, noting("The item was damaged"), { ignore: ["tool_calls.arguments.note"] })).toBe(
      "changed",
    );
  });

  test("a posted answer, and a value from an earlier call, are not the code's doing", () => {
    const posting = (output) =>
      paying([aRequest({ body: { text: output }, llm_call: 1, parent: undefined })], { output });
    expect(resultOf(recorded(posting("All done.")), posting("It is paid."))).toBe("changed");
    const buying = (item, total) =>
      aTrace({
        tools: [
          ["add", { item }, "ok"],
          ["checkout", {}, "ok"],
        ],
        http_calls: [aRequest({ body: { total }, llm_call: 1, parent: "tool_calls.1" })],
      });
    expect(resultOf(recorded(buying("pen", 2)), buying("ink", 9))).toBe("changed");
    expect(resultOf(recorded(buying("pen", 2)), buying("pen", 9))).toContain("total 2 → 9");
  });
});

describe("with repeats", () => {
  test("noise excuses the field that varied, and no other", () => {
    const sending = (nonce, amount = 70.5) => paying([refundOf(amount, { nonce })]);
    const baseline = recorded(sending(1), sending(2), sending(3));
    expect(baseline.noise).toMatchObject({ varied: ["requests"], writes: ["POST pay.example.com/refunds body.nonce"] });
    expect(resultOf(baseline, sending(4))).toBe("pass");
    expect(resultOf(baseline, sending(4, 7050))).toBe(WRONG);
    expect(differsFrom(baseline, sending(4, 7050), [])).toBe(true);
  });

  test("amounts that the model varied don't excuse one that the code changed", () => {
    const baseline = recorded(GOOD, paying([refundOf(20)], { args: { amount: 20 } }));
    expect(resultOf(baseline, paying([refundOf(30)], { args: { amount: 30 } }))).toBe("pass");
    const [verdict] = checked(baseline, [GOOD, paying([refundOf(7050)]), GOOD]).cases;
    expect(verdict).toMatchObject({ outcome: "regression", summary: WRONG, shown: { index: 1 } });
  });

  test("a write that came and went may do so again", () => {
    expect(resultOf(recorded(GOOD, paying([])), paying([]))).toBe("pass");
  });
});

test.each(["check", "record"])("a held write fails %s beside passing samples, and only its cost is counted", (mode) => {
  const held = aHeldTrial({}, { index: 2 });
  const trials = [...asTrials([GOOD, GOOD]), held];
  const verdict = computeVerdict(aRun([aCase("refund", { baseline: recorded(GOOD, GOOD), trials })], { mode }));
  expect(verdict.exit_code).toBe(1);
  expect(verdict.cases[0]).toMatchObject({ shown: held, count: { passed: 2, trials: 2 }, unscored: 0 });
  expect(spentOn(held)).toBe(0.002);
});
