import { request as httpRequest } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { currentTrial } from "../../../src/capture/current-trial.js";
import { instrumentTools } from "../../../src/capture/instrument.js";
import { fromAnotherProcess } from "../../../src/capture/tree/async-flow.js";
import { span } from "../../../src/capture/tree/span.js";
import { differsFrom } from "../../../src/compare/changes.js";
import { diffCase } from "../../../src/compare/diff.js";
import { sameToolCalls } from "../../../src/graders/same.js";
import { serve, startScriptedModel } from "../../support/scripted-model.js";
import { ask, clientOf, loop, replayTrial, runTrial, user } from "../trials.js";
import { askingByName, baselineOf, outline, slowWorld, timeless } from "./agents.js";

const anyTool = (run) => new Proxy({}, { get: (_, name) => (args) => run(name, args) });
const diffOf = (before, trace) => diffCase({ run: { baseline: baselineOf(before), ignore: [] }, shown: { trace } });
const graded = (grader, before, masked) => grader.grade(masked, { masked, baseline: baselineOf(before), ignore: [] });

/** Notes a request as capture does, and sends nothing. */
function request(path) {
  const { recorder } = currentTrial();
  recorder.startHttpCall({ method: "POST", url: `http://shop.test/${path}`, body: null }).status = 200;
  return recorder.runningTools(`http://shop.test/${path}`);
}

test("parallel branches, tools and requests give one trace in 20 live and 20 replayed runs", async () => {
  const { model, pause, seed } = await slowWorld(askingByName);
  const client = clientOf(model);
  const fetching = async (name) => {
    await pause();
    request(name);
    return name;
  };
  const { audit } = instrumentTools({ audit: ({ of }) => fetching(`audit_${of}`) });
  const branch = async (tools) => {
    await pause();
    await audit({ of: tools[0] });
    return loop(client, [user(tools)], anyTool(fetching));
  };
  const agent = async () => {
    const found = await Promise.all([branch("flights"), branch("hotels"), branch("cars")]);
    return [found, await branch("book")];
  };
  const first = await runTrial(agent);
  expect(outline(first.trace).models).toEqual([
    "flights",
    "answer",
    "hotels",
    "answer",
    "cars",
    "answer",
    "book",
    "answer",
  ]);
  expect(first.trace.llm_calls.map((call) => call.branch)).toEqual([
    "1.1",
    "1.1",
    "1.2",
    "1.2",
    "1.3",
    "1.3",
    undefined,
    undefined,
  ]);
  expect(outline(first.trace).requests.slice(0, 4)).toEqual([
    "/audit_f in audit",
    "/flights in flights",
    "/audit_h in audit",
    "/hotels in hotels",
  ]);

  const arrivals = new Set();
  for (let run = 1; run <= 20; run++) {
    seed(run);
    model.requests.length = 0;
    const live = await runTrial(agent);
    arrivals.add(model.requests.map(({ messages }) => messages[0].content).join());
    expect(timeless(live.trace)).toEqual(timeless(first.trace));
    expect(timeless((await replayTrial(agent, first)).trace)).toEqual(timeless(first.trace));
    expect(live.recording.llm_calls.map((call) => call.concurrent)).toEqual(
      first.recording.llm_calls.map((call) => call.concurrent),
    );
  }
  expect(arrivals.size).toBeGreaterThan(5);
});

test("an older baseline in the order of timing is aligned branch by branch, and only a real edit shows", async () => {
  const model = await startScriptedModel(askingByName);
  const client = clientOf(model);
  const branch = (name, result = name) =>
    loop(
      client,
      [user(name)],
      anyTool(() => result),
    );
  const { trace: timed } = await runTrial(async () => [await branch("hotels"), await branch("flights")].reverse());
  const [h1, h2, f1, f2] = timed.llm_calls.map(({ start_ms: _, ...call }) => call);
  const tool_calls = timed.tool_calls.map(({ start_ms: _, ...call }, llm_call) => ({ ...call, llm_call }));
  const old = { ...timed, llm_calls: [h1, f1, h2, f2], tool_calls };

  const { trace } = await runTrial(() =>
    Promise.all(["flights", "hotels"].map((name) => span(name, () => branch(name)))),
  );
  expect(differsFrom(baselineOf(old), trace, [])).toBe(false);
  expect(graded(sameToolCalls(), old, trace).status).toBe("pass");
  expect(diffOf(old, trace).first_divergence).toBeUndefined();

  const edited = await runTrial(() => Promise.all([branch("flights"), branch("hotels", "full")]));
  const diff = diffOf(old, edited.trace);
  expect(diff.first_divergence).toMatch(/^step 5: `hotels` result .*full/);
  expect(diff.steps.filter(({ status }) => status !== "same").map(({ name, before }) => [name, before])).toEqual([
    ["hotels", 0],
  ]);
});

