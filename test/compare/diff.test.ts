import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { comparable } from "../../src/compare/behaviour.js";
import { diffCase, diffTraces } from "../../src/compare/diff.js";
import { timeline } from "../../src/core/timeline.js";
import { buildTrace, toolCall } from "../../src/core/trace.js";
import { jsonEqual } from "../../src/platform/json.js";
import { parseBaseline } from "../../src/store/baseline-format.js";
import { aBaseline, aCase, aTrace, aTrial, LOOKUP, REFUND, SYSTEM, traceOfMessages } from "../support/runs.js";
import { describeShared } from "../support/shared.js";

const diff = (before, after) => diffTraces(comparable(before, []), comparable(after, []));
const against = (changes, base = {}) => diff(aTrace(base), aTrace({ ...base, ...changes }));
const toolRows = ({ steps }) => steps.filter(({ kind }) => kind === "tool").map((row) => `${row.status} ${row.name}`);
/** Every detail that a diff shows. */
const details = (found) => [
  ...(found.input ? ["input"] : []),
  ...found.steps.flatMap((row) => [...row.values, ...row.texts].map((one) => `${row.label} ${one.path ?? one.label}`)),
  ...found.texts.map(({ label }) => label),
  ...(found.output ? ["output"] : []),
  ...found.values.map(({ path }) => path),
];
const EMAIL = ["send_email", { to: "a@example.com" }, "sent"];
const TOOLS = [{ name: "refund", description: "Refund an order", parameters: {} }];

test("the same behaviour has no divergence, whatever its times and ids", () => {
  const found = against({ call: { latency_ms: 9, cost_usd: 1 }, run_id: "other" });
  expect(found.first_divergence).toBeUndefined();
  expect(found.steps.map((row) => `${row.label} ${row.status}`)).toEqual(
    ["call 1", "step 2", "call 2", "step 4", "call 3"].map((label) => `${label} same`),
  );
});

test.each([
  ["a prompt", { system: SYSTEM.replace("polite", "curt") }, "call 1: system prompt, line 3", "call 1 system prompt"],
  ["the input", { input: "Refund order 99" }, "input, line 1", "input"],
  ["the output", { output: "No." }, "output, line 1", "output"],
  ["the model", { call: { model: "gpt-4o-mini" } }, "call 1: model gpt-4o → gpt-4o-mini", "call 1 model"],
  [
    "a parameter",
    { call: { parameters: { temperature: 1 } } },
    "call 1: `temperature` added: 1",
    "call 1 parameters.temperature",
  ],
  ["a new tool", { call: { tools: TOOLS } }, "call 1: tool definition refund added", "call 1 tool definition refund"],
  [
    "an argument",
    { tools: [LOOKUP, ["refund", { order_id: "1234", amount: 7999 }, { ok: true }]] },
    "step 4: `refund.amount` 79.99 → 7999",
    "step 4 arguments.amount",
  ],
  [
    "a result",
    { tools: [LOOKUP.with(2, { status: "lost", total: 79.99 }), REFUND] },
    'step 2: `lookup_order` result `status` "delivered" → "lost"',
    "step 2 result.status",
  ],
  ["an added call", { tools: [LOOKUP, EMAIL, REFUND] }, "step 4: call to `send_email` added", "step 4 arguments"],
  ["a removed call", { tools: [REFUND] }, "step 2: call to `lookup_order` removed", "step 2 arguments"],
])("%s is the first divergence, and is shown once", (_, changes, divergence, detail) => {
  const found = against(changes);
  expect(found.first_divergence).toBe(divergence);
  expect(details(found)).toEqual([detail]);
});

