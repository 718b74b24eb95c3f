import fc from "fast-check";
import { expect, test } from "vitest";
import { comparablePair } from "../../src/compare/behaviour.js";
import { carryOver } from "../../src/compare/carry-over.js";
import { differsFrom } from "../../src/compare/changes.js";
import { diffTraces } from "../../src/compare/diff.js";
import { requestParts } from "../../src/compare/requests.js";
import { decideWrite } from "../../src/compare/write-policy.js";
import { timeline } from "../../src/core/timeline.js";
import { stepCount } from "../../src/core/trace.js";
import { aRequest, asTrials, paying, recorded, refundOf } from "../support/request-runs.js";
import { aTrace } from "../support/runs.js";

const READ = aRequest({ method: "GET", url: "https://pay.example.com/orders?id=A1", body: null, read: true });

const differs = (before, after) => differsFrom(recorded(paying(before)), paying(after), []);
const diffOf = (before, after) => diffTraces(...comparablePair(recorded(before), after, []));

function written(existing, ...traces) {
  const trials = asTrials(traces);
  return decideWrite({ existing, trials, againstExisting: trials, ignore: [], force: false, isStale: false });
}

test.each([
  [[refundOf(7050)], "POST pay.example.com/refunds: amount 70.5 → 7050"],
  [[refundOf(70.5, { status: "x" })], 'POST pay.example.com/refunds: body.status added: "x"'],
  [[aRequest({ method: "PUT" })], 'PUT pay.example.com/refunds: method "POST" → "PUT"'],
  [[aRequest({ status: 402 })], "POST pay.example.com/refunds: status 200 → 402"],
  [[aRequest({ url: "https://pay.example.com/refunds?dry=1" })], 'POST pay.example.com/refunds: query.dry added: "1"'],
  [
    [aRequest({ url: "https://pay.example.com/charges" })],
    'POST pay.example.com/charges: address "https://pay.example.com/refunds" → "https://pay.example.com/charges"',
  ],
  [[], "POST pay.example.com/refunds: no longer sent"],
  [[aRequest(), aRequest()], "POST pay.example.com/refunds: request added"],
])("a request's difference is named down to the field: %#", (requests, divergence) => {
  expect(differs([aRequest()], requests)).toBe(true);
  expect(diffOf(paying([aRequest()]), paying(requests)).first_divergence).toBe(divergence);
});

test("a request is named ahead of the result that echoes it", () => {
  const echoing = (amount) => paying([refundOf(amount)], { tools: [["refund", { order: "A1" }, { amount }]] });
  expect(diffOf(echoing(70.5), echoing(7050)).first_divergence).toBe(
    "POST pay.example.com/refunds: amount 70.5 → 7050",
  );
});

test("unknown, shared and unreadable requests, and times, make no difference", () => {
  const extras = [
    aRequest({ url: "https://auth.example.com/token", shared: true }),
    aRequest({ method: "CONNECT", url: "tcp://localhost", unreadable: true }),
  ];
  expect(differs(undefined, [aRequest()])).toBe(false);
  expect(differs([aRequest()], undefined)).toBe(false);
  expect(diffOf(paying(undefined), paying([aRequest()])).first_divergence).toBeUndefined();
  expect(differs([aRequest()], [...extras, aRequest({ latency_ms: 900, start_ms: 5 })])).toBe(false);
});

test("order counts between model turns, and not within one", () => {
  expect(differs([READ, aRequest()], [aRequest(), READ])).toBe(false);
  const inTurns = (...requests) =>
    aTrace({ http_calls: requests.map((one, at) => ({ ...one, llm_call: at, parent: undefined })) });
  expect(differsFrom(recorded(inTurns(READ, aRequest())), inTurns(aRequest(), READ), [])).toBe(true);
});

test("two lists of requests have a divergence exactly when they differ", () => {
  const request = fc.record({
    method: fc.constantFrom("GET", "POST"),
    url: fc.constantFrom(
      "https://a.test/x",
      "https://a.test/y?p=1&q=2",
      "https://a.test/y?q=2&p=1",
      "https://b.test/?",
    ),
    body: fc.constantFrom(null, { n: 1 }, { n: 2 }, "text"),
    status: fc.constantFrom(200, null),
    llm_call: fc.constantFrom(undefined, 0, 1),
    parent: fc.constantFrom(undefined, "tool_calls.0", "tool_calls.7", "spans.0"),
  });
  const lists = fc.array(request.map(aRequest), { maxLength: 4 });
  const pairs = lists.chain((one) => fc.tuple(fc.constant(one), fc.oneof(lists, fc.shuffledSubarray(one))));
  const property = fc.property(pairs, ([before, after]) => {
    expect(diffOf(paying(before), paying(after)).first_divergence !== undefined).toBe(differs(before, after));
    expect(timeline(paying(after)).filter(({ kind }) => kind === "http")).toHaveLength(after.length);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a query is split into its parameters, with nothing decoded again", () => {
  const name = fc.constantFrom("a", "__proto__", "b%20");
  const property = fc.property(name, fc.stringMatching(/^[a-z=?%+ ]*$/), (key, value) => {
    const { query } = requestParts(aRequest({ url: `https://a.test/?${key}=${value}&z=1&z=2` }));
    expect(Object.entries(query)).toEqual([
      [key, value],
      ["z", ["1", "2"]],
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a request follows its tool, through a span too, and counts as no step", () => {
  const spans = [{ name: "pay", latency_ms: 1, parent: "tool_calls.0" }];
  const early = aRequest({ parent: undefined, llm_call: undefined });
  const trace = aTrace({ spans, http_calls: [early, aRequest({ parent: "spans.0" })] });
  expect(timeline(trace).map(({ kind }) => kind)).toEqual(["http", "llm", "tool", "http", "llm", "tool", "llm"]);
  expect(stepCount(trace)).toBe(5);
  expect(diffOf(trace, trace).steps.map(({ label }) => label)).toContain("step 4");
});

test("a baseline without requests is rewritten once a trial has some, and keeps its reason", () => {
  const old = { ...recorded(paying(undefined)), reason: "agreed" };
  expect(written(old, paying([]))).toBe("unchanged");
  const { baseline } = written(old, paying([aRequest()]));
  expect(baseline).toMatchObject({ reason: "agreed", trace: { http_calls: [aRequest()] } });
  expect(written(baseline, paying([aRequest({ latency_ms: 999 })]))).toBe("unchanged");
  expect(written(baseline, paying([aRequest({ read: true })]))).not.toBe("unchanged");
});

test("a rewrite keeps similar times, and no flag that is gone", () => {
  const old = paying([aRequest({ start_ms: 100, read: true })]);
  const fresh = paying([{ ...refundOf(1), start_ms: 110, latency_ms: 30 }]);
  expect(carryOver(old, fresh, { ids: true, latencies: true }).http_calls).toEqual([{ ...refundOf(1), start_ms: 100 }]);
});
