import { stripVTControlCharacters } from "node:util";
import { describe, expect, test } from "vitest";
import { computeVerdict } from "../../src/compare/verdict.js";
import { checkRenderers } from "../../src/report/formats.js";
import { renderCase } from "../../src/report/terminal/index.js";
import { widthOf, wrap } from "../../src/report/terminal/layout.js";
import { terminalStyle } from "../../src/report/terminal/style.js";
import * as runs from "../support/runs.js";

const { aBaseline, aCase, aGrade, aNoisyBaseline, aRun, aTrace, aTrial, everyKindOfCase, trialsOf, SYSTEM } = runs;
const PLAIN = { color: false, width: 120 };

function verdictOf(cases, { settings, ...fields } = {}) {
  const recorded_counts = cases.flatMap(({ baseline }) => baseline?.noise ?? []);
  return computeVerdict(aRun(cases, { ...fields, settings: { recorded_counts, ...settings } }));
}
const render = (cases, fields, options) =>
  checkRenderers(verdictOf(cases, fields), { ...PLAIN, ...options }).terminal();
const kinds = (...names) => everyKindOfCase().filter(({ case_name }) => names.includes(case_name));
const doing = (name, trace, fields) => aCase(name, { trials: [aTrial({ trace: aTrace(trace) })], ...fields });
const many = (count, make) => Array.from({ length: count }, (_, at) => make(`case_${at}`, at));

test("a clean run is its table and its counts", async () => {
  expect(await render([aCase("refund"), aCase("status")])).toBe(
    [
      "billing (2/2 passed, 0 regressed)",
      "  Case    Result  Cost Δ  Latency Δ  Notes",
      "  refund  ✓ pass      $0       0 ms",
      "  status  ✓ pass      $0       0 ms",
      "",
      "✓ All 2 cases passed",
      "  2 passed · 1.2 s · $0.0060\n",
    ].join("\n"),
  );
});

test("a regression leads with its first divergence, and the report ends with what to type", async () => {
  const text = await render(kinds("wrong_amount"), {}, { root: "my baselines" });
  expect(text).toMatch(
    /── ✗ regression {2}billing\/wrong_amount ─+\n {2}First divergence: step 4: `refund.amount` 79.99 → 7999\n/,
  );
  expect(text).toMatch(/✗ same_tool_calls\(\) .*fail\n +the arguments of refund differ/);
  expect(text).toMatch(/arguments.amount: 79.99 → 7999\n +\+ step 6 {2}send_email {2}\(added\)/);
  expect(text).toMatch(/Logs\n +refunding 7999/);
  expect(text).toContain("agentprdiff check suites/billing.ts --case billing/wrong_amount --root 'my baselines'");
  expect(text).toMatch(/agentprdiff accept --root 'my baselines'\n$/);
});

test("a note too long for a narrow column goes under its row", async () => {
  const text = await render(kinds("first_run", "reworded"), {}, { width: 70 });
  expect(text).toMatch(
    /Notes\n +reworded .* 0 ms\n {4}call 1: system prompt, line 3\n +first_run .* no baseline yet\n/,
  );
});

test("changed words are marked with colour, or else with carets", async () => {
  expect(await render(kinds("reworded"))).toMatch(/\n( +)3 \+ Be curt and brief.\n\1 {7}\^{4}\n/);
  expect(await render(kinds("reworded"), {}, { color: true })).toContain("\u001b[7mcurt\u001b[27m");
});

test("check cuts a diff of many hunks short and says so, and review shows it all", async () => {
  const output = (word) => many(300, (name, at) => (at % 10 ? name : `${name} ${word}`)).join("\n");
  const cases = [
    doing("c", { output: output("new") }, { baseline: aBaseline({ trace: aTrace({ output: output("old") }) }) }),
  ];
  expect(await render(cases)).toMatch(/… \d+ more rows of diff/);
  expect(await render(cases, { mode: "review" }, { panels: true })).toContain("291 + case_290 new");
});

test("a word deep in a long paragraph is shown", async () => {
  const paragraph = (word) => `${"Some words of policy. ".repeat(40)}${word} ${"And more of them. ".repeat(40)}`;
  const baseline = aBaseline({ trace: aTrace({ system: paragraph("Always") }) });
  const text = await render([doing("c", { system: paragraph("Never") }, { baseline })]);
  expect(text).toMatch(/- ….* Always .*…\n.*\^{6}\n.*\+ ….* Never .*…\n/);
});

