import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { currentTrial } from "../../src/capture/current-trial.js";
import { acceptCase } from "../../src/engine/accept/accept-traces.js";
import { findCandidates } from "../../src/engine/accept/candidates.js";
import * as t from "../../src/index.js";
import { ask, askingFor, clientOf, loop, user } from "../capture/trials.js";
import { inProcess, outcomesOf } from "../support/in-process.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const REFUND = { name: "refund", arguments: { amount: 70 } };
const gradesOf = ({ cases }, at = 0) => cases[at].run.trials[0].grades;
const statusesOf = (verdict, at) => gradesOf(verdict, at).map(({ status }) => status);
const casesOf = (...names) => names.map((name) => ({ name, input: name }));

const neverRefunds = (trace) => trace.tool_calls.every(({ name }) => name !== "refund");
const ON_TOOLS = [
  ...[t.noToolCalled("refund"), t.toolCalled("lookup"), t.toolSequence(["lookup"]), t.onlyToolsCalled([])],
  ...[
    t.noToolErrors(),
    t.noLoops(),
    t.toolCalled("refund", { maxTimes: 0 }),
    t.sameToolCalls(),
    t.sameToolSequence(),
    t.stepsLt(9),
    neverRefunds,
  ],
];
const ON_MODELS = [t.costLtUsd(1), t.tokensLt(9), t.costIncreaseLt(0.1), t.tokensIncreaseLt(0.1)];

/** The SDK gets its answer from a function, so no request is made. */
const stubbed = (input) => {
  const fetch = async () => Response.json({ choices: [{ message: { content: "Done." } }] });
  return ask(clientOf({ url: "http://127.0.0.1" }, { fetch }), input);
};
const connectingTo = (url) => () => currentTrial().channel.connect({ url }) ?? "Done.";
const posting = (url, body) => async () =>
  (await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) }))
    .ok;

test.each([
  ["http()", (url) => ({ ...t.http(url), replayable: false }), 'http(url, { trace: "trace" })'],
  ["a server in this process", (url) => posting(url, { input: "x" }), "trace.recordCalls"],
  ["a fetch stub that an SDK was given", () => stubbed, "fetch stub"],
  ["a WebSocket", () => connectingTo("ws://127.0.0.1:9/v1/realtime"), "behind ws://127.0.0.1/v1/realtime"],
  ["HTTP/2", () => connectingTo("h2://127.0.0.1:9"), "behind h2://127.0.0.1"],
  ["a program", () => connectingTo("exec://llama"), "behind exec://llama"],
  ["an unknown format", (url) => posting(`${url}/v2/chat`, { model: "m", message: "Hi" }), "/v2/chat"],
])(
  "behind %s, what rests on calls is an error that says what to do, and is never saved",
  async (_, agentAt, advice) => {
    const { url } = await startService();
    const p = inProcess();
    const fields = { agent: agentAt(url), expect: [...ON_TOOLS, ...ON_MODELS, t.notContains("sorry"), () => true] };
    const verdict = await p.record(fields);
    expect(statusesOf(verdict)).toEqual([...[...ON_TOOLS, ...ON_MODELS].map(() => "error"), "pass", "pass"]);
    expect([verdict.exit_code, gradesOf(verdict)[0].reason]).toEqual([2, expect.stringContaining(advice)]);
    await p.check({ ...fields, expect: [t.sameToolCalls()] });
    const [candidate] = findCandidates(p.root, {});
    expect([acceptCase(p.root, candidate, undefined).result, p.baselines()]).toEqual(["refused", {}]);
  },
);

test("a model that chooses tools out of sight is noticed beside one that is seen, and a tool's own work is not", async () => {
  const [model, { url }] = [await startScriptedModel(() => ({ text: "Hi" })), await startService()];
  const more = {
    tools: posting(url, { model: "m", message: "Hi", tools: [] }),
    socket: connectingTo("ws://127.0.0.1:9/v1/realtime?model=m"),
    image: posting(url, { model: "m", prompt: "A cat" }),
    git: connectingTo("exec://git"),
  };
  const agent = async (input) => [await ask(clientOf(model), "Hi"), await more[input]()];
  const fields = { agent, expect: [t.noToolCalled("refund"), t.costLtUsd(1)], cases: casesOf(...Object.keys(more)) };
  expect(outcomesOf(await inProcess().check(fields))).toEqual(["error", "error", "new", "new"]);
});

test("an agent that reports its calls has sight, also when it reports none", async () => {
  const reply = ({ body }) => ({ body: { text: "Hi", trace: { tool_calls: body.input === "bad" ? [REFUND] : [] } } });
  const { url } = await startService(reply);
  const { pay_back } = t.instrumentTools({ pay_back: () => "ok" });
  const overSocket = (input) => [connectingTo("ws://127.0.0.1:9/realtime")(), input === "bad" && pay_back()];
  const byHand = (input, { trace }) => trace.recordCalls(input === "bad" ? { tool_calls: [REFUND] } : {});
  const agents = [[t.http(url, { output: "text", trace: "trace" })], [byHand], [overSocket, "pay_back"]];
  for (const [agent, tool = "refund"] of agents) {
    const check = (name) => inProcess().check({ agent, expect: [t.noToolCalled(tool)], cases: casesOf(name) });
    expect([statusesOf(await check("good")), statusesOf(await check("bad"))]).toEqual([["pass"], ["fail"]]);
  }
  const misnamed = await inProcess().check({ agent: t.http(url, { trace: (body) => ({ calls: body.trace }) }) });
  expect(misnamed.cases[0].summary).toContain("a report of calls needs a list");
});

