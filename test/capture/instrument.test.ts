import { createOpenAI } from "@ai-sdk/openai";
import { tool as langChainTool } from "@langchain/core/tools";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import {
  Agent,
  tool as agentsTool,
  OpenAIResponsesModel,
  run,
  setTracingDisabled,
  webSearchTool,
} from "@openai/agents";
import { tool as aiTool, generateText, stepCountIs, streamText } from "ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { instrumentTools } from "../../src/capture/instrument.js";
import { comparablePair } from "../../src/compare/behaviour.js";
import { noToolErrors } from "../../src/graders/tools.js";
import { convertBaseline } from "../../src/store/old-formats.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { askingFor, clientOf, replayTrial, runTrial } from "./trials.js";

setTracingDisabled(true);
const schema = z.object({ id: z.string() });
const described = { name: "refund", description: "Refunds an order" };

function aiSdk(generate) {
  return (model, execute, wrap) => {
    const provider = createOpenAI({ baseURL: `${model.url}/v1`, apiKey: "test" });
    const tools = wrap({ refund: aiTool({ inputSchema: schema, execute }), ask: aiTool({ inputSchema: schema }) });
    const settings = { model: provider.chat("gpt-4o"), tools, prompt: "Go", stopWhen: stepCountIs(3) };
    return async () => (await generate(settings)).text;
  };
}

/** Each builds an agent whose one tool runs `execute`, and passes its tools through `wrap`. */
const SDKS = {
  "the AI SDK": aiSdk(generateText),
  "the AI SDK's stream": aiSdk(streamText),
  "OpenAI Agents": (model, execute, wrap) => {
    const tools = wrap([agentsTool({ ...described, parameters: schema, execute }), webSearchTool()]);
    const agent = new Agent({ name: "a", model: new OpenAIResponsesModel(clientOf(model), "gpt-4o"), tools });
    return async () => (await run(agent, "Go")).finalOutput;
  },
  LangGraph: (model, execute, wrap) => {
    const tools = wrap([langChainTool(execute, { ...described, schema })]);
    const configuration = { baseURL: `${model.url}/v1` };
    const chat = new ChatOpenAI({ model: "gpt-4o", apiKey: "test", configuration }).bindTools(tools);
    return async () => {
      const messages = [{ role: "user", content: "Go" }];
      messages.push(await chat.invoke(messages));
      return (await chat.invoke([...messages, ...(await new ToolNode(tools).invoke(messages.slice(1)))])).text;
    };
  },
};

const twoRefunds = () => startScriptedModel(askingFor(["A", "B"].map((id) => ({ name: "refund", arguments: { id } }))));
const replayed = (tools) => instrumentTools(tools, { replay: true });

async function refund({ id }) {
  if (id === "B") throw new RangeError("no such order");
  return `refunded ${id}`;
}

describe.each(Object.entries(SDKS))("%s", (_, build) => {
  test("has its tool objects instrumented, and replayed without running", async () => {
    const ran = [];
    const counted = (args) => {
      ran.push(args.id);
      return refund(args);
    };
    const agent = build(await twoRefunds(), counted, replayed);
    const live = await runTrial(agent);
    expect(live.trace.tool_calls).toMatchObject([
      { name: "refund", arguments: { id: "A" }, result: "refunded A", error: null },
      { name: "refund", arguments: { id: "B" }, error: expect.any(String) },
    ]);
    const again = await replayTrial(agent, live);
    expect([again.output, again.replay.miss, ran]).toEqual(["Done.", undefined, ["A", "B"]]);
    expect(again.trace.tool_calls.map(({ error }) => error)).toEqual(live.trace.tool_calls.map(({ error }) => error));
  });

  test("fails noToolErrors() when a tool throws, which is no change from a version 1 baseline", async () => {
    const { trace, output } = await runTrial(build(await twoRefunds(), refund, (tools) => tools));
    expect(output).toBe("Done.");
    expect(trace.tool_calls.map(({ error }) => error !== null)).toEqual([false, true]);
    expect(JSON.stringify(await noToolErrors().grade(trace, { masked: trace }))).toContain("1 tool call failed");

    const stored = { ...trace, tool_calls: trace.tool_calls.map((call) => ({ ...call, error: null })) };
    const errorsUnder = (format_version) =>
      comparablePair(convertBaseline({ trace: stored, format_version }), trace, [])[1].tool_calls[1].error;
    expect([errorsUnder(1), errorsUnder(2)]).toEqual([null, trace.tool_calls[1].error]);
  });
});

