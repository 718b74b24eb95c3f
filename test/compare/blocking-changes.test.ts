import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { blockingChanges } from "../../src/compare/blocking-changes.js";
import { baselineOf } from "../../src/compare/write-policy.js";
import { aRequest, asTrials, checked, paying, recorded, refundOf } from "../support/request-runs.js";
import { aGrade, aTrace, aTrial } from "../support/runs.js";

const BASE = { settings: { base: { ref: "main", commit: "abc" } } };
const texts = (before, after) => blockingChanges(before, after).map(({ text }) => text);
const writeTexts = (before, after) =>
  blockingChanges(before, after).flatMap(({ kind, text }) => (kind === "write" ? text : []));
const calling = (...tools) => aTrace({ tools: tools.map(([name, args]) => [name, args, "ok"]), http_calls: [] });
const mail = (text, amount = 20) => calling(["mail", { to: "ann", amount, text }]);
const search = (query) => aRequest({ method: "GET", url: `https://shop.test/?q=${query}`, body: null, read: true });
const searching = (query) => aTrace({ tools: [["search", { query }, query]], http_calls: [search(query)] });
const accepting = (after, changes, at = "now") => ({
  ...after,
  accepted: changes.map(({ id, text }) => ({ id, change: text, reason: "why", at })),
});

describe("a write", () => {
  test("that changed, came or went is named with its values", () => {
    const before = recorded(calling(["pay", { amount: 20 }], ["ship", { id: 1 }]));
    expect(texts(before, recorded(calling(["pay", { amount: 777 }], ["erase", { id: 1 }])))).toEqual([
      "pay: amount 20 → 777",
      "erase: added, with id 1",
      "ship: no longer made",
    ]);
  });

  test("is not a tool that only sends GET, or that reads lists, nor what a call returned", () => {
    expect(texts(recorded(searching("a")), recorded(searching("b")))).toEqual([]);
    const listing = (query) => ({ ...recorded(calling(["grep", { query }])), allowances: ["reads grep"] });
    expect(texts(listing("a"), listing("b"))).toEqual([]);
  });

  test("stays one when its tool begins to send a GET", () => {
    const after = aTrace({ tools: [["search", { query: "b" }, "b"]], http_calls: [search("b")] });
    expect(texts(recorded(calling(["search", { query: "a" }])), recorded(after))).toEqual(['search: query "a" → "b"']);
  });

  test.each([
    ["ignore http_calls.body.amount", {}],
    ["reads POST /refunds", { read: true }],
  ])("is hidden by %s only once that is accepted", (allowance, marks) => {
    const before = recorded(paying([refundOf(70.5)]));
    const after = { ...recorded(paying([{ ...refundOf(7050), ...marks }])), allowances: [allowance] };
    const changes = blockingChanges(before, after);
    expect(changes.map(({ kind }) => kind)).toEqual(["write", "loosening"]);
    expect(blockingChanges(before, accepting(after, changes.slice(1)))).toMatchObject([{ allowance, reason: "why" }]);
  });

  test("may vary as it did at the base, and in no other field", () => {
    const before = recorded(mail("Hello there"), mail("Good day"), mail("Hi again"));
    expect(writeTexts(before, recorded(mail("Dear customer")))).toEqual([]);
    expect(writeTexts(before, recorded(mail("Dear customer", 777)))).toEqual(["mail: amount 20 → 777"]);
  });

  test("can't hide in the trials that a branch did not store", () => {
    const before = recorded(mail("x"), mail("x"), mail("x"));
    expect(texts(before, recorded(mail("x"), mail("x", 777), mail("x")))).toEqual([
      "mail: amount is now 20 to 777 in some trials",
    ]);
    const more = calling(["mail", { to: "ann", amount: 20, text: "x" }], ["erase", {}]);
    expect(texts(before, recorded(mail("x"), more, mail("x")))).toEqual(["erase: added in 1 of 3 trials"]);
  });

  test("never differs from a baseline of which it was a trial", () => {
    const call = fc.tuple(
      fc.constantFrom("pay", "ship"),
      fc.dictionary(fc.constantFrom("a", "b"), fc.constantFrom(1, 2, "x", "y z", null, [1], {})),
    );
    const trials = fc.array(fc.array(call, { maxLength: 3 }), { minLength: 2, maxLength: 5 });
    const property = fc.property(trials, (all) => {
      const traces = all.map((calls) => calling(...calls));
      const before = recorded(...traces);
      for (const trace of traces) expect(writeTexts(before, recorded(trace))).toEqual([]);
      expect(texts(before, recorded(...traces.toReversed()))).toEqual([]);
    });
    fc.assert(property, { seed: 15, numRuns: 150 });
  });
});

test("an acceptance excuses that change alone, and only on its own branch", () => {
  const [before, after] = [recorded(mail("x")), recorded(mail("x", 25))];
  const { accepted } = accepting(after, blockingChanges(before, after));
  const reasonOf = (was, is) => blockingChanges(was, { ...is, accepted })[0].reason;
  expect(reasonOf(before, after)).toBe("why");
  expect(reasonOf(before, recorded(mail("x", 777)))).toBeUndefined();
  expect(reasonOf(recorded(mail("x", 22)), after)).toBeUndefined();
  expect(reasonOf({ ...before, accepted }, after)).toBeUndefined();
});

test.each([
  ["maxFailures 2", "maxFailures 1", false],
  ["maxFailures 1", "maxFailures 2", true],
  ["minPassRate 0.8", "minPassRate 0.9", false],
  ["minPassRate 0.8", "minPassRate 0.5", true],
  ["ignore output", "warn contains (new)", false],
  ["ignore output", `warn contains (${aGrade().id})`, true],
])("from %s to %s, a loosening is %s", (was, is, loosens) => {
  const allowing = (allowance) => ({ ...recorded(mail("x")), allowances: [allowance] });
  expect(texts(allowing(was), allowing(is))).toEqual(loosens ? [`${is} was added`] : []);
});

