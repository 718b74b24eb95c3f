import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, test } from "vitest";
import { instrumentTools } from "../../src/capture/instrument.js";
import { comparable } from "../../src/compare/behaviour.js";
import { serve, startScriptedModel } from "../support/scripted-model.js";
import { ask, askingFor, clientOf, loop, replayTrial, runTrial, system, user } from "./trials.js";

const numbered = ({ index }) => ({ text: `Answer ${index}` });
const DATE = { field: "llm_calls.input_messages", pattern: "\\d{4}-\\d\\d-\\d\\d" };

/** Records one prompt and replays another. */
async function recordThenReplay(before, after, options = {}, script = numbered) {
  const model = await startScriptedModel(script);
  const live = await runTrial(() => ask(clientOf(model), ...before), options);
  const replayed = await replayTrial(() => ask(clientOf(model), ...after), live, options);
  expect(model.requests).toHaveLength(1);
  return { ...replayed, live };
}

test("a gzip reply replays as the same JSON, with its recorded latency and cost", async () => {
  const model = await startScriptedModel(() => ({ text: "Hello", gzip: true, delayMs: 40 }));
  const agent = async () => {
    const request = clientOf(model).chat.completions.create({ model: "gpt-4o", messages: [user("Hi")] });
    const { data, response } = await request.withResponse();
    return { data, encoding: response.headers.get("content-encoding") };
  };
  const live = await runTrial(agent);
  await model.close();
  const replayed = await replayTrial(agent, live);
  expect(replayed.output).toEqual({ data: live.output.data, encoding: null });
  expect(replayed.replay).toEqual({ replayed_calls: 1, live_calls: 0, saved_usd: live.trace.total_cost_usd });
  expect(replayed.trace.llm_calls[0].latency_ms).toBeGreaterThanOrEqual(39);
  expect(replayed.recording).toEqual(live.recording);
});

describe("a miss", () => {
  test("shows the changed word, and ends the trial though the agent swallows the error", async () => {
    const model = await startScriptedModel(numbered);
    const agent = (tone) => () =>
      ask(clientOf(model), [system(`You help.\nBe ${tone}.`), user("Hi")]).catch(() => new Promise(() => {}));
    const { replay, recording } = await replayTrial(agent("rude"), await runTrial(agent("kind")));
    expect(replay.miss.summary).toMatch(/^call 1: system prompt, line 2/);
    expect(replay.miss.requested).toBe(replay.miss.recorded.replace("kind", "rude"));
    expect(replay.miss.requested).toContain("Be rude.");
    expect([model.requests.length, recording]).toEqual([1, undefined]);
  });

  test.each([
    [{ model: "gpt-4o-mini" }, "model gpt-4o → gpt-4o-mini"],
    [{ temperature: 1 }, "temperature"],
    [{ stream: true }, "it now streams"],
    [{ tools: [{ type: "function", function: { name: "pay" } }] }, "pay"],
  ])("comes from the setting %j", async (setting, summary) => {
    expect((await recordThenReplay(["Hi"], ["Hi", setting])).replay.miss.summary).toContain(summary);
  });

  test("names a changed tool result, and the call that it was in", async () => {
    const model = await startScriptedModel(askingFor([{ name: "price" }]));
    const agent = (usd) => () => loop(clientOf(model), [user("Price?")], { price: () => ({ usd }) });
    const { replay } = await replayTrial(agent(7999), await runTrial(agent(79.99)));
    expect(replay).toMatchObject({ replayed_calls: 1, miss: { summary: expect.stringMatching(/^call 2: message 3/) } });
    expect(replay.miss.requested).toContain('"usd": 7999');
  });

  test("is what a call gets with no recording, or with none left", async () => {
    const model = await startScriptedModel(numbered);
    const once = () => ask(clientOf(model), "Hi");
    expect((await replayTrial(once, {})).replay.miss.summary).toBe("this case has no recording");
    const { replay } = await replayTrial(() => once().then(once), await runTrial(once));
    expect(replay.miss.summary).toBe("call 2: the recording has no call left for it");
  });

  test("is what --model gets, also where the suite ignores the model", async () => {
    const model = await startScriptedModel(numbered);
    const agent = () => ask(clientOf(model), "Hi");
    const options = { model: "gpt-4o-mini", ignore: ["llm_calls.model"] };
    expect((await replayTrial(agent, await runTrial(agent), options)).replay.miss.summary).toContain("gpt-4o-mini");
  });
});

test("using none of a recording is a fault, unless the agent crashed first", async () => {
  const model = await startScriptedModel(numbered);
  const live = await runTrial(() => ask(clientOf(model), "Hi"));
  expect((await replayTrial(() => "Canned", live)).fault.message).toContain("the agent made none");
  expect((await replayTrial(() => Promise.reject(new Error("Bug")), live)).fault).toBeUndefined();
  expect((await replayTrial(() => "Canned", {})).fault).toBeUndefined();
});

