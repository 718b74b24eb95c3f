import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { llmCall } from "../../src/core/trace.js";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { CachedReplies } from "../../src/engine/trial/cached-replies.js";
import { instrumentTools, noToolCalled, sameToolCalls, span, suite, toolCalled } from "../../src/index.js";
import { askingByName, slowWorld } from "../capture/tree/agents.js";
import { ask, clientOf, loop, user } from "../capture/trials.js";
import { scratchDir } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

function optionsFor(agent, inputs, graders = [noToolCalled("refund")]) {
  const cases = inputs.map((input, at) => ({ name: "abc"[at], input }));
  return { root: join(scratchDir(), "root"), suites: [suite({ name: "s", agent, cases, expect: graders })] };
}

const faultsOf = ({ run }) => run.cases.map(({ trials }) => trials[0].fault?.message);
const echoing = async () =>
  clientOf(await startScriptedModel(({ messages }) => ({ text: `About ${messages[0].content}.`, delayMs: 5 })));

test("a tool that fires after the agent has returned is an error, even in a run's last case", async () => {
  const { refund } = instrumentTools({ refund: () => "sent" });
  const verdict = await recordSuites(optionsFor(() => void setTimeout(refund, 600), ["x"]));
  expect([verdict.exit_code, verdict.run.problems]).toEqual([
    2,
    [expect.stringContaining("s/a: the tool 'refund' was called after")],
  ]);
});

test("a batcher that makes one case's model call in another is an error in both", async () => {
  const client = await echoing();
  const waiting = [];
  // Both answers come first, since the case that made the calls would end, and take the other call with it.
  const flush = async () => {
    const answers = await Promise.all(waiting.map(({ input }) => ask(client, input)));
    for (const { resolve } of waiting) resolve(answers.shift());
  };
  const flushWhenFull = () => (waiting.length < 2 ? sleep(1).then(flushWhenFull) : flush());
  const batched = (input) => new Promise((resolve) => waiting.push({ input, resolve }) === 1 && flushWhenFull());
  const verdict = await recordSuites(optionsFor(batched, ["the first order", "the second order"]));
  const message = expect.stringContaining("s/b used the answer to a model call that was made in s/a");
  expect([verdict.exit_code, faultsOf(verdict)]).toEqual([2, [message, message]]);
});

test.each([
  [
    "promises, before a call of its own",
    async (cache, get, input) => get(`${input} ${await (cache.plan ??= get("the plan"))}`),
    ["x", "y"],
  ],
  ["values", async (cache, get, input) => (cache[input] ??= await get(input)), ["x", "x"]],
])("a case that gets its answer from a shared cache of %s is an error", async (_, agent, inputs) => {
  const [client, cache] = [await echoing(), {}];
  const options = optionsFor((input) => agent(cache, (text) => ask(client, text), input), inputs);
  const verdict = await recordSuites({ ...options, concurrency: 1 });
  expect([verdict.exit_code, faultsOf(verdict)[1]]).toEqual([2, expect.stringContaining("They share a cache")]);
});

test("a cached reply that only asks for a tool is an error, though the case then calls its model", async () => {
  const asking = { toolCalls: [{ id: "call_9x", name: "refund" }] };
  const client = clientOf(await startScriptedModel(({ messages }) => (messages.length > 1 ? { text: "Ok." } : asking)));
  let first = null;
  const agent = async (input) => {
    first ??= (await client.chat.completions.create({ model: "gpt-4o", messages: [user("Plan")] })).choices[0].message;
    return ask(client, [user(input), first, { role: "tool", tool_call_id: "call_9x", content: "sent" }]);
  };
  const verdict = await recordSuites({ ...optionsFor(agent, ["x", "y"], []), concurrency: 1 });
  expect(faultsOf(verdict)).toEqual([undefined, expect.stringContaining("They share a cache")]);
});

