import { expect, test } from "vitest";
import { computeVerdict } from "../../src/compare/verdict.js";
import { changeBetween } from "../../src/features/history/baseline-change.js";
import { renderBaselinesDiff } from "../../src/features/history/diff-view.js";
import { changeAsJson } from "../../src/features/history/wording.js";
import { checkRenderers } from "../../src/report/formats.js";
import { renderTranscript } from "../../src/report/transcript.js";
import { viewOf } from "../support/report-runs.js";
import { schemaErrors } from "../support/report-schema.js";
import { aHeldTrial, aRequest, checked, paying, recorded, refundOf } from "../support/request-runs.js";
import { aCase, aRun } from "../support/runs.js";

const PLAIN = { color: false, width: 120 };
const WRONG = "POST pay.example.com/refunds: amount 70.5 → 7050";
const FORMATS = ["terminal", "markdown", "html", "json", "junit"];
const BASELINE = recorded(paying([aRequest()]));
const AMOUNT = {
  request: "POST pay.example.com/refunds",
  status: "changed",
  tool: "refund",
  fields: [{ path: "body.amount", before: 70.5, after: 7050 }],
};

const render = async (verdict, format) => checkRenderers(verdict, PLAIN)[format]();
const ending = (trial, mode) =>
  computeVerdict(aRun([aCase("refund", { baseline: BASELINE, trials: [trial] })], { mode }));

test.each(FORMATS)("%s names the field of a write that changed", async (format) => {
  expect(await render(checked(BASELINE, [paying([refundOf(7050)])]), format)).toMatch(/amount 70.5 (→|\\u2192) 7050/);
});

test("the terminal lists a request under its tool", async () => {
  expect(await render(checked(BASELINE, [paying([refundOf(7050)])]), "terminal")).toContain(
    [
      "    step 2     refund",
      "    ~ request 1  └ POST pay.example.com/refunds",
      "        body.amount: 70.5 → 7050",
    ].join("\n"),
  );
});

test("JSON lists each changed request, or null where requests are unknown", async () => {
  const report = JSON.parse(await render(checked(BASELINE, [paying([refundOf(7050)])]), "json"));
  expect(report.cases[0]).toMatchObject({ changed_write: WRONG, delta: { request_changes: [AMOUNT] } });
  expect(schemaErrors(report)).toEqual([]);
  expect(
    JSON.parse(await render(checked(BASELINE, [paying(undefined)]), "json")).cases[0].delta.request_changes,
  ).toBeNull();
});

test("JSON gives the ways on for a held write alone", async () => {
  const waysOn = async (trials) => JSON.parse(await render(checked(BASELINE, [], { trials }), "json")).cases[0].ways_on;
  expect([await waysOn([aHeldTrial()]), await waysOn([])]).toEqual([expect.stringContaining("--allow-writes"), null]);
});

test("diff, history and git's diff show requests", () => {
  const after = recorded(paying([refundOf(7050)]));
  const change = changeBetween("billing/refund.json", { baseline: BASELINE }, { baseline: after });
  expect(renderBaselinesDiff({ from: "a", to: "b", cases: [change], unchanged: 0 }, PLAIN)).toContain(WRONG);
  expect(changeAsJson(change).request_changes).toEqual([AMOUNT]);
  expect(renderTranscript(after)).toContain("    request POST https://pay.example.com/refunds\n        amount: 7050\n");
});

test.each(FORMATS.flatMap((format) => ["check", "record"].map((mode) => [format, mode])))(
  "%s shows what a held write would have sent in %s, and the ways on",
  async (format, mode) => {
    const text = await render(ending(aHeldTrial(), mode), format);
    const ways = format === "json" ? ['"held": true'] : ["reads", "stubs", "allow-writes"];
    for (const part of ["amount: 99", ...ways]) expect(text).toContain(part);
    expect(text).not.toMatch(/Replay miss|threw/);
  },
);

test.each([
  [{}, "check"],
  [{}, "record"],
  [{ held: undefined, write: true }, "check"],
])("no next step would hold the write again: %#", (miss, mode) => {
  expect(viewOf(ending(aHeldTrial(miss), mode)).nextSteps.map(({ command }) => command)).toEqual([
    expect.stringMatching(/record suites\/billing.ts --case billing\/refund --replay-or-live --allow-writes$/),
  ]);
});

test("cases with repeats are recorded again against the recording, and the ways on stand once", async () => {
  const baseline = recorded(paying([aRequest()]), paying([aRequest()]));
  const cases = (miss) =>
    [..."abcdefghi"].map((name) => aCase(name, { baseline, trials: [aHeldTrial({ ...miss, summary: name })] }));
  const [{ command }] = viewOf(computeVerdict(aRun(cases({ held: undefined })))).nextSteps;
  expect(command).toMatch(/record suites\/billing.ts --replay-or-live$/);
  expect((await render(computeVerdict(aRun(cases({}))), "terminal")).match(/Ways on/g)).toHaveLength(1);
});
