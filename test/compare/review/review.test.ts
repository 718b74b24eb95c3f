import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { differsFrom } from "../../../src/compare/changes.js";
import { summarizeTrials } from "../../../src/compare/noise.js";
import { reviewBaselines } from "../../../src/compare/review/from-baselines.js";
import { reviewVerdict } from "../../../src/compare/review/from-verdict.js";
import { unifiedDiff } from "../../../src/compare/text-diff.js";
import { checkView, loadCheckView } from "../../../src/report/check-view.js";
import { eventfulVerdict, failing, verdictOf } from "../../support/report-runs.js";
import {
  aBaseline,
  aCase,
  aGrade,
  aTrace,
  aTrial,
  LOOKUP,
  REFUND,
  SYSTEM,
  traceOfMessages,
} from "../../support/runs.js";

const READS = ["reads lookup_order", "reads search"];
const traceOf = (given) => (given.llm_calls && given.suite_name ? given : aTrace(given));
const changed = (name, before, after, fields = {}) =>
  aCase(name, {
    allowances: READS,
    baseline: aBaseline({ trace: traceOf(before), allowances: READS }),
    trials: [aTrial({ trace: traceOf(after) })],
    ...fields,
  });
const reviewOf = (...cases) => reviewVerdict(verdictOf(cases));
const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const titles = (groups) => groups.map(({ title, cases }) => `${title} [${cases.length}]`);
const refunding = (amount, more = {}) => ({ tools: [LOOKUP, ["refund", { ...REFUND[1], amount, ...more }, "ok"]] });
const book = (cabin, result = "ok") => ["book", { cabin }, result];

function noisy(...traces) {
  const trials = traces.map((trace, index) => aTrial({ index, trace: aTrace({ http_calls: [], ...trace }) }));
  return aBaseline({ trace: trials[0].trace, allowances: READS, noise: summarizeTrials(trials, trials[0], [], READS) });
}

