import { describe, expect, test } from "vitest";
import { checkRenderers } from "../../src/report/formats.js";
import { ADDED_LINE, madeUpConversations, pullRequestInProcess, REBOOKED_UNLIKE } from "../support/pull-request.js";
import { failing, verdictOf } from "../support/report-runs.js";
import { expectReviewable } from "../support/reviewable.js";
import { aBaseline, aCase, aNoisyBaseline, aTrace, aTrial, SYSTEM } from "../support/runs.js";

async function drawn(verdict, options) {
  const { terminal, markdown } = checkRenderers(verdict, { color: false, width: 120, ...options });
  return { terminal: await terminal(), markdown: await markdown() };
}

const many = (count, make) => Array.from({ length: count }, (_, at) => make(`case_${at}`, at));
const doing = (name, trace, fields) => aCase(name, { trials: [aTrial({ trace: aTrace(trace) })], ...fields });
const CURT = SYSTEM.replace("polite", "curt");
const refunding = (amount) => [["refund", { amount }, "ok"]];
const refunds = (name, before, after, trace) =>
  doing(
    name,
    { tools: refunding(after), ...trace },
    { baseline: aBaseline({ trace: aTrace({ tools: refunding(before) }) }) },
  );

test.each([false, true])(
  "one prompt edit that rebooks two cases is read at a glance (reworded: %s)",
  async (reword) => {
    const pr = await pullRequestInProcess(madeUpConversations(), { reword });
    for (const verdict of [await pr.check(), await pr.record()]) {
      const report = await drawn(verdict);
      expectReviewable(report);
      for (const text of Object.values(report)) {
        expect(text).toContain("1 prompt edit · 2 cases act differently · 10 act the same");
        expect(text.includes("Wording: 10 cases only reworded")).toBe(reword);
      }
    }
  },
);

test("another model that only rewords has the same actions in all 40, with its cost and latency", async () => {
  const conversations = Object.entries(madeUpConversations(40)).map(([name, messages]) => [name, messages.slice(0, 5)]);
  const pr = await pullRequestInProcess(Object.fromEntries(conversations));
  const { terminal, markdown } = await drawn(await pr.check({ edited: false, model: "gpt-4o-mini" }));
  for (const text of [terminal, markdown]) {
    expect(text).toContain("Same actions in all 40");
    expect(text.split("\n").length).toBeLessThan(45);
  }
  expect(terminal).toMatch(/cost \$[\d.]+ → \$[\d.]+ \(-94%\)[\s\S]*latency \d/);
  expect(markdown).toMatch(/\| cost \|.*94%[\s\S]*\| latency \|/);
});

test("review keeps each case's panel, and ends with what they share", async () => {
  const pr = await pullRequestInProcess(madeUpConversations(3), { rebooked: REBOOKED_UNLIKE });
  const { terminal } = await drawn(await pr.check(), { panels: true });
  expect(terminal.match(/^── /gm)).toHaveLength(3);
  expect(terminal.split("\nEdits\n")[1]).toContain(ADDED_LINE);
});

describe.each(["terminal", "markdown"])("in the %s", (format) => {
  const draw = async (cases, fields) => (await drawn(verdictOf(cases, fields)))[format];

  test("failures come first, then the rarest action, then the edit, which stands once", async () => {
    const text = await draw([
      ...many(6, (name) => refunds(name, 10, 11, { system: CURT })),
      refunds("rare", 10, 1000, { system: CURT }),
      aCase("broken", { trials: [failing("it never says refund", { system: CURT, output: "No." })] }),
    ]);
    const body = text.slice(text.search(/^(──|###)/m));
    const places = ["it never says refund", "10 → 1000", "10 → 11", "Be curt"].map((part) => body.indexOf(part));
    expect(places).toEqual(places.filter((at) => at >= 0).toSorted((a, b) => a - b));
    expect(text.match(/Be curt/g)).toHaveLength(1);
    expect(body.match(/10 → 11/g)).toHaveLength(1);
  });

  test("many cases that fail alike are one group with one example, and each is named", async () => {
    const text = await draw(many(30, (name) => aCase(name, { trials: [failing("no refund", { output: name })] })));
    expect(text).toContain("now fails in 30 cases");
    expect(text.match(/^(──|###) \S+ regression/gm)).toHaveLength(1);
    expect(new Set(text.match(/case_\d+/g)).size).toBe(30);
  });

  test("an agent that throws before its first call has crashed, and has removed nothing", async () => {
    const trace = { ...aTrace({ error: "Error: no key" }), llm_calls: [], tool_calls: [], output: null };
    const text = await draw([aCase("refund", { trials: [aTrial({ trace })] }), aCase("status")]);
    expect(text).toContain("Error: no key");
    expect(text, text).not.toMatch(/removed|no longer|100%/);
  });

  test("a total within the recorded noise is marked, and one beyond it is not", async () => {
    const baseline = aNoisyBaseline(5, 5);
    const spread = { cost_usd: { min: 0, mean: 0.002, max: 1 }, steps: { min: 1, mean: 1, max: 1 } };
    const fields = { baseline: { ...baseline, noise: { ...baseline.noise, spread } } };
    const text = await draw(many(4, (name) => doing(name, { system: CURT }, fields)));
    expect(text).toMatch(/cost [^·\n]*50%, within noise/);
    expect(text).toMatch(/steps [^·\n]*\d%(?!, within)/);
  });

  test("an accepted write is still shown, with its reason", async () => {
    const cases = many(4, (name) => {
      const one = refunds(name, 10, 11);
      const own = aBaseline({ trace: one.trials[0].trace });
      const blocking_changes = [{ id: "w", kind: "write", text: "refund: amount 10 → 11", reason: "Adds the tax" }];
      return { ...one, blocking_changes, replayed_baseline: own, accepted: { reason: "Adds the tax", baseline: own } };
    });
    const text = await draw(cases, { settings: { base: { ref: "main", commit: "abcdef0" } } });
    expect(text).toMatch(/refund: amount 10 → 11.*in 4 cases\n.*\n.*Accepted: Adds the tax/);
  });
});

test("a comment that must be cut keeps its changed action longest", async () => {
  const system = (at) => `${SYSTEM}\n${`rule ${"abcdefghij"[at % 10]} `.repeat(300)}`;
  const cases = many(40, (name, at) =>
    aCase(name, { trials: [failing(`${name} `.repeat(50), { system: system(at) })] }),
  );
  const { markdown } = await drawn(verdictOf([...cases, refunds("rare", 10, 1000)]), { limit: 1400 });
  expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(1400);
  expect(markdown).toMatch(/amount 10 → 1000.*\n.*billing\/rare/);
});

const ON_BRANCH = { settings: { base: { ref: "main", commit: "abcdef0" } } };

test("a case that the branch added and recorded is new, and is not said to act the same", async () => {
  const added = aCase("added", { is_added: true });
  const report = await drawn(verdictOf([doing("old", { system: CURT }), added], ON_BRANCH));
  for (const text of Object.values(report)) expect(text).toContain("1 case acts the same · 1 is new");
});

test("a case whose reason doesn't cover its write is not headed as accepted", async () => {
  const one = refunds("refund", 10, 110);
  const own = aBaseline({ trace: one.trials[0].trace });
  const blocking_changes = [{ id: "w", kind: "write", text: "refund: amount 10 → 110" }];
  const fields = { blocking_changes, replayed_baseline: own, accepted: { reason: "Tone", baseline: own } };
  const { markdown } = await drawn(verdictOf([{ ...one, ...fields }], ON_BRANCH));
  expect(markdown).toMatch(/^### ❌ \w+: /m);
});