test("what a server in this process does for the agent is in its trace", async () => {
  const bank = await startService();
  const { wire_money } = t.instrumentTools({ wire_money: () => fetch(`${bank.url}/balance`) });
  const app = await startService(async () => void (await wire_money()));
  const expected = [t.noToolCalled("wire_money"), t.noHttpCalled("/balance"), t.noHttpCalled("mail.test")];
  const verdict = await inProcess().check({ agent: posting(app.url, {}), expect: expected });
  expect(statusesOf(verdict)).toEqual(["fail", "fail", "pass"]);
});

test("a program may have sent any request", async () => {
  const expected = [t.noHttpCalled("pay.test"), t.httpCalled("pay.test", { maxTimes: 0 }), t.sameRequests()];
  const verdict = await inProcess().check({ agent: connectingTo("exec://curl"), expect: expected });
  expect(statusesOf(verdict)).toEqual(["error", "error", "error"]);
});

/** The case `blocked` is refused before any model is asked. The cases in `hidden` use a stub. */
async function guardedSuite() {
  const model = await startScriptedModel(askingFor([{ name: "lookup" }]));
  return ({ hidden = [], names = ["blocked", "a", "b"], ...more } = {}) => ({
    async agent(input) {
      if (input === "blocked") return "No.";
      await tick();
      return hidden.includes(input) ? stubbed(input) : loop(clientOf(model), [user(input)], { lookup: () => 1 });
    },
    expect: [t.noToolCalled("refund"), t.costLtUsd(1), t.stepsIncreaseLt(0.5), neverRefunds],
    cases: casesOf(...names),
    ...more,
  });
}

test.each([
  [["blocked", "a"], 1],
  [["blocked", "a"], 8],
  [["a", "blocked"], 1],
])(
  "a case that truly calls nothing passes, from the first record of %j at concurrency %i",
  async (names, concurrency) => {
    const [p, fields] = [inProcess(), (await guardedSuite())({ names, concurrency })];
    expect(outcomesOf(await p.record(fields))).toEqual(["new", "new"]);
    expect(outcomesOf(await p.check(fields))).toEqual(["pass", "pass"]);
    for (const replay of [false, true]) {
      const alone = await p.check(fields, { cases: ["blocked"], replay });
      expect([outcomesOf(alone), statusesOf(alone)]).toEqual([["pass"], ["pass", "pass", "pass", "pass"]]);
    }
  },
);

test("a change that hides a case's calls is never green, and can't be recorded on the word of old baselines", async () => {
  const [p, suiteWith] = [inProcess(), await guardedSuite()];
  await p.record(suiteWith());
  const good = p.baselines();
  const [one, all] = [suiteWith({ hidden: ["a"] }), suiteWith({ hidden: ["a", "b"] })];

  const checked = await p.check(one);
  expect(outcomesOf(checked)).toEqual(["pass", "error", "pass"]);
  expect(checked.cases[1].summary).toContain("its baseline has calls, and none was seen now");
  expect(outcomesOf(await p.check(all))).toEqual(["error", "error", "error"]);
  expect(outcomesOf(await p.record(all))).toEqual(["error", "error", "error"]);
  expect([outcomesOf(await p.record(all, { cases: ["s/a"] })), p.baselines()]).toEqual([["error"], good]);

  // An assertion that the missing calls break is still a regression, and a case may come to call nothing on purpose.
  const needsLookup = { ...one, expect: [t.toolCalled("lookup"), t.noToolCalled("refund")] };
  expect(outcomesOf(await p.check(needsLookup, { cases: ["s/a"] }))).toEqual(["regression"]);
  expect((await p.record(one)).exit_code).toBe(0);
  expect(outcomesOf(await p.check(one))).toEqual(["pass", "pass", "pass"]);
});

test("with no baseline a relative grader is not measured, and one recorded trial is enough to regress from", async () => {
  const paying = (amount) => ({
    agent(_, { trace }) {
      trace.recordLlmCall({ model: "m", prompt_tokens: amount, completion_tokens: 1, cost_usd: amount });
      trace.recordToolCall({ name: "refund", arguments: { amount } });
      return `Paid ${amount}`;
    },
    expect: [
      ...[t.sameToolCalls(), t.sameOutput(), t.costIncreaseLt(0.1), t.tokensIncreaseLt(0.1)],
      t.noWorseThanBaseline("Pays little", { judge: ({ texts }) => ({ better: texts.A.includes("20") ? "A" : "B" }) }),
      ...[t.sameToolSequence(), t.sameRequests(), t.stepsIncreaseLt(0.1)],
    ],
  });
  const p = inProcess();
  expect(new Set(statusesOf(await p.check(paying(20))))).toEqual(new Set(["not_measured"]));
  expect((await p.record(paying(20))).exit_code).toBe(0);
  const { cases } = await p.check(paying(777));
  expect([cases[0].outcome, cases[0].assertions.map(({ was, now }) => [was, now])]).toEqual([
    "regression",
    [...Array(5).fill([true, false]), ...Array(3).fill([true, true])],
  ]);
});