describe("actions", () => {
  test("writes come before reads and results, and the rarest first", () => {
    const looking = (args, result) => ({ tools: [["lookup_order", args, result], REFUND] });
    const { actions, headline } = reviewOf(
      changed("result", {}, looking(LOOKUP[1], { ...LOOKUP[2], status: "lost" })),
      changed("read", {}, looking({ order_id: "9" }, LOOKUP[2])),
      ...many(3, (at) => changed(`more${at}`, refunding(10), refunding(11 + at))),
      changed("cents", refunding(79.99), refunding(7999)),
      aCase("same"),
    );
    expect(titles(actions)).toEqual([
      "refund: amount 79.99 → 7999 [1]",
      "refund: amount changed [3]",
      'lookup_order: order_id "1234" → "9" [1]',
      'lookup_order: result.status "delivered" → "lost" [1]',
    ]);
    expect(actions.map(({ kind }) => kind)).toEqual(["write", "write", "read", "result"]);
    expect(actions[1].cases.map(({ text }) => text)).toEqual(many(3, (at) => `amount 10 → ${11 + at}`));
    expect(headline).toBe("6 cases act differently · 1 acts the same");
  });

  test("a group's id doesn't depend on the other cases, and another word makes another group", () => {
    const to = (name, cabin) => changed(name, { tools: [book("economy")] }, { tools: [book(cabin)] });
    const { actions } = reviewOf(to("a", "business"), to("b", "business"), to("c", "first"));
    expect(titles(actions)).toEqual(['book: cabin "economy" → "first" [1]', 'book: cabin "economy" → "business" [2]']);
    expect(reviewOf(to("z", "business")).actions[0].id).toBe(actions[1].id);
  });

  test("free text beside a changed value doesn't split a group", () => {
    const one = (name, note) => changed(name, refunding(10, { note: "as asked" }), refunding(11, { note }));
    expect(titles(reviewOf(one("a", "as asked"), one("b", "as you wish")).actions)).toEqual([
      "refund: amount changed [2]",
    ]);
  });

  test("the request, the result and the later calls that carry a value are folded under it", () => {
    const side = (cabin, id) =>
      aTrace({
        tools: [
          book(cabin, { id }),
          ["lookup_order", { id }, "found"],
          ["send_email", { text: `You fly ${cabin}.` }, "ok"],
        ],
        http_calls: [
          {
            method: "POST",
            url: "https://air.test/book",
            body: { class: cabin[0] },
            status: 200,
            llm_call: 0,
            parent: "tool_calls.0",
          },
        ],
      });
    const { actions, edits } = reviewOf(changed("a", side("economy", "B-one"), side("business", "B-two")));
    expect(titles(actions)).toEqual(['book: cabin "economy" → "business", which carries into send_email [1]']);
    expect(actions[0].cases[0].follows.map(({ text }) => text)).toEqual([
      'book: result.id "B-one" → "B-two"',
      'POST air.test/book: class "e" → "b"',
      'lookup_order: id "B-one" → "B-two"',
      'send_email: text "You fly economy." → "You fly business."',
    ]);
    expect(edits).toEqual([]);
  });

  test("a request that the code changed is the cause of its tool's result", () => {
    const side = (amount) =>
      aTrace({
        tools: [book("economy", { paid: amount })],
        http_calls: [
          {
            method: "POST",
            url: "https://air.test/pay",
            body: { amount },
            status: 200,
            llm_call: 0,
            parent: "tool_calls.0",
          },
        ],
      });
    const { actions } = reviewOf(changed("a", side(70.5), side(7050)));
    expect(titles(actions)).toEqual(["POST air.test/pay: amount 70.5 → 7050 [1]"]);
    expect(actions[0].cases[0].follows).toEqual([{ label: "step 2", text: "book: result.paid 70.5 → 7050" }]);
  });

  test("a write is never folded under a read, nor under a write whose value it doesn't carry", () => {
    const side = (cabin, amount) => ({
      tools: [["search", { cabin }, "ok"], book(cabin), ["pay", { cabin, amount }, "ok"]],
    });
    expect(titles(reviewOf(changed("a", side("economy", 1), side("business", 2))).actions)).toEqual([
      'book: cabin "economy" → "business" [1]',
      'pay: cabin "economy" → "business", amount 1 → 2 [1]',
      'search: cabin "economy" → "business" [1]',
    ]);
  });

  test("what varied between the recorded trials is marked, and comes last", () => {
    const baseline = noisy(refunding(10), refunding(12), refunding(14));
    const { actions, counts, totals } = reviewOf(
      changed("inside", {}, refunding(13), { baseline }),
      changed("outside", {}, refunding(90), { baseline }),
    );
    expect(actions.map(({ title, within_noise }) => [title, within_noise])).toEqual([
      ["refund: amount 10 → 90", false],
      ["refund: amount 10 → 13", true],
    ]);
    expect(counts).toMatchObject({ act_differently: 1, act_the_same: 1 });
    expect(totals.find(({ metric }) => metric === "steps")).toMatchObject({ before: 10, after: 10, cases: 2 });
  });

  test("a write that changed only in other recorded trials than the stored one is shown", () => {
    const [before, after] = [noisy(refunding(10), refunding(10)), noisy(refunding(10), refunding(900))];
    const { actions } = reviewBaselines([{ suite_name: "s", case_name: "a", before, after }]);
    expect(actions).toMatchObject([{ title: "refund: amount is now 10 to 900 in some trials", within_noise: false }]);
  });

  test("a reason alone covers a read, and not a write", () => {
    const tools = [["lookup_order", { order_id: "9" }, LOOKUP[2]], ...refunding(5).tools.slice(1)];
    const before = aBaseline({ trace: aTrace(refunding(10)), allowances: READS });
    const after = { ...before, trace: aTrace({ tools }), reason: "new policy" };
    const { actions } = reviewBaselines([{ suite_name: "s", case_name: "a", before, after }]);
    expect(actions.map(({ kind, reason }) => [kind, reason])).toEqual([
      ["write", undefined],
      ["read", "new policy"],
    ]);
  });
});

