import { computeVerdict } from "../../src/compare/verdict.js";
import { checkView } from "../../src/report/check-view.js";
import * as differ from "../../src/report/differ.js";
import { aBaseline, aCase, aGrade, aRun, aTrace, aTrial, LOOKUP, REFUND, SYSTEM } from "./runs.js";

export const verdictOf = (cases, fields) => computeVerdict(aRun(cases, fields));

export const viewOf = (verdict, options = {}) => checkView(verdict, options, differ);

export const failing = (reason, trace = {}, fields = {}) =>
  aTrial({ trace: aTrace(trace), grades: [aGrade(undefined, "fail", { reason })], ...fields });

export const WRONG_AMOUNT = { tools: [LOOKUP, ["refund", { ...REFUND[1], amount: 7999 }, { ok: true }]] };

function noise(passed, trials) {
  const assertions = { [aGrade().id]: { passed, trials } };
  return { passed, trials, assertions, paths: [], outputs: [], varied: ["output"], spread: {} };
}

function codingTrace(changes) {
  const setup = { agent: "claude-code", agent_version: "2.0.1", model: "haiku", skills_installed: [], skills_used: [] };
  return aTrace({ coding: { ...setup, changes } });
}

const patched = (line) => ({
  path: "calculator.py",
  status: "modified",
  patch: `@@ -7,2 +7,3 @@\n def plus(a, b):\n-    return a+b\n+    return a + b\n+${line}\n`,
});

/** Every outcome, and everything that a run can have to say. */
export function eventfulVerdict(fields = {}) {
  const miss = {
    summary: "call 1 differs from the recording",
    recorded: SYSTEM,
    requested: SYSTEM.replace("polite", "curt"),
  };
  const missed = aTrace({ error: "ReplayMiss: stopped", output: null, llm_calls: [], tool_calls: [] });
  const repeats = [
    aTrial(),
    failing("it said sorry", { output: "Sorry, no." }, { index: 1 }),
    failing("it said later", { output: "Try later." }, { index: 2 }),
    aTrial({ index: 3 }),
    failing("it said never", { output: "Never." }, { index: 4 }),
  ];
  const accepted = aTrace({ output: "Done: $79.99 is on its way." });
  const failedBefore = aBaseline({ verdicts: [{ id: aGrade().id, name: aGrade().name, passed: false }] });
  const cases = [
    aCase("steady"),
    aCase("amount", { trials: [failing("the amount is wrong", WRONG_AMOUNT, { logs: "refunding 7999 cents\n" })] }),
    aCase("crash", { trials: [aTrial({ trace: aTrace({ error: "TypeError: no order", output: null }), grades: [] })] }),
    aCase("missed", {
      trials: [aTrial({ trace: missed, grades: [], replay: { replayed_calls: 0, live_calls: 0, saved_usd: 0, miss } })],
    }),
    aCase("known", {
      baseline: failedBefore,
      rules: { repeats: 1, allow_known_failures: true },
      trials: [failing("as ever")],
    }),
    aCase("outage", { trials: [aTrial({ fault: { message: "the provider answered 503" } })] }),
    aCase("unreadable", { baseline: undefined, trials: [], problem: "its baseline has merge conflict markers" }),
    aCase("wobbly", { baseline: aBaseline({ noise: noise(3, 5) }), rules: { repeats: 5 }, trials: repeats }),
    aCase("prompt", {
      allowances: ["reads lookup_order"],
      trials: [aTrial({ trace: aTrace({ system: SYSTEM.replace("brief", "thorough"), tools: [REFUND] }) })],
    }),
    aCase("reworded", {
      trials: [aTrial({ trace: accepted })],
      replayed_baseline: aBaseline({ trace: accepted }),
      accepted: { reason: "legal asked for this wording", baseline: aBaseline({ trace: accepted }) },
    }),
    aCase("minus", {
      suite_name: "coding",
      baseline: aBaseline({ trace: codingTrace([patched("def minus(a, b): ...")]) }),
      trials: [
        aTrial({
          trace: codingTrace([
            patched("def subtract(a, b): ..."),
            { path: "logo.png", status: "added", binary: true, patch: "" },
          ]),
        }),
      ],
    }),
    aCase("fresh", { baseline: undefined }),
    aCase("mended", { baseline: failedBefore }),
    aCase("service", { trials: [], skipped: "an http agent has no recording" }),
  ];
  const verdict = verdictOf(cases, {
    settings: { base: { ref: "origin/main", commit: "abcdef1234567890" }, recorded_counts: [{ passed: 3, trials: 5 }] },
    problems: ["suites/broken.ts did not load"],
    stopped: { cause: "limit", message: "the budget of $1.00 is spent" },
    obsolete: [{ suite_name: "billing", case_name: "old" }],
    removed: [{ suite_name: "billing", case_name: "dropped" }],
    ...fields,
  });
  const suite_test = { p_value: 0.4, regressed: false, passed: 11, expected: 11.6, cases: 14 };
  return { ...verdict, suite_test, notes: [...verdict.notes, "gpt-4o is now served by a newer version"] };
}