describe("tool calls", () => {
  test("that change places are moved, and nothing else differs", () => {
    const found = against({ tools: [REFUND, LOOKUP] });
    expect(found.first_divergence).toBe("step 2: `refund` moved before `lookup_order`");
    expect(toolRows(found).filter((row) => row.startsWith("moved"))).toHaveLength(1);
    expect(details(found)).toEqual([]);
  });

  test("of one name that change places are told apart by their arguments", () => {
    const [first, second] = [1, 2].map((id) => ["get", { id }, `row ${id}`]);
    expect(against({ tools: [second, first] }, { tools: [first, second] }).first_divergence).toBe(
      'step 2: `get({"id":2})` moved before `get({"id":1})`',
    );
  });

  test("that replace another name both", () => {
    const found = against({ tools: [LOOKUP, EMAIL] });
    expect(found.first_divergence).toBe("step 4: `send_email` called in place of `refund`");
    expect(toolRows(found)).toEqual(["same lookup_order", "removed refund", "added send_email"]);
  });

  test("that repeat are paired in place", () => {
    const poll = (id) => ["poll", { id }, "waiting"];
    const found = against({ tools: [poll(2), poll(1), poll(1), poll(3)] }, { tools: [1, 1, 1, 1].map(poll) });
    expect(toolRows(found)).toEqual(["changed poll", "same poll", "same poll", "changed poll"]);
  });

  test("show where two long strings part", () => {
    const note = (word) => [["note", { text: `${"lorem ipsum ".repeat(20)}${word} and so on` }, ""]];
    const found = against({ tools: note("red") }, { tools: note("blue") });
    expect(found.first_divergence).toMatch(/….*blue and so on" → ….*red and so on"/);
    expect(found.steps[1].values[0].diff.hunks).toHaveLength(1);
  });
});

test("a cause is named ahead of the calls that it added or removed", () => {
  const system = SYSTEM.replace("first", "never");
  for (const tools of [[], [EMAIL, LOOKUP, REFUND]]) {
    expect(against({ system, tools }).first_divergence).toBe("call 1: system prompt, line 2");
    expect(against({ call: { model: "o3" }, tools }).first_divergence).toBe("call 1: model gpt-4o → o3");
  }
});

test("a coding agent's prompt is no news when a first step comes or goes", () => {
  const coding = { agent: "claude-code", model: "haiku", skills_installed: [], skills_used: [], changes: [] };
  const [short, long] = [[REFUND], [LOOKUP, REFUND]].map((tools) => {
    const trace = aTrace({ tools });
    const llm_calls = trace.llm_calls.map((call, at) => (at === 0 ? call : { ...call, input_messages: [] }));
    return { ...trace, llm_calls, coding };
  });
  expect(details(diffTraces(short, long))).toEqual(["step 2 arguments"]);
  expect(details(diffTraces(long, short))).toEqual(["step 2 arguments"]);
});

test("an agent that drops part of the history from a prompt is caught there", () => {
  const after = aTrace();
  after.llm_calls[2].input_messages.splice(3, 1);
  expect(diff(aTrace(), after).first_divergence).toBe("call 3: message 4 (tool) removed");
});

test("a result is not shown again in the prompt that carries it in other words", () => {
  const sentAs = (word, tools) => {
    const trace = aTrace({ tools: tools.map(([name, result]) => [name, {}, word(result)]) });
    for (const [at, [, result]] of tools.entries()) trace.tool_calls[at].result = result;
    return trace;
  };
  const [find, check] = [
    ["find", "found"],
    ["check", "eligible"],
  ];
  for (const word of [JSON.stringify, (result) => `Result: ${result}`]) {
    expect(details(diff(sentAs(word, [find, check]), sentAs(word, [find])))).toEqual(["step 4 arguments"]);
  }
  const changed = diff(sentAs(JSON.stringify, [check]), sentAs(JSON.stringify, [check.with(1, "too late")]));
  expect(details(changed)).toEqual(["step 2 result"]);
});