describe("edits", () => {
  const editing = (edit, prompts) =>
    prompts.map((system, at) => changed(`c${at}`, { system }, { system: edit(system, at) }));
  const NAMES = ["Ada", "Bob", "Chandrasekhar"];
  const templated = NAMES.map((name, at) => `You help ${name}, on 2031-05-0${at + 1}. Be polite.\nNever guess.`);

  test.each([
    ["a line after it", (text) => `${text}\nBe quick.`],
    ["a word in the same line", (text) => text.replace("polite", "curt")],
    ["a line that has the name too", (text, at) => `${text}\nAlways greet ${NAMES[at]} first.`],
  ])("an edit stands once where a template fills in a name: %s", (_, edit) => {
    const { edits, headline } = reviewOf(...editing(edit, templated));
    expect(edits.map(({ cases }) => cases.length)).toEqual([3]);
    expect(headline).toBe("Same actions in all 3 cases · 1 prompt edit");
  });

  test("two edits that differ in a number stay two", () => {
    const { edits } = reviewOf(
      ...editing((text, at) => text.replace("100", `${at + 2}00`), ["Pay up to 100.", "Pay up to 100."]),
    );
    expect(edits.map(({ diff }) => unifiedDiff(diff).split("\n").at(-1)).sort()).toEqual([
      "+Pay up to 200.",
      "+Pay up to 300.",
    ]);
  });

  test("a shared edit stands once beside one that reached a single case", () => {
    const long = `${SYSTEM}\n${many(8, (at) => `Rule ${at}.`).join("\n")}`;
    const edit = (text, at) => `Hello.\n${text}${at === 0 ? "\nonly here" : ""}`;
    expect(titles(reviewOf(...editing(edit, [long, long, long])).edits)).toEqual([
      "system prompt: 1 line added [3]",
      "system prompt: 1 line added [1]",
    ]);
  });

  test("a tool definition, a parameter and an input are edits, and a prompt that quotes the input is none", () => {
    const side = (description, temperature, input) => ({
      input,
      call: { tools: [{ name: "refund", description }], parameters: { temperature } },
    });
    const { edits } = reviewOf(
      ...many(2, (at) => changed(`c${at}`, side("Pays.", 0, "hi"), side("Pays back.", 1, at ? "hi" : "ho"))),
    );
    expect(titles(edits)).toEqual([
      "parameters.temperature 0 → 1 [2]",
      "tool definition refund: 1 line changed [2]",
      "input: 1 line changed [1]",
    ]);
  });

  test("a second agent's prompt that quotes a reply is no edit, while a line that was added to it is", () => {
    const side = (reply, more = "") => {
      const [first, second] = [
        [
          { role: "system", content: "Draft." },
          { role: "assistant", content: reply },
        ],
        [
          { role: "system", content: `Check this:\n${reply}\n${"\n".repeat(6)}Be strict.${more}` },
          { role: "assistant", content: "fine" },
        ],
      ].map((messages) => traceOfMessages(messages));
      return { ...second, llm_calls: [...first.llm_calls, ...second.llm_calls] };
    };
    expect(reviewOf(changed("a", side("We paid."), side("It is paid."))).edits).toEqual([]);
    const { edits } = reviewOf(changed("a", side("We paid."), side("It is paid.", "\nBe brief.")));
    expect(titles(edits)).toEqual(["system prompt: 1 line added [1]"]);
  });

  test("another model that only rewords 40 cases is one line, with samples and totals", () => {
    const after = (at) => ({
      output: `Done, ${"really ".repeat(at)}done.`,
      call: { model: "gpt-5", cost_usd: 0.002, latency_ms: 100 },
    });
    const review = reviewOf(...many(40, (at) => changed(`c${at}`, {}, after(at))));
    expect(review.headline).toBe("Same actions in all 40 cases · 1 model change · 40 reworded");
    expect(titles(review.edits)).toEqual(['model "gpt-4o" → "gpt-5" [40]']);
    expect(review.wording.samples.map(({ name }) => name)).toEqual(["billing/c39", "billing/c38", "billing/c37"]);
    expect(review.totals).toMatchObject([
      { metric: "cost_usd", before: 0.12, after: 0.24 },
      { metric: "tokens" },
      { metric: "steps" },
      { metric: "latency_ms", before: 24_000, after: 12_000 },
    ]);
  });
});