test.each([1, 2])(
  "a short cached reply that the code only branches on is an error, at concurrency %i",
  async (concurrency) => {
    const client = clientOf(await startScriptedModel(() => ({ text: "yes" })));
    const instructed = (system, text) => ask(client, [{ role: "system", content: system }, user(text)]);
    const agent = (cache, isShared) => async (input) => {
      if (input.includes("second")) while (isShared && !cache.isOpen) await sleep(1);
      else {
        const isOpen =
          (isShared && cache.isOpen) || (await instructed("Say yes or no.", "Are refunds open?")) === "yes";
        cache.isOpen = isOpen;
      }
      return instructed("Help the customer.", input);
    };
    const faults = async (isShared) =>
      faultsOf(
        await recordSuites({
          ...optionsFor(agent({}, isShared), ["the first order", "the second order"], []),
          concurrency,
        }),
      );
    expect(await faults(true)).toEqual([
      undefined,
      expect.stringContaining("lacks a model call whose answer s/a put into a cache"),
    ]);
    expect(await faults(false)).toEqual([undefined, undefined]);
  },
);

test("a cached reply is found however many came before it", () => {
  const replies = new CachedReplies();
  const replyOf = (at) => `${at} is the number of the "plan" that is to be followed.`;
  for (let at = 0; at < 500; at++) replies.add([llmCall({ model: "m", output_text: replyOf(at) })], `case ${at}`);
  const makerOf = (outputs) => replies.makerOf({ calls: [], outputs, sources: () => [] });
  expect([makerOf(`So:${replyOf(499)}`), makerOf({ plan: replyOf(77) }), makerOf(replyOf("x"))]).toEqual([
    "case 499",
    "case 77",
    undefined,
  ]);
});

test("cases that only take turns behind a shared lock pass, and each replays alone", async () => {
  const client = await echoing();
  let tail = Promise.resolve();
  const options = optionsFor(
    (input) => (tail = tail.then(() => ask(client, input))),
    ["the first order", "the second order", "the third order"],
  );
  expect((await recordSuites(options)).exit_code).toBe(0);
  expect((await checkSuites("check", { ...options, replay: true, strict: true, cases: ["b"] })).exit_code).toBe(0);
});

test("recording parallel agents again under other timing changes no file", async () => {
  const { model, pause, seed } = await slowWorld(askingByName);
  const tools = { flights: pause, hotels: pause };
  const branch = (name) => span(name, () => pause().then(() => loop(clientOf(model), [user(name)], tools)));
  const graders = [sameToolCalls(), toolCalled("hotels", { agent: "hotels" })];
  const options = optionsFor(() => Promise.all(Object.keys(tools).map(branch)), ["x"], graders);
  const files = () =>
    readdirSync(options.root, { recursive: true })
      .filter((path) => path.endsWith("a.json") && !path.startsWith("runs"))
      .map((path) => readFileSync(join(options.root, path), "utf8"));
  await recordSuites(options);
  const first = files();
  expect(first).toHaveLength(2);
  for (let run = 1; run <= 5; run++) {
    seed(run);
    expect((await recordSuites(options)).exit_code).toBe(0);
    expect((await checkSuites("check", { ...options, replay: true, strict: true })).exit_code).toBe(0);
  }
  expect(files()).toEqual(first);
});

test("a worker from beforeAll that calls the model for a case is an error, and its own set-up call is not", async () => {
  const client = await echoing();
  const waiting = [];
  const flush = () => waiting.splice(0).map(({ input, resolve }) => ask(client, input).then(resolve));
  let worker = setTimeout(() => {});
  const made = (agent) => ({
    root: join(scratchDir(), "root"),
    suites: [
      suite({
        name: "s",
        agent,
        cases: [{ name: "a", input: "x" }],
        beforeAll: () => ask(client, "set-up").then(() => (worker = setInterval(flush, 2))),
        afterAll: () => clearInterval(worker),
      }),
    ],
  });
  expect((await recordSuites(made((input) => ask(client, input)))).exit_code).toBe(0);
  const { exit_code, run } = await recordSuites(
    made((input) => new Promise((resolve) => waiting.push({ input, resolve }))),
  );
  expect([exit_code, run.problems]).toEqual([2, [expect.stringContaining("called outside any case")]]);
});