test("another order in sequential code is a difference, however the code waits", async () => {
  const model = await startScriptedModel(({ messages }) => ({ text: `${messages[0].content}!` }));
  const client = clientOf(model);
  const styles = {
    awaits: async (a, b) => void [await ask(client, a), await ask(client, b)],
    chain: (a, b) =>
      ask(client, a)
        .then(() => ask(client, b))
        .then(() => {}),
    async workers(a, b) {
      const wake = {};
      const worker = (name) => new Promise((resolve) => (wake[name] = resolve)).then(() => ask(client, name));
      const done = { verify: worker("verify"), refund: worker("refund") };
      for (const name of [a, b]) {
        wake[name]();
        await done[name];
      }
    },
  };
  for (const style of Object.values(styles)) {
    const before = await runTrial(() => style("verify", "refund"));
    const { trace } = await runTrial(() => style("refund", "verify"));
    expect(trace.llm_calls.map((call) => call.output_text)).toEqual(["refund!", "verify!"]);
    expect(differsFrom(baselineOf(before.trace), trace, [])).toBe(true);
  }
});

test("a pool of workers, and a limit on concurrency, make no difference whoever gets which task", async () => {
  const { model, pause, seed } = await slowWorld(({ messages }) => ({ text: messages[0].content }));
  const client = clientOf(model);
  const pool = async () => {
    const tasks = ["a", "b", "c", "d", "e"];
    const work = async () => {
      while (tasks.length > 0) await ask(client, tasks.shift());
    };
    await Promise.all([work(), work()]);
  };
  const limited = async () => {
    const waiting = [];
    let free = 2;
    const work = async (task) => {
      await pause();
      if (free-- <= 0) await new Promise((resolve) => waiting.push(resolve));
      await ask(client, task);
      free++;
      waiting.shift()?.();
    };
    await Promise.all(["a", "b", "c", "d", "e"].map(work));
  };
  for (const agent of [pool, limited]) {
    const baseline = baselineOf((await runTrial(agent)).trace);
    for (let run = 1; run <= 8; run++) {
      seed(run);
      expect(differsFrom(baseline, (await runTrial(agent)).trace, [])).toBe(false);
    }
  }
});

test("subagents in another process are told by the prompts that their tasks gave them", async () => {
  const task = (name) => ({ id: name, name: "Task", arguments: { subagent_type: `${name}-finder`, prompt: name } });
  const { model, pause, seed } = await slowWorld((asked) => {
    const opening = asked.messages[0].content;
    if (opening === "title") return { text: "A trip" };
    if (opening !== "plan") return askingByName(asked);
    return asked.messages.length > 1 ? { text: "Planned." } : { toolCalls: [task("hotels"), task("flights")] };
  });
  const client = clientOf(model);
  const Task = ({ prompt }) => pause().then(() => loop(client, [user(prompt)], anyTool(pause)));
  const agent = () =>
    fromAnotherProcess(() => Promise.all([ask(client, "title"), loop(client, [user("plan")], { Task })]));
  const first = await runTrial(agent);
  expect(outline(first.trace).tools).toEqual([
    "Task",
    "Task",
    "hotels by hotels-finder in Task",
    "flights by flights-finder in Task",
  ]);
  expect(first.trace.tool_calls.slice(2).map(({ parent }) => parent)).toEqual(["tool_calls.0", "tool_calls.1"]);
  for (let run = 1; run <= 8; run++) {
    seed(run);
    for (const { trace } of [await runTrial(agent), await replayTrial(agent, first)]) {
      expect(outline(trace).tools).toEqual(outline(first.trace).tools);
      expect(differsFrom(baselineOf(first.trace), trace, [])).toBe(false);
    }
  }
});

test("when two subagents do each other's work, the diff and the graders say who did what", async () => {
  let isSwapped = false;
  const model = await startScriptedModel(({ messages }) => {
    if (messages.length > 1) return { text: "Done." };
    return { toolCalls: [{ name: (messages[0].content === "air") === isSwapped ? "book_hotel" : "book_flight" }] };
  });
  const work = (name) =>
    span(name, () =>
      loop(
        clientOf(model),
        [user(name)],
        anyTool((tool) => tool),
      ),
    );
  for (const agent of [
    () => Promise.all([work("air"), work("stay")]),
    async () => [await work("air"), await work("stay")],
  ]) {
    isSwapped = false;
    const { trace: before } = await runTrial(agent);
    isSwapped = true;
    const { trace } = await runTrial(agent);
    expect(differsFrom(baselineOf(before), trace, [])).toBe(true);
    const diff = diffOf(before, trace);
    expect(diff.first_divergence).toBe("step 2: `book_hotel` called by `air`, not `stay`");
    expect(diff.steps.flatMap(({ texts }) => texts)).toEqual([]);
    expect(graded(sameToolCalls({ order: "any" }), before, trace)).toEqual({
      status: "fail",
      reason: expect.stringContaining("book_flight was called by 'stay', not 'air'"),
    });
  }
});

