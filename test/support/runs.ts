import { normalizeMessage } from "../../src/core/messages.js";
import { toolCallsCarriedBy } from "../../src/core/tool-calls.js";
import { buildTrace, llmCall } from "../../src/core/trace.js";

/** The trace of OpenAI-style messages: each assistant message is a model call, with `fields` on top. */
export function traceOfMessages(given, { call = {}, ...fields } = {}) {
  const messages = given.map(normalizeMessage);
  const calls = messages.flatMap((message, at) =>
    message.role !== "assistant"
      ? []
      : llmCall({
          provider: "openai",
          model: "gpt-4o",
          input_messages: messages.slice(0, at),
          output_text: message.content ?? "",
          tool_calls: message.tool_calls ?? [],
          prompt_tokens: 100,
          completion_tokens: 20,
          cost_usd: 0.001,
          latency_ms: 200,
          ...call,
        }),
  );
  const lastReply = messages.findLastIndex((message) => message.role === "assistant");
  return buildTrace({
    suite_name: "billing",
    case_name: "refund",
    input: messages.find((message) => message.role === "user")?.content ?? null,
    output: calls.at(-1)?.output_text ?? null,
    llm_calls: calls,
    tool_calls: toolCallsCarriedBy(calls, messages.slice(lastReply + 1)),
    ...fields,
  });
}

export const SYSTEM = "You are a support agent.\nLook the order up first.\nBe polite and brief.\nNever guess.";
export const LOOKUP = ["lookup_order", { order_id: "1234" }, { status: "delivered", total: 79.99 }];
export const REFUND = ["refund", { order_id: "1234", amount: 79.99 }, { ok: true }];

/** A tool loop. `tools` lists `[name, arguments, result]`, each asked for by a model call of its own. */
export function aTrace({
  system = SYSTEM,
  input = "Refund order 1234",
  tools = [LOOKUP, REFUND],
  output = "I have refunded $79.99 to your card.",
  ...fields
} = {}) {
  const steps = tools.flatMap(([name, args, result], at) => [
    { role: "assistant", content: null, tool_calls: [{ id: `call_${at}`, name, arguments: args }] },
    { role: "tool", tool_call_id: `call_${at}`, content: typeof result === "string" ? result : JSON.stringify(result) },
  ]);
  const opening = [
    { role: "system", content: system },
    { role: "user", content: input },
  ];
  return traceOfMessages([...opening, ...steps, { role: "assistant", content: output }], fields);
}

export function aGrade(name = "contains('refund')", status = "pass", fields = {}) {
  return { id: name, name, status, reason: status === "pass" ? "" : `${name} did not hold`, ...fields };
}

export function aTrial(fields = {}) {
  return { index: 0, trace: aTrace(), grades: [aGrade()], logs: "", judgements: [], judge_cost_usd: 0, ...fields };
}

export function aBaseline(fields = {}) {
  const { id, name } = aGrade();
  const verdicts = [{ id, name, passed: true }];
  return { trace: aTrace(), format_version: 2, verdicts, judgements: [], unknown: {}, ...fields };
}

/** A case that ran once and did what its baseline did. */
export function aCase(case_name = "refund", fields = {}) {
  return {
    suite_name: "billing",
    case_name,
    file: "suites/billing.ts",
    position: 0,
    rules: { repeats: 1 },
    ignore: [],
    baseline: aBaseline(),
    trials: [aTrial()],
    ...fields,
  };
}

/** A `check` of these cases. `computeVerdict` turns it into a verdict. */
export function aRun(cases = [aCase()], { settings = {}, ...fields } = {}) {
  return {
    id: "20250101T000000Z-0001",
    kind: fields.mode ?? "check",
    mode: "check",
    started_at: "2025-01-01T00:00:00.000Z",
    duration_ms: 1200,
    commit: "0123456789abcdef0123456789abcdef01234567",
    files: ["suites/billing.ts"],
    settings: { strict: [], alpha: 0.05, replay: "live", recorded_counts: [], ...settings },
    cases: cases.map((run, position) => ({ ...run, position })),
    problems: [],
    obsolete: [],
    variants: [],
    removed: [],
    ...fields,
  };
}

/** A baseline of several trials, of which `passed` passed. */
export function aNoisyBaseline(passed, trials) {
  const count = { passed, trials };
  const paths = [{ ...count, tools: [LOOKUP[0], REFUND[0]], arguments: [] }];
  return aBaseline({
    noise: { ...count, assertions: { [aGrade().id]: count }, paths, outputs: [], varied: [], spread: {} },
  });
}

/** Trials from a string such as `"pfp"`: each passes or fails. */
export function trialsOf(results) {
  const failing = { trace: aTrace({ output: "I can't help with that." }), grades: [aGrade(undefined, "fail")] };
  return [...results].map((result, index) => aTrial({ index, ...(result === "f" && failing) }));
}

/** A case for each outcome, and for each thing that a report has to explain. */
export function everyKindOfCase() {
  const once = (name, trial, fields) => aCase(name, { trials: [aTrial(trial)], ...fields });
  const failing = { grades: [aGrade(undefined, "fail")] };
  const failedBefore = { baseline: aBaseline({ verdicts: [{ id: aGrade().id, name: aGrade().name, passed: false }] }) };
  const cutShort = { tools: [LOOKUP], output: null };
  const miss = {
    summary: "call 1 is not in the recording",
    recorded: SYSTEM,
    requested: SYSTEM.replace("brief", "warm"),
  };
  return [
    aCase("steady"),
    once("reworded", {
      trace: aTrace({ system: SYSTEM.replace("polite", "curt"), output: "Refunded $79.99 to your card." }),
    }),
    aCase("first_run", { baseline: undefined }),
    aCase("mended", failedBefore),
    once("known_bug", failing, failedBefore),
    once("wrong_amount", {
      trace: aTrace({
        tools: [
          LOOKUP,
          REFUND.with(1, { order_id: "1234", amount: 7999 }),
          ["send_email", { to: "a@example.com" }, "sent"],
        ],
      }),
      grades: [aGrade(), aGrade("same_tool_calls()", "fail", { reason: "the arguments of refund differ" })],
      logs: "refunding 7999\n",
    }),
    once("crash", {
      trace: { ...aTrace(cutShort), error: "TypeError: order is undefined" },
      grades: [],
      logs: "at agent.ts:12",
    }),
    aCase("solid", { baseline: aNoisyBaseline(5, 5), trials: trialsOf("ppppp"), rules: { repeats: 5 } }),
    aCase("shaky", { baseline: aNoisyBaseline(3, 5), trials: trialsOf("fpp") }),
    aCase("broken", { baseline: aNoisyBaseline(5, 5), trials: trialsOf("ffffffffff") }),
    once("wordy", {
      grades: [aGrade(), aGrade("output_length_lt(20)", "fail", { reason: "36 characters", warning: true })],
    }),
    once("new_prompt", { trace: aTrace(cutShort), replay: { replayed_calls: 0, live_calls: 0, saved_usd: 0, miss } }),
    once("provider_down", { fault: { message: "the model's server answered 503" }, grades: [] }),
    aCase("over_http", { trials: [], skipped: "an http agent can't be replayed" }),
  ];
}