describe("failures and problems", () => {
  test("a crash before the first call is a crash, with no edit, action or saving", () => {
    const trace = (at) => ({
      ...aTrace(),
      llm_calls: [],
      tool_calls: [],
      output: null,
      error: `Error: no order ${at}`,
    });
    const review = reviewOf(
      ...many(2, (at) => aCase(`c${at}`, { trials: [aTrial({ trace: trace(at), grades: [] })] })),
    );
    expect(review).toMatchObject({
      headline: "2 cases crashed",
      edits: [],
      actions: [],
      totals: [],
      wording: { cases: [] },
    });
    expect(titles(review.problems)).toEqual(["The agent crashed: Error: no order 0 [2]"]);
  });

  test("a write that changed before a crash is still shown", () => {
    const trace = {
      ...aTrace({ tools: [LOOKUP, REFUND.with(1, { order_id: "1234", amount: 1 })] }),
      error: "Error: no",
    };
    expect(titles(reviewOf(changed("a", {}, trace)).actions)).toEqual(["refund: amount 79.99 → 1 [1]"]);
  });

  test("a judge that is down is an outage of the judge, and not other wording", () => {
    const grades = [aGrade("judge('polite')", "error", { reason: "the judge answered 503" })];
    const { cases, failures } = reviewOf(
      aCase("a", { trials: [aTrial({ trace: aTrace({ output: "Done." }), grades })] }),
    );
    expect(cases).toMatchObject([{ effect: "problem", summary: expect.stringContaining("the judge answered 503") }]);
    expect(failures).toEqual([]);
  });

  test("an assertion that fails in several cases is one group, and its total falls", () => {
    const review = reviewOf(aCase("ok"), ...many(2, (at) => aCase(`c${at}`, { trials: [failing(`no ${at}`)] })));
    expect(review.failures).toMatchObject([{ known: false, cases: [{ message: "no 0" }, { message: "no 1" }] }]);
    expect(review.assertions).toMatchObject([
      { before: { passed: 3, trials: 3 }, after: { passed: 1, trials: 3 }, within_noise: false },
    ]);
  });
});

test("a passing check is given a review without the analysis, and it is the one that the analysis would give", async () => {
  const verdict = verdictOf([aCase("a"), aCase("b", { trials: [], skipped: "no recording" })]);
  const refusing = new Proxy({}, { get: () => expect.unreachable() });
  expect(checkView(verdict, {}, refusing).review).toEqual(reviewVerdict(verdict));
  expect((await loadCheckView(verdict, {})).review.counts).toMatchObject({ act_the_same: 1, not_compared: 1 });
});

test("a review is plain JSON", () => {
  const review = reviewVerdict(eventfulVerdict());
  expect(JSON.parse(JSON.stringify(review))).toStrictEqual(review);
});

test("every changed case is in some group, each counts once, and the order of the cases changes nothing", () => {
  const value = fc.constantFrom("economy", "business", "two words", 1, 200);
  const tool = fc.tuple(fc.constantFrom("book", "search", "pay"), fc.record({ a: value, b: value }), value.map(String));
  const side = fc.record({
    system: fc.constantFrom(SYSTEM, `${SYSTEM}\nGreet Ada.`, `${SYSTEM}\nGreet Bob.`),
    input: fc.constantFrom("I am Ada", "I am Bob"),
    tools: fc.array(tool, { maxLength: 3 }),
    output: fc.constantFrom("Done.", "All done."),
    call: fc.record({ model: fc.constantFrom("gpt-4o", "gpt-5"), cost_usd: fc.constantFrom(0.1, 0.7) }),
    error: fc.constantFrom(null, null, null, "Error: no"),
  });
  const pair = fc.tuple(side, side, fc.subarray(["system", "input", "tools", "output", "call", "error"]), fc.nat());
  const holds = (pairs) => {
    const cases = pairs.map(([one, other, parts], at) => {
      const before = { ...one, error: null };
      return changed(`c${at}`, before, { ...before, ...Object.fromEntries(parts.map((part) => [part, other[part]])) });
    });
    const review = reviewOf(...cases);
    const grouped = [...review.problems, ...review.actions, ...review.edits, review.wording].flatMap(({ cases }) =>
      cases.map((one) => one.name ?? one),
    );
    const differing = cases.filter(({ baseline, trials }) => differsFrom(baseline, trials[0].trace, []));
    expect(new Set(grouped)).toEqual(new Set(differing.map(({ case_name }) => `billing/${case_name}`)));
    expect(new Set(review.cases.map(({ name }) => name))).toEqual(new Set(grouped));
    const { act_differently, act_the_same, not_compared } = review.counts;
    expect(act_differently + act_the_same + not_compared).toBe(cases.length);
    const shuffled = cases.map((one, at) => [pairs[at][3], one]).sort(([a], [b]) => a - b);
    expect(reviewOf(...shuffled.map(([, one]) => one))).toEqual(review);
  };
  fc.assert(fc.property(fc.array(pair, { maxLength: 6 }), holds), { seed: 16, numRuns: 60 });
});