const trialsOf = (...assertions) =>
  [...assertions[0]].map((_, index) => {
    const crashed = assertions[0][index] === "!";
    const gradeOf = (marks, at) => aGrade(`g${at}`, marks[index] === "+" ? "pass" : "fail");
    const trace = crashed ? aTrace({ error: "TypeError: no order", output: null }) : aTrace();
    return aTrial({ index, trace, grades: assertions.map(gradeOf) });
  });
const counted = (...assertions) => {
  const trials = trialsOf(...assertions);
  return baselineOf(trials, trials[0], []);
};

test("a recorded pass rate that fell further than chance explains blocks", () => {
  expect(texts(counted("+++++"), counted("+----"))).toEqual(["g0 passed 5/5, and now 1/5"]);
  expect(texts(counted("+++++"), counted("+++-+"))).toEqual([]);
  expect(texts(counted("-----", "+++++"), counted("-----", "-----"))).toEqual(["g1 now fails"]);
});

describe("live, the gate also watches what was steadier than its case", () => {
  const verdictOf = (baseline, trials, recorded_parts) => {
    const settings = { recorded_counts: [baseline.noise], recorded_parts };
    const fields = { trials, rules: { repeats: 1, allow_known_failures: true } };
    return checked(baseline, [], fields, { settings }).cases[0];
  };
  const steady = { passed: 5, trials: 5 };

  test("a case that passed 2 of 5 and now always crashes", () => {
    const verdict = verdictOf(counted("++---"), trialsOf("!".repeat(12)), [steady]);
    expect(verdict).toMatchObject({ outcome: "regression", summary: "finished 5/5, now 0/12" });
  });

  test("a known failure that now breaks a second assertion", () => {
    const [baseline, parts] = [counted("-----", "+++++"), [steady, steady]];
    expect(verdictOf(baseline, trialsOf("-".repeat(12), "-".repeat(12)), parts).summary).toBe(
      "g1 passed 5/5, now 0/12",
    );
    expect(verdictOf(baseline, trialsOf("--", "-+"), parts)).toMatchObject({ outcome: "fail", regressed: false });
  });
});

test("live under --base, another write fails if an edit came before it, and is only named if it may be chance", () => {
  const asking = (amount, system) => aTrace({ system, tools: [["pay", { amount }, "ok"]], http_calls: [] });
  const verdictOf = (trace, run) => checked(recorded(asking(20, "Be fair.")), [], { trials: asTrials([trace]) }, run);
  expect(verdictOf(asking(777, "Be kind."), BASE).exit_code).toBe(1);
  for (const { exit_code, cases, notes } of [
    verdictOf(asking(777, "Be fair."), BASE),
    verdictOf(asking(777, "Be kind.")),
  ])
    expect([exit_code, cases[0].other_write, notes.join()]).toEqual([
      0,
      "pay: amount 20 → 777",
      expect.stringContaining("record -n 5"),
    ]);
});

test("noise of an action that reads now lists is not held against a branch", () => {
  const grep = (query) => calling(["grep", { query }], ["pay", { amount: 20 }]);
  const posting = (amount) => aTrace({ tools: [], http_calls: [{ ...refundOf(amount), parent: undefined }] });
  for (const [before, allowance, trace] of [
    [recorded(grep("a"), grep("b"), grep("c")), "reads grep", grep("d")],
    [
      recorded(posting(1), posting(2)),
      "reads POST /refunds",
      { ...posting(9), http_calls: [{ ...posting(9).http_calls[0], read: true }] },
    ],
  ]) {
    const after = { ...recorded(trace), allowances: [allowance] };
    const loosening = blockingChanges(before, after).filter(({ kind }) => kind === "loosening");
    expect(blockingChanges(before, accepting(after, loosening)).filter(({ kind }) => kind === "write")).toEqual([]);
  }
});

test("an older baseline that doesn't say which writes varied lets wording vary, and no amount", () => {
  const thanking = (text) => calling(["mail", { to: "ann", amount: 20, text }], ["thank", {}]);
  const before = recorded(thanking("Hello there"), mail("Good day"), mail("Hi again"), thanking("Dear Ann"));
  delete before.noise.varied_writes;
  const after = (amount) => recorded(mail("A b", amount), mail("C d"), thanking("E f"), mail("G h"));
  expect(texts(before, after(20))).toEqual([]);
  expect(texts(before, after(777))).toEqual(["mail: amount 20 → 777"]);
});

test("record shows the values of a changed write in a trial that it did not store", () => {
  const deciding = (status, ...more) => calling(["decide", { status }], ...more);
  const before = recorded(deciding("deny"), deciding("deny"), deciding("deny"));
  const samples = [deciding("deny"), deciding("approve", ["pay", { amount: 9 }]), deciding("deny")];
  expect(texts(before, { ...recorded(...samples), samples })).toEqual([
    'decide: status "deny" → "approve" in some trials',
    "pay: added in 1 of 3 trials, with amount 9",
  ]);
});

test("recording fewer trials blocks, and so does a fall that breaks the suite's rule", () => {
  expect(texts(counted("+++++"), counted("+"))).toEqual(["it was recorded with 1 trial in place of 5"]);
  const ruled = (marks) => ({ ...counted(marks), allowances: ["minPassRate 0.6"] });
  expect(texts(ruled("++++-"), ruled("++---"))).toEqual(["the case passed 4/5, and now 2/5"]);
  expect(texts(ruled("+++++"), ruled("+++--"))).toEqual([]);
});
