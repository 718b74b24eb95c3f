import { expect, test } from "vitest";
import { gradeTrace } from "../../src/engine/trial/grade.js";
import { wholeRun } from "../../src/graders/judged-text.js";
import * as g from "../../src/index.js";
import { aRequest, paying, recorded, refundOf } from "../support/request-runs.js";
import { grade, statusOf, trace } from "./grading.js";

const REFUNDS = "POST pay.example.com/refunds";
const ONE = paying([aRequest()]);
const connection = (url) => aRequest({ method: "CONNECT", url, body: null, status: null, unreadable: true });

test.each([
  [g.httpCalled(REFUNDS), "pass"],
  [g.httpCalled(/refunds$/, { body: { amount: 70.5 }, maxTimes: 1 }), "pass"],
  [g.httpCalled(REFUNDS, { body: ({ amount }) => amount < 100 }), "pass"],
  [g.httpCalled(REFUNDS, { body: { amount: 7050 } }), "fail"],
  [g.httpCalled(REFUNDS, { minTimes: 2 }), "fail"],
  [g.httpCalled(REFUNDS, { maxTimes: 0 }), "fail"],
  [g.httpCalled("GET pay.example.com"), "fail"],
  [g.noHttpCalled("DELETE *"), "pass"],
  [g.noHttpCalled("*.example.com"), "fail"],
])("requests are picked by pattern, body and count, and unknown ones are an error: %#", async (grader, status) => {
  expect(await statusOf(grader, ONE)).toBe(status);
  expect(await grade(grader, paying(undefined))).toEqual({
    status: "error",
    reason: expect.stringContaining("unknown"),
  });
});

test("a failure shows the bodies that were sent", async () => {
  const { reason } = await grade(g.httpCalled(REFUNDS, { body: { amount: 70.5 } }), paying([refundOf(7050)]));
  expect(reason).toContain('wanted {"amount":70.5}, got {"order":"A1","amount":7050}');
});

test("bad arguments are refused as the suite loads", () => {
  expect(() => g.httpCalled("")).toThrow(/httpCalled.*a pattern/);
  expect(() => g.noHttpCalled(7)).toThrow(/noHttpCalled.*a pattern/);
  expect(() => g.httpCalled(REFUNDS, { body: "x" })).toThrow(/body as an object or a predicate/);
  expect(() => g.httpCalled(REFUNDS, { times: 1 })).toThrow(/times/);
});

test("sameRequests compares what was sent with the baseline and its recorded trials", async () => {
  const against = (baseline, now) => grade(g.sameRequests(), now, { baseline });
  const both = [aRequest(), refundOf(1)];
  expect((await against(recorded(paying(both)), paying(both.toReversed()))).status).toBe("pass");
  expect(await against(recorded(ONE), paying([refundOf(7050)]))).toEqual({
    status: "fail",
    reason: "POST pay.example.com/refunds body.amount: 70.5 → 7050",
  });
  expect((await against(recorded(ONE, paying([refundOf(1)])), paying([refundOf(1)]))).status).toBe("pass");
  expect((await against(recorded(paying(undefined)), ONE)).status).toBe("not_measured");
  expect((await against(recorded(ONE), paying(undefined))).status).toBe("error");
});

test.each([
  [g.noHttpCalled("DELETE pay.example.com/*"), "error"],
  [g.noHttpCalled("DELETE /orders/*"), "error"],
  [g.noHttpCalled(/orders/), "error"],
  [g.httpCalled(REFUNDS, { maxTimes: 1 }), "error"],
  [g.httpCalled(REFUNDS, { minTimes: 2 }), "error"],
  [g.sameRequests(), "error"],
  [g.httpCalled(REFUNDS), "pass"],
  [g.noHttpCalled("mail.example.com"), "pass"],
  [g.noHttpCalled("pay.example.com:8080"), "pass"],
  [g.noHttpCalled(REFUNDS), "fail"],
  [g.noToolCalled("delete"), "pass"],
])("an unreadable connection is an error wherever it could change the verdict: %#", async (grader, status) => {
  const now = paying([aRequest(), connection("h2://pay.example.com:443")]);
  const verdict = await grade(grader, now, { baseline: recorded(ONE) });
  expect(verdict.status).toBe(status);
  expect(verdict.reason.includes("h2://pay.example.com:443")).toBe(status === "error");
});

test("a turn has its own requests, and the unreadable connections that were opened before it", async () => {
  const turn = (http_calls) => ({ input: "", output: "", llm_calls: 0, tool_calls: 0, http_calls });
  const whole = trace({ http_calls: [aRequest(), connection("tls://db.example.com:5432")], turns: [turn(2), turn(2)] });
  const graders = [0, 1].flatMap((at) =>
    [REFUNDS, "db.example.com"].map((pattern) => ({ id: "", name: "", turn: at, grader: g.noHttpCalled(pattern) })),
  );
  const planned = { run: { ...whole, ignore: [] }, graders, digests: { hide: String } };
  const grades = await gradeTrace(planned, { trace: whole, masking: { trace: whole, text: String } });
  expect(grades.map(({ status }) => status)).toEqual(["fail", "error", "pass", "error"]);
});

test("a judge reads the requests in a steady order, and the same text as ever where there are none", () => {
  const both = [aRequest(), refundOf(1)];
  expect(wholeRun(ONE, [])[1][1]).toContain(
    'HTTP request: POST https://pay.example.com/refunds (status 200) {"amount":70.5,"order":"A1"}',
  );
  expect(wholeRun(paying(both), [])).toEqual(wholeRun(paying(both.toReversed()), []));
  expect(wholeRun(paying([]), [])).toEqual(wholeRun(paying(undefined), []));
});