test("a request goes under the tool whose arguments it holds, but only context proves whose it is", async () => {
  const calls = [
    { name: "lookup", arguments: { id: "A-17" } },
    { name: "lookup", arguments: { id: "B-99" } },
    { name: "refund", arguments: { id: "A-17" } },
  ];
  const model = await startScriptedModel(({ messages }) =>
    messages.length > 1 ? { text: "Done." } : { toolCalls: calls },
  );
  const running = {};
  const run =
    (name) =>
    async ({ id }) => {
      await sleep(id === "A-17" ? 5 : 0);
      running[name] = request(`${name}/${id}`);
    };
  const plain = { lookup: run("lookup"), refund: run("refund") };
  const agent = (tools) => async () => {
    await loop(clientOf(model), [user("go")], tools);
    running.own = request("log/A-17");
  };
  const parents = ["tool_calls.0", "tool_calls.1", "tool_calls.2", undefined];
  expect((await runTrial(agent(plain))).trace.http_calls.map(({ parent }) => parent)).toEqual(parents);
  expect(running).toEqual({ lookup: [], refund: [], own: [] });
  expect((await runTrial(agent(instrumentTools(plain)))).trace.http_calls.map(({ parent }) => parent)).toEqual(parents);
  expect(running).toEqual({ lookup: ["lookup"], refund: ["refund"], own: [] });
});

test("a tool that runs an agent may be any of that agent's tools, and replay keeps the agent's name", async () => {
  const client = clientOf(await startScriptedModel(askingByName));
  let running = [];
  const delegate = () =>
    span("clerk", () => loop(client, [user("refund")], { refund: () => void (running = request("pay")) }));
  const tools = instrumentTools({ delegate }, { replay: true });
  const agent = () => loop(client, [user("delegate")], tools);
  const live = await runTrial(agent);
  expect(running).toEqual(["delegate", "refund"]);
  expect(outline(live.trace).tools).toEqual(["delegate", "refund by clerk in clerk"]);
  expect((await replayTrial(agent, live)).trace.tool_calls.map((call) => call.agent)).toEqual([undefined, "clerk"]);
});

test("spans nest, keep their errors and pass values on, and their names are masked", async () => {
  const agent = () =>
    span("trip", async () => {
      await span("for ann@example.com", () => Promise.reject(new RangeError("full"))).catch(() => {});
      return span("price", () => 7);
    });
  const { trace, output } = await runTrial(agent, { masks: [{ field: "spans", pattern: "\\w+@\\S+" }] });
  expect(output).toBe(7);
  expect(trace.spans).toMatchObject([
    { name: "trip", agent: "trip", start_ms: expect.any(Number) },
    { parent: "spans.0", error: "RangeError: full" },
    { name: "price", agent: "trip/price", parent: "spans.0" },
  ]);
  expect(JSON.stringify(trace)).not.toContain("ann@");
  expect(span("outside a run", () => 1)).toBe(1);
  expect(() => span(() => 1)).toThrow("a name");
});

test.each([
  ["fetch", (url, body) => fetch(url, { method: body ? "POST" : "GET", body }).then((response) => response.text())],
  [
    "node:http",
    (url, body) =>
      new Promise((resolve) => {
        const read = (response) => {
          let text = "";
          response.on("data", (chunk) => (text += chunk)).on("end", () => resolve(text));
        };
        httpRequest(url, { method: body ? "POST" : "GET" }, read).end(body);
      }),
  ],
])("with %s, polls and reads that branches share count the same whatever the timing", async (_, send) => {
  const { model, pause, seed } = await slowWorld(askingByName);
  const shop = await serve((_, response) => pause().then(() => response.end("ok")));
  const create = async (body) => JSON.parse(await send(`${model.url}/v1/chat/completions`, JSON.stringify(body)));
  const get = (path) => send(`${shop.url}/${path}`);
  const poll = async (name) => {
    for (let left = 3; left > 0; left--) await get(name);
  };
  const talk = (name) => loop({ chat: { completions: { create } } }, [user(name)], anyTool(poll));
  const branch = (name) =>
    pause()
      .then(() => get("rates"))
      .then(() => talk(name));
  const agent = async () => [await Promise.all([branch("flights"), branch("hotels")]), await talk("book")];
  const first = await runTrial(agent);
  expect(outline(first.trace).requests).toEqual([
    "/rates",
    "/flights in flights",
    "/hotels in hotels",
    "/book in book",
  ]);
  for (let run = 1; run <= 5; run++) {
    seed(run);
    expect(timeless((await runTrial(agent)).trace)).toEqual(timeless(first.trace));
  }
});

test("with no context, only an address that ends in a waiting tool's name shows that a request is that tool's", async () => {
  const client = clientOf(await startScriptedModel(askingByName));
  const search = () => ["v1/_search", "search/history", "audit"].map(request);
  const { trace, output } = await runTrial(async () => [
    await loop(client, [user("search")], { search }),
    request("search"),
  ]);
  expect([trace.tool_calls[0].result, output[1]]).toEqual(['[["search"],[],[]]', []]);
});

test("what follows a join is in no branch, even if the first branch finished long before many others", async () => {
  const { trace } = await runTrial(async () => {
    request("before");
    await Promise.all(Array.from({ length: 12 }, (_, at) => sleep(at).then(() => request(`part_${at}`))));
    request("after");
  });
  const parts = Array.from({ length: 12 }, (_, at) => `1.${at + 1}`);
  expect(trace.http_calls.map(({ branch }) => branch)).toEqual([undefined, ...parts, undefined]);
});
