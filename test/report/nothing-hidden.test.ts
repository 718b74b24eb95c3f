import { expect, test } from "vitest";
import { summarizeTrials } from "../../src/compare/noise.js";
import { reviewBaselines } from "../../src/compare/review/from-baselines.js";
import { reviewVerdict } from "../../src/compare/review/from-verdict.js";
import { undrawnChanges } from "../../src/engine/accept/undrawn-changes.js";
import { renderAnnotations } from "../../src/report/annotations.js";
import { loadCheckView } from "../../src/report/check-view.js";
import { checkRenderers } from "../../src/report/formats.js";
import { renderReview } from "../../src/report/terminal/review.js";
import { failing, verdictOf } from "../support/report-runs.js";
import { aBaseline, aCase, aGrade, aTrace, aTrial } from "../support/runs.js";

const STYLE = { color: false, width: 120 };
const traceOf = (tools) =>
  aTrace({ http_calls: [], tools: tools.map(([name, args, result = "ok"]) => [name, args, result]) });
const trialsOf = (sides) => sides.map((tools, index) => aTrial({ index, trace: traceOf(tools) }));
const changed = (name, before, after, fields) =>
  aCase(name, {
    baseline: aBaseline({ trace: traceOf(before), allowances: [] }),
    trials: trialsOf([after]),
    ...fields,
  });
const reviewOf = (...cases) => reviewVerdict(verdictOf(cases));
const undrawn = (one) => undrawnChanges(verdictOf([one]).cases[0]).map(({ text }) => text);
const refund = (amount) => [["refund", { amount }]];
const noisy = (trials) => aBaseline({ trace: trials[0].trace, noise: summarizeTrials(trials, trials[0], [], []) });

test("a write whose payee changed is not folded under the change that it carries", () => {
  const side = (cabin, payee) => [
    ["book", { cabin }],
    ["pay", { cabin, payee }],
  ];
  const { actions } = reviewOf(changed("a", side("economy", "Ann Lee"), side("business", "Eve Ray")));
  expect(actions.map(({ name }) => name)).toEqual(["book", "pay"]);
});

test("a folded write is named before the results that follow too", () => {
  const side = (cabin, sum) => [
    ["book", { cabin }, { cabin }],
    ["status", {}, { cabin }],
    ["email", { text: `${cabin}, pay ${sum}` }],
  ];
  const review = reviewOf(changed("a", side("economy", 10), side("business", 9999)));
  for (const full of [false, true]) expect(renderReview(review, { ...STYLE, full })).toContain("pay 9999");
});

test("a group that is about to be accepted shows every value", () => {
  const fields = (last) =>
    Object.fromEntries([..."abcdefghijkl"].map((key) => [key, `${key}-${last}`.padEnd(30, "x")]));
  const review = reviewOf(
    changed("a", [["pay", fields("old")]], [["pay", fields("new")]]),
    changed("b", refund(1), [...refund(1), ["wire", fields("added")]]),
  );
  const text = renderReview(review, { ...STYLE, full: true });
  for (const value of ["l-new", "l-added"]) expect(text).toContain(value);
});

test("where a group's lines are cut, the odd case stays", () => {
  const to = (name, address) => changed(name, [["mail", { to: "a@x.test" }]], [["mail", { to: address }]]);
  const usual = Array.from({ length: 14 }, (_, at) => to(`c${at}`, `b${at % 7}@x.test`));
  expect(renderReview(reviewOf(...usual, to("z", "eve@y.test")), STYLE)).toContain("eve@y.test");
});

test("a lone case's write is told, however much changed before it", async () => {
  const side = (word, amount) => [
    ...Array.from({ length: 60 }, (_, at) => [`look${at}`, {}, `${word} ${at}`]),
    ["note", { to: word }],
    ...refund(amount),
  ];
  const verdict = verdictOf([changed("a", side("old", 10), side("new", 7777))]);
  expect(await checkRenderers(verdict, STYLE).terminal()).toContain("7777");
});

test("a case with a second changed write gets an annotation of its own", async () => {
  const wire = (amount) => [["wire", { amount }]];
  const verdict = verdictOf([
    changed("a", refund(1), refund(2)),
    changed("b", [...refund(1), ...wire(5)], [...refund(2), ...wire(7777)]),
    ...["c", "d"].map((name) => changed(name, wire(5), wire(9999))),
  ]);
  expect(renderAnnotations(await loadCheckView(verdict, {}), () => undefined)).toContain("7777");
});

test("an assertion that seldom failed, and now mostly fails, is no known failure", () => {
  const trials = (passed) =>
    Array.from({ length: 10 }, (_, index) =>
      aTrial({ index, grades: [aGrade(undefined, index < passed ? "pass" : "fail")] }),
    );
  const known = (passed) =>
    reviewOf(aCase("a", { baseline: noisy(trials(9)), trials: trials(passed) })).failures[0].known;
  expect([known(8), known(1)]).toEqual([true, false]);
});

test("a reviewer is told of a new ignore and the write that it hides, and of each trial's write", () => {
  const path = "tool_calls.*.arguments.amount";
  expect(undrawn(changed("a", refund(10), refund(7777), { ignore: [path], allowances: [`ignore ${path}`] }))).toEqual([
    "refund: amount 10 → 7777",
    `ignore ${path} was added`,
  ]);
  const baseline = noisy(trialsOf(Array(3).fill(refund(10))));
  const trials = trialsOf([refund(10), refund(11), [...refund(10), ["wire", { amount: 7777 }]]]);
  expect(undrawn(aCase("a", { baseline, trials })).join()).toContain("wire: added in 1 of 3 trials");
  expect(undrawn(changed("a", refund(10), refund(11)))).toEqual([]);
});

test("a case that crashed in a trial that is not the one shown does not act the same", () => {
  const trials = [failing("it never says refund"), aTrial({ index: 1, trace: aTrace({ error: "Boom" }) })];
  const { counts, problems } = reviewOf(aCase("a", { trials }));
  expect([counts.act_the_same, problems[0]?.title]).toEqual([0, "The agent crashed: Boom"]);
});

test("between two commits, a reason that doesn't cover a changed write is not shown as accepting its case", () => {
  const before = aBaseline({ trace: traceOf(refund(10)) });
  const after = aBaseline({ trace: traceOf(refund(7777)), reason: "Shorter" });
  const review = reviewBaselines([{ suite_name: "billing", case_name: "a", before, after }]);
  expect(renderReview(review, STYLE)).not.toContain("Shorter");
});