describe("matching survives", () => {
  const tool = (parameters) => ({ tools: [{ type: "function", function: { name: "f", parameters } }] });
  test.each([
    ["key order", ["Hi", { top_p: 1, seed: 2 }], ["Hi", { seed: 2, top_p: 1 }], {}],
    ["text sent as a part", ["Hi"], [[user([{ type: "text", text: "Hi" }])]], {}],
    ["unset options spelled out", ["Hi"], ["Hi", { stop: [], seed: null, stream: false }], {}],
    ["a schema's dialect", ["Hi", tool({ type: "object" })], ["Hi", tool({ $schema: "7", type: "object" })], {}],
    ["a masked date", ["Today is 2026-01-02."], ["Today is 2027-03-04."], { masks: [DATE] }],
    [
      "a masked date that another message always named",
      ...["2026-01-02", "2026-05-06"].map((today) => [[system(today), user("Fly on 2026-05-06")]]),
      { masks: [{ ...DATE, field: "llm_calls.input_messages.0" }] },
    ],
    ["an ignored model", ["Hi"], ["Hi", { model: "o3" }], { ignore: ["llm_calls.model"] }],
    ["an ignored setting", ["Hi", { user: "a" }], ["Hi", { user: "b" }], { ignore: ["llm_calls.parameters.user"] }],
    ["an ignored message", ["Monday"], ["Friday"], { ignore: ["llm_calls.input_messages.0"] }],
    ["all calls ignored", ["Monday"], ["Friday"], { ignore: ["llm_calls"] }],
    ["a key in the prompt", [`Use sk-${"a".repeat(24)} now`], ["Use undefined now"], {}],
  ])("%s", async (_, before, after, options) => {
    expect(await recordThenReplay(before, after, options)).toMatchObject({ output: "Answer 0", error: null });
  });

  test("a mask that is newer than the recording", async () => {
    const model = await startScriptedModel(numbered);
    const live = await runTrial(() => ask(clientOf(model), "On 2026-01-02"));
    expect((await replayTrial(() => ask(clientOf(model), "On 2026-05-06"), live, { masks: [DATE] })).output).toBe(
      "Answer 0",
    );
  });

  test("identical requests, which get their answers in turn", async () => {
    const model = await startScriptedModel(numbered);
    const agent = async () => [await ask(clientOf(model), "Roll"), await ask(clientOf(model), "Roll")];
    expect((await replayTrial(agent, await runTrial(agent))).output).toEqual(["Answer 0", "Answer 1"]);
  });

  test("parallel calls in another order, which the trace shows as the code starts them", async () => {
    const model = await startScriptedModel(({ messages }) => ({ text: `${messages[0].content}!`, delayMs: 20 }));
    const together = (texts) => () => Promise.all(texts.map((text) => ask(clientOf(model), text)));
    const { output, trace } = await replayTrial(together(["c", "a", "b"]), await runTrial(together(["a", "b", "c"])));
    expect(output).toEqual(["c!", "a!", "b!"]);
    expect(trace.llm_calls.map((call) => call.output_text)).toEqual(["c!", "a!", "b!"]);
  });

  test("calls made one by one in another order, which the trace shows as they came", async () => {
    const model = await startScriptedModel(({ messages }) => ({ text: `${messages[0].content}!` }));
    const inTurn = (first, second) => () => ask(clientOf(model), first).then(() => ask(clientOf(model), second));
    const { trace } = await replayTrial(inTurn("b", "a"), await runTrial(inTurn("a", "b")));
    expect(trace.llm_calls.map((call) => call.output_text)).toEqual(["b!", "a!"]);
  });

  test("a call that the agent gave up on", async () => {
    const model = await startScriptedModel(() => ({ delayMs: 2000 }));
    const agent = () => ask(clientOf(model, { timeout: 50 }), "Hi").catch((error) => error.message);
    expect((await replayTrial(agent, await runTrial(agent))).output).toBe("Request timed out.");
  });
});