test("a prompt that is one growing text shows its change once", () => {
  const growing = (word) => {
    const trace = aTrace();
    trace.llm_calls.forEach((call, at) => {
      call.input_messages = [{ role: "user", content: `Be ${word}.\n\n\n\n${"Thought\n".repeat(at)}` }];
    });
    return trace;
  };
  expect(details(diff(growing("kind"), growing("rude")))).toEqual(["call 1 message 1 (user)"]);
});

test("a prompt leads even if later results repeat its change, and use up all the detail that there is room for", () => {
  const dated = (day) => {
    const tools = Array.from({ length: 320 }, (_, id) => ["get", { id }, `Today is ${day}\nrow ${id}`]);
    return aTrace({ system: `Today is ${day}`, tools });
  };
  expect(diff(dated("Monday"), dated("Friday"))).toMatchObject({
    first_divergence: "call 1: system prompt, line 1",
    bounded: true,
  });
});

test("a crash is the divergence, rather than the steps that it cut off", () => {
  const whole = aTrace();
  const cut = { llm_calls: whole.llm_calls.slice(0, 1), tool_calls: whole.tool_calls.slice(0, 1) };
  const crashed = { ...whole, ...cut, output: null, error: "TypeError: boom\n  at agent" };
  expect(diff(whole, crashed).first_divergence).toBe("fails with TypeError: boom");
});

test("in a conversation, turns and calls are ordered by time", () => {
  const talk = ({ answer = "Which order?", second = "1234", id = 1 }) =>
    buildTrace({
      ...{ suite_name: "s", case_name: "c", input: "Hi", output: "Done" },
      tool_calls: [toolCall({ name: "refund", arguments: { id } })],
      turns: [
        { input: "Hi", output: answer, llm_calls: 0, tool_calls: 0 },
        { input: second, output: "Done", llm_calls: 0, tool_calls: 1 },
      ],
    });
  const first = (changes) => diff(talk({}), talk(changes)).first_divergence;
  expect(first({ answer: "What?", second: "99", id: 2 })).toBe("turn 1 output, line 1");
  expect(first({ second: "99", id: 2 })).toBe("turn 2 input, line 1");
  expect(first({ id: 2 })).toBe("step 1: `refund.id` 1 → 2");
});

test.each([
  [{ model: "opus" }, "model haiku → opus"],
  [{ agent_version: "2.0" }, "agent version 1.0 → 2.0"],
  [{ skills_installed: [{ name: "add", sha256: "bb" }] }, "skill `add` changed"],
  [{ changes: [] }, "file `calc.py` is no longer modified"],
])("a coding agent's %j leads, ahead of its calls", (change, divergence) => {
  const coding = {
    ...{ agent: "codex", agent_version: "1.0", model: "haiku", skills_used: [] },
    skills_installed: [{ name: "add", sha256: "aa" }],
    changes: [{ path: "calc.py", status: "modified", patch: "+x" }],
  };
  expect(against({ coding: { ...coding, ...change }, tools: [] }, { coding }).first_divergence).toBe(divergence);
});

test("a case is compared without its ignored paths, and not at all without a baseline", () => {
  const shown = aTrial({ trace: aTrace({ tools: [LOOKUP, REFUND.with(1, { order_id: "1234", amount: 1 })] }) });
  const of = (fields) => diffCase({ run: aCase("c", { baseline: aBaseline(), ...fields }), shown });
  expect(of({}).first_divergence).toContain("refund.amount");
  expect(of({ ignore: ["tool_calls.arguments.amount"] }).first_divergence).toBeUndefined();
  expect(of({ baseline: undefined })).toBeUndefined();
});

test("traces of 2,000 steps are aligned, alike or not", () => {
  const tools = (word) => Array.from({ length: 1000 }, (_, id) => ["get", { id }, `${word}\n${id}`]);
  const before = aTrace({ tools: tools("row") });
  const oneMore = diff(before, aTrace({ tools: tools("row").toSpliced(500, 0, EMAIL) }));
  expect(oneMore).toMatchObject({ first_divergence: "step 1002: call to `send_email` added", bounded: false });
  const unlike = diff(before, aTrace({ tools: tools("other").reverse() }));
  expect(unlike.bounded).toBe(true);
  expect(unlike.first_divergence).toMatch(/^step 2: /);
});