/** What every format must say of `eventfulVerdict`. */
export const EVENTS = [
  "79.99 → 7999",
  "the amount is wrong",
  "refunding 7999 cents",
  "TypeError: no order",
  "call 1 differs from the recording",
  "Be curt and brief.",
  "the provider answered 503",
  "its baseline has merge conflict markers",
  "2/5 passed (95% interval 12–77%), pass^3 0.00; recorded 3/5",
  ...["it said sorry", "Sorry, no.", "it said later", "Try later.", "it said never", "Never."],
  "legal asked for this wording",
  "def subtract(a, b)",
  "an http agent has no recording",
  "The suite as a whole is within its recorded noise",
  "suites/broken.ts did not load",
  "the budget of $1.00 is spent",
  "billing/old",
  "billing/dropped: the case was removed",
  "gpt-4o is now served by a newer version",
];

export const HOSTILE = [
  "</script><script>document.title = 'ran'</script><!-- <x> ]]>",
  "``` ~~~ ` | a\\|b </details></code>",
  "@name #12 :tada: ![x](https://example.com/x.png) <img src=x.png> www.example.com [a]: b",
  "::error::injected ##[error]injected %0A",
  "\u001b[31m\u0000\u0007\r\u0085\u202e\uffff",
].join("\n");

/** The same text in each place that a user, an agent or a model can write to. */
export function verdictSaying(text) {
  const trace = aTrace({
    system: text,
    input: text,
    output: text,
    tools: [[text, { [text]: text }, text]],
    call: { model: text },
  });
  const said = aTrial({ trace, logs: text, grades: [aGrade(text, "fail", { reason: text })] });
  const miss = { summary: text, recorded: "before", requested: text };
  const name = { suite_name: text, case_name: text };
  const cases = [
    aCase(text, { ...name, file: text, trials: [said, { ...said, index: 1 }] }),
    aCase("crash", { trials: [aTrial({ trace: aTrace({ error: text }) })] }),
    aCase("miss", {
      file: text,
      trials: [aTrial({ replay: { replayed_calls: 0, live_calls: 0, saved_usd: 0, miss } })],
    }),
    aCase("fault", { trials: [aTrial({ fault: { message: text } })] }),
    aCase("accepted", { accepted: { reason: text, baseline: aBaseline() } }),
    aCase(`skipped ${text}`, { trials: [], skipped: text }),
    aCase(text),
  ];
  const verdict = verdictOf(cases, {
    files: [text],
    settings: { model: text, base: { ref: text, commit: "abcdef1" } },
    problems: [text],
    stopped: { cause: "fault", message: text },
    obsolete: [name],
    removed: [{ ...name, assertion: text }],
  });
  return { ...verdict, notes: [text] };
}