describe("a value that a mask on the output took from the prompts", () => {
  const echo = () => ({ text: "Your card 4111111111111111 is fine" });
  const prompt = "Refund within 30 days to card 4111111111111111";
  test.each(["\\d+", "(?<=Your card )\\d{16}"])("still matches, with the pattern %s", async (pattern) => {
    const { live, output } = await recordThenReplay(
      [prompt],
      [prompt],
      { masks: [{ field: "output", pattern }] },
      echo,
    );
    expect(live.text).not.toContain("4111");
    expect(output).toBe("Your card <masked> is fine");
  });

  test.each([prompt.replace("30", "60"), `${prompt}, rudely`])("hides no edit beside it: %s", async (edited) => {
    const masks = [{ field: "output", pattern: "\\d+" }];
    const { replay } = await recordThenReplay([prompt], [edited], { masks }, echo);
    expect(replay.miss.requested).toContain("card <masked>");
    expect(JSON.stringify(replay)).not.toContain("4111");
  });

  test("still matches as a number in a tool's result", async () => {
    const model = await startScriptedModel(askingFor([{ name: "card" }], "It is 4111111111111111"));
    const agent = () => loop(clientOf(model), [user("Card?")], { card: () => ({ number: 4111111111111111 }) });
    const masks = [{ field: "output", pattern: "\\d{16}", replacement: "[a card]" }];
    expect((await replayTrial(agent, await runTrial(agent, { masks }), { masks })).output).toBe("It is [a card]");
  });
});

describe("a recording", () => {
  test("can't give back a masked word that came in several deltas", async () => {
    const model = await startScriptedModel(askingFor([{ name: "f", arguments: { who: "Quixotic" } }], "Hi Quixotic"));
    const agent = () => loop(clientOf(model), [user("Hi")], { f: () => 1 }, { stream: true });
    const masks = [{ field: "output", pattern: "Quixotic" }];
    const live = await runTrial(agent, { masks });
    expect(live.text).not.toMatch(/Qui|xot|otic/);
    expect((await replayTrial(agent, live, { masks })).output).toBe("Hi <masked>");
  });

  test("keeps the wire's own words where a mask took the same word from the text", async () => {
    const model = await startScriptedModel(() => ({ text: "assistant text content message" }));
    const client = new Anthropic({ baseURL: model.url, apiKey: "test" });
    const agent = () =>
      client.messages.stream({ model: "claude-x", max_tokens: 9, messages: [user("Hi")] }).finalText();
    const masks = [{ field: "output", pattern: "[a-z]{4,}" }];
    const { output } = await replayTrial(agent, await runTrial(agent, { masks }), { masks });
    expect(output).toBe("<masked> <masked> <masked> <masked>");
  });

  test.each([731, 73195864])("loses the masked argument %i, and its arguments stay JSON", async (pin) => {
    const model = await startScriptedModel(askingFor([{ name: "unlock", arguments: { pin } }]));
    const seen = [];
    const agent = () => loop(clientOf(model), [user("Open")], { unlock: (args) => void seen.push(args) });
    const masks = [{ field: "tool_calls.arguments.pin" }];
    const live = await runTrial(agent, { masks });
    expect(live.text).not.toMatch(new RegExp(`:${pin}\\b`));
    expect((await replayTrial(agent, live, { masks })).output).toBe("Done.");
    expect(seen).toEqual([{ pin }, { pin: "<masked>" }]);
  });

  test("grows with the conversation, not with its square", async () => {
    const model = await startScriptedModel(numbered);
    const sizeAt = async (turns) => {
      const { text } = await runTrial(async () => {
        const messages = [];
        while (messages.push(user(`${messages.length} ${"word ".repeat(200)}`)) <= turns)
          await ask(clientOf(model), messages);
      });
      return text.length;
    };
    expect((await sizeAt(20)) / (await sizeAt(10))).toBeLessThan(2.1);
  });
});

describe("a tool that gets a mask's replacement", () => {
  const masks = [{ field: "tool_calls.arguments", pattern: "TKT-\\d+" }];
  const script = askingFor([{ name: "close", arguments: { id: "TKT-481" } }]);
  const close = ({ id }) => {
    if (id !== "TKT-481") throw new Error(`No ticket ${id}`);
    return "closed";
  };
  const caught = async (args) => Promise.resolve(args).then(close).catch(String);

  test.each([
    ["throws", { close }],
    ["throws, instrumented", instrumentTools({ close })],
    ["answers with its error", { close: caught }],
  ])("and %s is a fault that names the mask", async (_, tools) => {
    const model = await startScriptedModel(script);
    const agent = () => loop(clientOf(model), [user("Close it")], tools);
    const live = await runTrial(agent, { masks });
    expect(live.output).toBe("Done.");
    const { fault, replay } = await replayTrial(agent, live, { masks });
    expect(fault.message).toContain("the mask on 'tool_calls.arguments' (TKT-\\d+)");
    expect(replay.miss).toBeUndefined();
  });

  test("is fine when it is replayed too, and gets the real value under replay-or-live when it is not", async () => {
    const model = await startScriptedModel(script);
    const agent = (replay) => () => loop(clientOf(model), [user("Close it")], instrumentTools({ close }, { replay }));
    const replayed = await replayTrial(agent(true), await runTrial(agent(true), { masks }), { masks });
    expect([replayed.output, replayed.fault]).toEqual(["Done.", undefined]);
    const mixed = await replayTrial(agent(false), await runTrial(agent(false), { masks }), {
      masks,
      mode: "replay-or-live",
    });
    expect(mixed).toMatchObject({ output: "Done.", replay: { live_calls: 2 } });
  });
});