test("any two traces have a divergence exactly when they differ, and every step has one row", () => {
  const small = fc.constantFrom("a", "b");
  const tool = fc.tuple(fc.constantFrom("x", "y", "z"), fc.record({ id: small }), small);
  const trace = fc.record({ system: small, output: small, tools: fc.array(tool, { maxLength: 5 }) }).map(aTrace);
  const property = fc.property(trace, trace, (before, after) => {
    const found = diff(before, after);
    expect(found.first_divergence === undefined).toBe(jsonEqual(comparable(before, []), comparable(after, [])));
    expect(found.first_divergence ?? "").not.toMatch(/undefined|step 0/);
    const rows = (side) => found.steps.filter((row) => row[side] !== undefined).map((row) => row.kind + row[side]);
    const steps = (one) => timeline(one).map((step) => step.kind + step.index);
    expect(rows("after")).toEqual(steps(after));
    expect(rows("before").sort()).toEqual(steps(before).sort());
  });
  fc.assert(property, { seed: 3, numRuns: 400 });
});

describeShared("real conversations", "trajectories/airline", (dir) => {
  const conversations = readdirSync(dir).map((file) => JSON.parse(readFileSync(join(dir, file), "utf8")));

  test("whichever argument or result is altered, that step is the first divergence and the only change", () => {
    let altered = 0;
    for (const messages of conversations) {
      const before = traceOfMessages(messages);
      const places = timeline(before).flatMap((step, place) => (step.kind === "tool" ? [`step ${place + 1}`] : []));
      const asking = messages.flatMap((message, at) => (message.tool_calls ? [at] : []));
      asking.forEach((at, nth) => {
        const [{ function: called, id }] = messages[at].tool_calls;
        const args = JSON.stringify({ ...JSON.parse(called.arguments), extra: 1 });
        const edits = {
          "arguments.extra": messages.with(at, {
            ...messages[at],
            tool_calls: [{ id, name: called.name, arguments: args }],
          }),
          result: messages.with(at + 1, { ...messages[at + 1], content: "Unavailable" }),
        };
        for (const [path, edited] of Object.entries(edits)) {
          const found = diff(before, traceOfMessages(edited));
          expect(found.first_divergence).toMatch(new RegExp(`^${places[nth]}: \`${called.name}`));
          expect(details(found)).toEqual([`${places[nth]} ${path}`]);
          altered++;
        }
      });
    }
    expect(altered).toBe(666);
  });

  test("a trial spliced into another diverges at the first user message that differs", () => {
    const [first, second] = conversations;
    const found = diff(traceOfMessages(first), traceOfMessages([...first.slice(0, 3), ...second.slice(3)]));
    expect(found.first_divergence).toBe("call 2: message 4 (user), line 1");
  });
});

describeShared("the Python tool's baselines", "python-baselines/customer_support", (dir) => {
  test("differ from today's trace only in what they recorded", () => {
    const baseline = parseBaseline(readFileSync(join(dir, "refund_happy_path.json"), "utf8"), "refund_happy_path.json");
    const now = (order_id) => ({
      ...baseline.trace,
      llm_calls: baseline.trace.llm_calls.map((call) => ({ ...call, provider: "openai", tools: TOOLS })),
      tool_calls: [{ ...baseline.trace.tool_calls[0], arguments: { order_id }, llm_call: 0 }],
    });
    const first = (id) =>
      diffCase({ run: aCase("c", { baseline }), shown: aTrial({ trace: now(id) }) }).first_divergence;
    expect(first("1234")).toBeUndefined();
    expect(first("99")).toBe('step 2: `lookup_order.order_id` "1234" → "99"');
  });
});