test.each(["the AI SDK", "LangGraph"])("a generator works and replays as a tool of %s", async (name) => {
  let runs = 0;
  const model = await startScriptedModel(askingFor([{ name: "refund", arguments: { id: "A" } }]));
  async function* execute() {
    runs++;
    yield "started";
    if (name === "LangGraph") return "refunded";
    yield "refunded";
  }
  const agent = SDKS[name](model, execute, replayed);
  const live = await runTrial(agent);
  expect(model.requests[1].messages.at(-1).content).toBe("refunded");
  expect(live.trace.tool_calls).toMatchObject([{ result: ["started", "refunded"] }]);
  const again = await replayTrial(agent, live);
  expect([again.output, again.replay.miss, runs]).toEqual(["Done.", undefined, 1]);
});

test("generators replay their values, dates, return value and error, and stay synchronous if they were", async () => {
  let runs = 0;
  const tools = replayed({
    *pages() {
      runs++;
      const page = { at: new Date(0), number: 1 };
      yield page;
      yield Object.assign(page, { number: 2 });
      return "last";
    },
    async *broken() {
      runs++;
      yield 1;
      throw Object.assign(new Error("gone"), { code: "EGONE" });
    },
  });
  const agent = async () => {
    const pages = tools.pages();
    const seen = [pages.next().value.number, pages.next().value.at.getTime(), pages.next(), pages.next()];
    try {
      for await (const value of tools.broken()) seen.push(value);
    } catch (error) {
      seen.push(error.code);
    }
    return seen;
  };
  const live = await runTrial(agent);
  const again = await replayTrial(agent, live);
  for (const { output, trace } of [live, again]) {
    expect(output).toEqual([1, 0, { done: true, value: "last" }, { done: true }, 1, "EGONE"]);
    expect(trace.tool_calls).toMatchObject([
      { result: [{ number: 1 }, { number: 2 }, "last"], error: null },
      { result: [1], error: "Error: gone" },
    ]);
  }
  expect(runs).toBe(2);
});

test("reading more of a generator than was recorded ends the case", async () => {
  const { count } = replayed({
    *count() {
      for (let number = 0; ; number++) yield number;
    },
  });
  const reading = (last) => () => {
    for (const number of count()) if (number === last) return number;
  };
  const live = await runTrial(reading(1));
  expect((await replayTrial(reading(1), live)).output).toBe(1);
  expect((await replayTrial(reading(2), live)).error).toContain("read more values from the tool 'count'");
});

test("outside a run, an SDK's tool is what it was", async () => {
  const agents = agentsTool({ ...described, parameters: schema, execute: refund });
  const langChain = langChainTool(refund, { ...described, schema });
  const tools = instrumentTools({ agents, langChain }, { replay: ["refund"] });
  expect(tools.agents.invoke).toBe(agents.invoke);
  expect(tools.langChain).toBeInstanceOf(langChain.constructor);
  expect(await tools.langChain.invoke({ id: "A" })).toBe("refunded A");
});

test.each([
  [[aiTool({ inputSchema: schema, execute: refund })], {}, "item 0 of the list has no name"],
  [aiTool({ inputSchema: schema, execute: refund }), {}, "takes a record or a list"],
  [{ refund: {} }, {}, "'refund' must be a function, or a tool of"],
  [[{ type: "shell", name: "shell" }], { replay: true }, "'shell' has no code that replay could replace"],
  [[refund], { replay: ["pay"] }, "replay names 'pay', but the tools are refund"],
])("bad tools are refused with the cause: %#", (tools, options, message) => {
  expect(() => instrumentTools(tools, options)).toThrow(message);
});