test("an agent that can't read a masked answer is a fault that names the mask", async () => {
  const model = await startScriptedModel(() => ({ text: "http://intranet.test/42" }));
  const agent = async () => new URL(await ask(clientOf(model), "Link?")).href;
  const masks = [{ field: "output", pattern: "http\\S+" }];
  const { fault } = await replayTrial(agent, await runTrial(agent, { masks }), { masks });
  expect(fault.message).toContain("the mask on 'output'");
});

describe("a replayed tool", () => {
  test("doesn't run again, and returns or throws as it did", async () => {
    let runs = 0;
    const tools = instrumentTools(
      {
        now: () => new Date(++runs),
        refund: async () => ({ at: [new Date(++runs)] }),
        notify: () => void ++runs,
        charge: () => Promise.reject(Object.assign(new RangeError(`no: ${++runs}`), { code: "E_LIMIT" })),
      },
      { replay: true },
    );
    const agent = async () => [
      tools.now(),
      await tools.refund().then((result) => result),
      tools.notify(),
      await tools.charge().catch(({ name, message, code }) => ({ name, message, code })),
    ];
    const live = await runTrial(agent);
    const replayed = await replayTrial(agent, live);
    expect([replayed.output, replayed.recording, runs]).toEqual([live.output, live.recording, 4]);
  });

  test("that calls a model leaves the same calls in the trace", async () => {
    const outer = askingFor([{ name: "research" }]);
    const model = await startScriptedModel((request) => (request.model === "o3" ? { text: "Found" } : outer(request)));
    const tools = instrumentTools({ research: () => ask(clientOf(model), "Dig", { model: "o3" }) }, { replay: true });
    const agent = () => loop(clientOf(model), [user("Why?")], tools);
    const live = await runTrial(agent);
    const { trace, recording, replay } = await replayTrial(agent, live);
    expect(comparable(trace, [])).toEqual(comparable(live.trace, []));
    expect([recording, replay.replayed_calls, model.requests.length]).toEqual([live.recording, 3, 3]);
  });

  test("with other arguments is a miss, and doesn't run", async () => {
    const paid = [];
    const { refund } = instrumentTools({ refund: ({ usd }) => paid.push(usd) }, { replay: ["refund"] });
    const { replay } = await replayTrial(() => refund({ usd: 900 }), await runTrial(() => refund({ usd: 9 })));
    expect(replay.miss).toMatchObject({ summary: "tool `refund`: its arguments differ", recorded: '{\n  "usd": 9\n}' });
    expect(paid).toEqual([9]);
  });

  test("is masked as the trace is", async () => {
    const { find } = instrumentTools({ find: () => sleep(1, { age: 7, name: "Ada" }) }, { replay: true });
    const { recording } = await runTrial(() => find().then(() => "ok"), {
      masks: [{ field: "tool_calls.result.age" }],
    });
    expect(recording.tool_calls[0].result).toEqual({ age: "<masked>", name: "Ada" });
  });
});

test("replay-or-live goes live at the first change, stays live, and leaves a whole recording", async () => {
  const model = await startScriptedModel(numbered);
  const agent = (middle) => async () => {
    const answers = [];
    for (const text of ["first", middle, "last"]) answers.push(await ask(clientOf(model), text));
    return answers;
  };
  const mixed = await replayTrial(agent("new"), await runTrial(agent("old")), { mode: "replay-or-live" });
  expect(mixed.output).toEqual(["Answer 0", "Answer 3", "Answer 4"]);
  expect(mixed.replay).toEqual({ replayed_calls: 1, live_calls: 2, saved_usd: mixed.trace.llm_calls[0].cost_usd });
  expect((await replayTrial(agent("new"), mixed)).output).toEqual(mixed.output);
});

test("replay-or-live goes live at a recorded overload that came inside a 200", async () => {
  const answers = [{ error: { code: 502, message: "Gone" } }, { choices: [{ message: { content: "Spare" } }] }];
  let sent = 0;
  const server = await serve((_, response) => {
    response.setHeader("content-type", "application/json").end(JSON.stringify(answers[Math.min(sent++, 1)]));
  });
  const agent = () => ask(clientOf(server), "Hi").catch(() => ask(clientOf(server), "Hi", { model: "spare" }));
  const { replay } = await replayTrial(agent, await runTrial(agent), { mode: "replay-or-live" });
  expect(replay).toMatchObject({ replayed_calls: 0, live_calls: 1 });
});