test("under --base, a miss shows the edit that is not recorded yet, beside what the branch did record", () => {
  const own = aBaseline({ trace: aTrace(refunding(5)) });
  const [first] = aTrace({ system: `${SYSTEM}\nBe quick.` }).llm_calls;
  const call = { ...first, tool_calls: [], error: "ReplayMiss: not in the recording" };
  const trace = { ...aTrace(), llm_calls: [call], tool_calls: [], output: null, error: call.error };
  const replay = {
    replayed_calls: 0,
    live_calls: 0,
    saved_usd: 0,
    miss: { summary: "call 1", recorded: "a", requested: "b" },
  };
  const one = aCase("a", { replayed_baseline: own, trials: [aTrial({ trace, replay, grades: [] })] });
  const review = reviewVerdict(
    verdictOf([one], { settings: { replay: "replay", base: { ref: "main", commit: "abc" } } }),
  );
  expect(titles([...review.actions, ...review.edits])).toEqual([
    "refund: amount 79.99 → 5 [1]",
    "system prompt: 1 line added [1]",
  ]);
  expect(review.problems).toMatchObject([{ kind: "miss", edits: [review.edits[0].id] }]);
});

test("a write that changed in another trial than the one that is shown still makes its case act differently", () => {
  const trials = [failing("rude", { output: "No." }), aTrial({ index: 1, trace: aTrace(refunding(7999)) })];
  const baseline = aBaseline({ trace: aTrace({ tools: [LOOKUP, REFUND] }) });
  const { actions, counts } = reviewOf(aCase("a", { baseline, trials }));
  expect(titles(actions)).toEqual(["refund: amount 79.99 → 7999 [1]"]);
  expect(counts.act_differently).toBe(1);
});

test("a record of several trials is reviewed as the baseline that it stored", () => {
  const sides = [{ ...refunding(10), output: "Done." }, refunding(10), refunding(900)];
  const trials = sides.map((side, index) => aTrial({ index, trace: aTrace({ http_calls: [], ...side }) }));
  const one = aCase("a", {
    baseline: noisy(refunding(10), refunding(10)),
    allowances: READS,
    trials,
    written: "updated",
  });
  expect(titles(reviewVerdict(verdictOf([one], { mode: "record" })).actions)).toEqual([
    "refund: amount is now 10 to 900 in some trials [1]",
  ]);
});

test("a group's title keeps the values where its cases differ only in how often they made the change", () => {
  const booking = (name, count) =>
    changed(name, { tools: many(count, () => book("economy")) }, { tools: many(count, () => book("business")) });
  const [group] = reviewOf(booking("a", 1), booking("b", 2)).actions;
  expect(group).toMatchObject({ title: 'book: cabin "economy" → "business"', uniform: false });
  expect(group.cases[1].text).toBe('cabin "economy" → "business" (2 times)');
});

test("what a user says to a changed reply is no edit, while a template that changed in every case is", () => {
  const talk = (reply, answer) =>
    traceOfMessages(
      [SYSTEM, "Hi", reply, answer, "Bye"].map((content, at) => ({
        role: at ? ["assistant", "user"][at % 2] : "system",
        content,
      })),
    );
  const editsFor = (...answers) =>
    reviewOf(...answers.map((answer, at) => changed(`c${at}`, talk("Sure?", "I say yes"), talk("Really?", answer))))
      .edits;
  expect(editsFor("I say yes please", "I say no")).toEqual([]);
  expect(titles(editsFor("User: I say yes", "User: I say yes"))).toEqual(["message 4 (user): 1 line changed [2]"]);
});