test.each([50, 80, 120])("at %i columns no line but a command is wider, in any mode", async (width) => {
  const wide = doing("語".repeat(100), {
    output: "退款😀".repeat(200),
    tools: [["t".repeat(200), { a: "x".repeat(900) }, 1]],
  });
  for (const mode of ["check", "review", "record"]) {
    for (const color of [false, true]) {
      const text = await render([...everyKindOfCase(), wide], { mode }, { width, color, panels: mode === "review" });
      const lines = stripVTControlCharacters(text).split("\n");
      expect(lines.filter((line) => widthOf(line) > width && !line.includes("agentprdiff"))).toEqual([]);
      expect(text.includes("\u001b")).toBe(color);
      expect(text).not.toMatch(/NaN|\[object|: undefined/);
    }
  }
});

test.each([false, true])("hostile text stays text (colour: %s)", async (color) => {
  const evil = `\u001b[2J\u001b]0;x\u0007\u009b\r\n::error::no ##[error] \u202e ${"word ::error::x ".repeat(20)}`;
  const trace = aTrace({ system: evil, output: evil, tools: [[evil, { [evil]: evil }, evil]], call: { model: evil } });
  const miss = { summary: evil, recorded: "a", requested: evil };
  const cases = [
    { trace, grades: [aGrade(evil, "fail", { reason: evil })], logs: evil, notes: [evil] },
    { trace: { ...trace, error: evil } },
    { fault: { message: evil } },
    { replay: { replayed_calls: 0, live_calls: 0, saved_usd: 0, miss } },
  ].map((trial) => aCase(evil, { suite_name: evil, file: evil, trials: [aTrial(trial)] }));
  const named = [{ suite_name: evil, case_name: evil, assertion: evil }];
  const fields = {
    files: [evil],
    problems: [evil],
    obsolete: named,
    removed: named,
    stopped: { cause: "limit", message: evil },
  };
  for (const width of [57, 80]) {
    const text = await render(cases, fields, { color, width, panels: width === 80, root: evil });
    const unpainted = text.replaceAll(new RegExp(`${"\u001b"}\\[\\d\\d?m`, "g"), "");
    expect(unpainted).not.toMatch(/(?!\n)[\p{Cc}\u202e]|^\s*::|##\[/mu);
    expect(unpainted).toContain("\\e[2J");
  }
});

describe("with repeats", () => {
  test("a flaky case never looks like a clean pass", async () => {
    const text = await render(kinds("shaky"));
    expect(text).toMatch(/shaky +\? flaky .* passed 3\/5, now 2\/3/);
    expect(text).toContain("Trials: 2/3 passed (95% interval 21–94%), pass^3 0.00");
    expect(text).toContain("~ No regressions, with 1 flaky");
    expect(text).not.toContain("✓");
  });

  test("each failing trial has its own reason beside its own output", async () => {
    const trials = ["one", "two", "three"].map((word, index) =>
      aTrial({
        index,
        trace: aTrace({ output: `said ${word}` }),
        grades: [aGrade("g", "fail", { reason: `why ${word}` })],
      }),
    );
    const text = await render([aCase("c", { trials })]);
    for (const word of ["one", "two", "three"]) expect(text).toMatch(new RegExp(`why ${word}\n +output: said ${word}`));
  });

  test("the way to take a change is to record again, since accept holds one trial", async () => {
    const text = await render(kinds("broken"));
    expect(text).toContain("passed 5/5, now 0/10");
    expect(text).toContain("agentprdiff record suites/billing.ts --case billing/broken");
    expect(text).not.toContain("agentprdiff accept");
  });

  test("a loss spread over the suite is named", async () => {
    const cases = many(30, (name, at) =>
      aCase(name, { baseline: aNoisyBaseline(5, 5), trials: trialsOf(at % 2 ? "fpp" : "p") }),
    );
    expect(await render(cases)).toMatch(/The suite as a whole regressed: 15 first trials passed in 30 cases/);
  });
});

test("replay misses show the changed word once, and the command that records them again", async () => {
  const [missed] = kinds("new_prompt");
  const text = await render([missed, { ...missed, case_name: "it's" }]);
  expect(text.match(/\+ Be polite and warm\./g)).toHaveLength(1);
  expect(text).toContain(
    `record suites/billing.ts --case billing/new_prompt --case 'billing/it'\\''s' --replay-or-live`,
  );
  expect(text).not.toContain("agentprdiff accept");
});

test("under --base, reasons and removals are shown, and a change asks for a reason", async () => {
  const accepted = { reason: "Legal asked for it", baseline: aBaseline({ trace: aTrace({ output: "New refund" }) }) };
  const removed = [
    { suite_name: "billing", case_name: "gone" },
    { suite_name: "billing", case_name: "a", assertion: "g()" },
  ];
  const fields = { removed, settings: { base: { ref: "main", commit: "abcdef0123" } } };
  const own = { accepted, replayed_baseline: accepted.baseline };
  const text = await render([doing("a", { output: "New refund" }, own)], fields);
  expect(text).toContain("Accepted on this branch: Legal asked for it");
  expect(text).toContain("billing/gone: the case was removed\n  billing/a: g() was removed or changed");
  expect(text).toContain(
    "agentprdiff accept suites/billing.ts --case billing/a --reason 'why this is right' --base main",
  );
  expect(text).toContain("agentprdiff prune suites/billing.ts --reason 'why this is right' --base main");
  expect(text).not.toContain("agentprdiff accept --reason");
  const drifted = await render([doing("a", { output: "Newer refund" }, own)], fields);
  expect(drifted).toContain("reason doesn't cover this");
  expect(drifted).toContain("agentprdiff accept --reason");
});

test("problems, a stop and obsolete baselines each come with their next step", async () => {
  const text = await render([aCase()], {
    problems: ["suites/a.ts did not load"],
    stopped: { cause: "limit", message: "the budget of $1.00 is spent" },
    obsolete: [{ suite_name: "billing", case_name: "old" }],
  });
  expect(text).toContain(
    "error: suites/a.ts did not load\n\nstopped: the budget of $1.00 is spent\n\n✗ The run did not finish",
  );
  expect(text).toMatch(/1 obsolete baseline.*\n {2}billing\/old/);
  expect(text).toMatch(/check suites\/billing.ts --resume\n.*agentprdiff prune suites\/billing.ts\n$/);
});

test("record says what it wrote, and lists the failing assertions", async () => {
  const written = { reworded: "updated", first_run: "created", known_bug: "unchanged", crash: "kept" };
  const cases = kinds(...Object.keys(written)).map((one) => ({ ...one, written: written[one.case_name] }));
  const text = await render(cases, { mode: "record" });
  expect(text).toMatch(/reworded .* updated: call 1: system prompt, line 3/);
  expect(text).toContain("contains('refund') did not hold");
  expect(text).toContain("The old baseline was kept.");
  expect(text).toContain("✗ 1 baseline created, 1 updated, 1 unchanged, 1 kept; 1 case threw");
  expect(text).toContain("git add .agentprdiff");
});

test("review gives a passing case its input, assertions, tools and deltas", async () => {
  const text = await render([aCase()], { mode: "review" }, { panels: true });
  for (const part of [
    "Refund order 1234",
    "contains('refund')  pass → pass",
    "lookup_order → refund",
    "cost $0.0030 (±0)",
  ]) {
    expect(text).toContain(part);
  }
  const [verdict] = verdictOf([aCase()]).cases;
  expect(text).toContain(await renderCase(verdict, PLAIN));
});

describe("a large run", () => {
  test("folds its plain passes into one row, and keeps the case that needs a look", async () => {
    const text = await render([...many(999, (name) => aCase(name)), ...kinds("wordy")]);
    expect(text).toMatch(/\(1000\/1000 passed, 0 regressed\)\n.*\n +wordy .*1 warning\n +\(999 cases\) +✓ pass/);
  });

  test("shows one prompt edit once, with a row for each case in the same columns", async () => {
    const text = await render(many(60, (name) => doing(name, { system: SYSTEM.replace("polite", "curt") })));
    expect(text.match(/Be curt/g)).toHaveLength(1);
    expect(text).toContain("The same in 59 more cases");
    const columns = text.match(/^ +case_\d+ +~ changed/gm).map((row) => row.length);
    expect(columns).toEqual(Array(60).fill(columns[0]));
  });

  test("says how many diffs it left out, but never leaves out a regression", async () => {
    const text = await render([...many(25, (name) => doing(name, { output: name })), ...kinds("wrong_amount")]);
    expect(text).toContain("For the diffs of 5 more cases:\n  agentprdiff report --format html");
    expect(text).toContain("79.99 → 7999");
  });
});

test.each([
  [{ isTTY: true, columns: 91 }, {}, { color: true, width: 91 }],
  [{ isTTY: true, columns: 91 }, { NO_COLOR: "1" }, { color: false, width: 91 }],
  [{ isTTY: true, columns: 0 }, { NO_COLOR: "" }, { color: true, width: 120 }],
  [{ isTTY: true, columns: 10 }, { FORCE_COLOR: "0" }, { color: false, width: 50 }],
  [{ isTTY: true, columns: 80 }, { TERM: "dumb" }, { color: false, width: 80 }],
  [{}, {}, { color: false, width: 120 }],
  [{}, { FORCE_COLOR: "1", COLUMNS: "70" }, { color: true, width: 70 }],
])("the stream %j under %j is styled %j", (stream, env, style) => {
  expect(terminalStyle(stream, env)).toEqual(style);
});

describe("what a report says of a run, and what it suggests", () => {
  const failing = () => aTrial({ grades: [aGrade("contains('refund')", "fail")] });
  const crashed = () => aTrial({ trace: aTrace({ error: "Error: no key" }) });

  test("a case that fails as recorded, or only under --strict, is not said to have regressed", async () => {
    const known = everyKindOfCase().filter((one) =>
      verdictOf([one]).cases.some((v) => v.outcome === "fail" && v.regressed),
    );
    expect(await render(known.slice(0, 1))).toContain("✗ 1 of 1 case failed, as when recorded");
    expect(await render(kinds("first_run"), { settings: { strict: ["new"] } })).toContain(
      "1 of 1 case failed --strict",
    );
  });

  test("a first record that throws keeps no baseline, and is to be run again", async () => {
    const threw = aCase("refund", { baseline: undefined, written: "kept", trials: [crashed()] });
    const text = await render([threw], { mode: "record" });
    expect(text).toContain("✗ No baseline was written; 1 case threw");
    expect(text).toMatch(/After a fix: agentprdiff record suites\/billing.ts --case billing\/refund\n$/);
  });

  test("a record that saved a failure sends you to fix it", async () => {
    const saved = aCase("refund", { baseline: undefined, written: "created", trials: [failing()] });
    expect(await render([saved], { mode: "record" })).toMatch(/Once the failures are fixed: agentprdiff check/);
  });

  test("a crash is to be fixed, not accepted or put down to chance", async () => {
    const text = await render([aCase("refund", { trials: [crashed()] })]);
    expect(text).toContain("After a fix");
    expect(text).not.toMatch(/accept|record -n/);
  });

  test("trials that accept would refuse are to be recorded", async () => {
    const trials = [0, 1].map((index) => aTrial({ index, grades: [{ ...aGrade("same()", "pass"), relative: true }] }));
    const one = aCase("refund", { baseline: undefined, trials });
    const text = await render([{ ...one, rules: { ...one.rules, repeats: 2 } }]);
    expect(text).toMatch(/agentprdiff record suites\/billing.ts --case billing\/refund\n$/);
    expect(text).not.toContain("accept");
  });

  test("a replay that skipped every case suggests a live run", async () => {
    const skipped = aCase("refund", { trials: [], skipped: "it can't be replayed" });
    const text = await render([skipped], { settings: { replay: "replay" } });
    expect(text).toMatch(/against the model: agentprdiff check suites\/billing.ts\n$/);
  });

  test("no command that loads suites is suggested for a suite that is in no file", async () => {
    const text = await render(kinds("wrong_amount").map((one) => ({ ...one, file: undefined })));
    expect(text.match(/agentprdiff \w+/g)).toEqual(["agentprdiff accept"]);
  });
});

test("a word that fits on a row is never split", () => {
  expect(wrap("created; tool_sequence(['lookup_order', 'refund'])", 35)).toEqual([
    "created;",
    "tool_sequence(['lookup_order',",
    "'refund'])",
  ]);
});
