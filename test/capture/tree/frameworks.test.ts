import { createOpenAI } from "@ai-sdk/openai";
import { tool as graphTool } from "@langchain/core/tools";
import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import {
  Agent,
  tool as agentTool,
  OpenAIResponsesModel,
  run,
  setTraceProcessors,
  setTracingDisabled,
} from "@openai/agents";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { currentTrial } from "../../../src/capture/current-trial.js";
import { differsFrom } from "../../../src/compare/changes.js";
import { clientOf, replayTrial, runTrial } from "../trials.js";
import { askingByName, baselineOf, outline, slowWorld } from "./agents.js";

const INPUT = z.object({ input: z.string() });

/** A subagent gets `<name>_job` as its prompt, and asks for the tool `find_<name>`. */
function script(request) {
  const { content } = request.messages.find(({ role }) => role === "user");
  const job = /^(\w+)_job$/.exec(content)?.[1];
  if (!job || request.messages.at(-1).role === "tool") return askingByName(request);
  return { toolCalls: [{ id: `find_${job}`, name: `find_${job}`, arguments: { input: job } }] };
}

function requesting(pause, running) {
  return (path) => async () => {
    await pause();
    const { recorder } = currentTrial();
    recorder.startHttpCall({ method: "POST", url: `http://shop.test/${path}`, body: null });
    running[path] = recorder.runningTools();
    return path;
  };
}

async function steadyOutline(agent, seed, runs, beforeReplay = () => {}) {
  const first = await runTrial(agent);
  expect(first.error).toBeNull();
  for (let at = 1; at <= runs; at++) {
    seed(at);
    const live = await runTrial(agent);
    beforeReplay();
    for (const { trace } of [live, await replayTrial(agent, first)]) {
      expect(outline(trace)).toEqual(outline(first.trace));
      expect(differsFrom(baselineOf(first.trace), trace, [])).toBe(false);
    }
  }
  return outline(first.trace);
}

test.each([false, true])(
  "OpenAI Agents names handoffs and agents as tools, traced or not (stream: %s)",
  async (stream) => {
    const {
      model: server,
      pause,
      seed,
    } = await slowWorld((request) => {
      const names = request.tools.map(({ name }) => name);
      if (names.includes("transfer_to_planner")) return { toolCalls: [{ id: "hand", name: "transfer_to_planner" }] };
      const isHandedOver = request.messages.at(-1).tool_call_id === "hand";
      return script(isHandedOver ? { messages: request.messages.slice(0, -2) } : request);
    });
    const running = {};
    const requests = requesting(pause, running);
    const model = new OpenAIResponsesModel(clientOf(server), "gpt-4o");
    const finder = (name) => {
      const find = agentTool({ name: `find_${name}`, description: "", parameters: INPUT, execute: requests(name) });
      return new Agent({ name: `${name} desk`, model, tools: [find] }).asTool({ toolName: name, toolDescription: "" });
    };
    const planner = new Agent({ name: "planner", model, tools: [finder("flights"), finder("hotels")] });
    const triage = new Agent({ name: "triage", model, handoffs: [planner] });
    const agent = async () => {
      const result = await run(triage, "flights hotels", { stream });
      await result.completed;
      return result.finalOutput;
    };
    setTraceProcessors([]);
    setTracingDisabled(false);
    expect(await steadyOutline(agent, seed, 2, () => setTracingDisabled(true))).toMatchObject({
      tools: [
        "transfer_to_planner by triage in triage",
        "flights by planner in planner",
        "hotels by planner in planner",
        "find_flights by flights desk in flights desk",
        "find_hotels by hotels desk in hotels desk",
      ],
      requests: ["/flights by flights desk in find_flights", "/hotels by hotels desk in find_hotels"],
      spans: ["triage", "planner", "flights desk in flights", "hotels desk in hotels"],
    });
    expect(running).toEqual({ flights: ["find_flights"], hotels: ["find_hotels"] });
  },
);

test("a LangGraph fan-out gives one trace in 20 runs, with its nodes and subgraphs as agents", async () => {
  const { model, pause, seed } = await slowWorld(script);
  const running = {};
  const requests = requesting(pause, running);
  const llm = new ChatOpenAI({ model: "gpt-4o", apiKey: "test", configuration: { baseURL: `${model.url}/v1` } });
  const searching = (name) => {
    const subgraph = createReactAgent({
      llm,
      tools: [graphTool(requests(name), { name: `find_${name}`, schema: INPUT })],
    });
    return async () => {
      await pause();
      return { found: [(await subgraph.invoke({ messages: [`${name}_job`] })).messages.at(-1).content] };
    };
  };
  const graph = new StateGraph(
    Annotation.Root({ found: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }) }),
  )
    .addNode("flights", searching("flights"))
    .addNode("hotels", searching("hotels"))
    .addNode("save", async () => ({ found: [await requests("save")()] }))
    .addEdge(START, "flights")
    .addEdge(START, "hotels")
    .addEdge(["flights", "hotels"], "save")
    .addEdge("save", END)
    .compile();
  expect(await steadyOutline(() => graph.invoke({}), seed, 20)).toMatchObject({
    tools: ["find_flights by flights in agent", "find_hotels by hotels in agent"],
    requests: ["/flights by flights in find_flights", "/hotels by hotels in find_hotels", "/save by save in save"],
  });
  expect(running.flights).toContain("find_flights");
  expect(running.save).toEqual([]);
});

test.each([generateText, streamText])(
  "the AI SDK's agents inside tools go by those tools' names (%#)",
  async (generate) => {
    const { model: server, pause, seed } = await slowWorld(script);
    const running = {};
    const requests = requesting(pause, running);
    const model = createOpenAI({ baseURL: `${server.url}/v1`, apiKey: "test" }).chat("gpt-4o");
    const converse = async (prompt, tools, more) =>
      (await generate({ model, prompt, tools, stopWhen: stepCountIs(3), ...more })).text;
    const finder = (name) =>
      tool({
        inputSchema: INPUT,
        async execute({ input }) {
          await pause();
          return converse(input, { [`find_${name}`]: tool({ inputSchema: INPUT, execute: requests(name) }) });
        },
      });
    const tools = { flights: finder("flights"), hotels: finder("hotels") };
    const agent = () => converse("flights hotels", tools, { experimental_onToolCallFinish: requests("log") });
    expect(await steadyOutline(agent, seed, 4)).toMatchObject({
      tools: ["flights", "hotels", "find_flights by flights in flights", "find_hotels by hotels in hotels"],
      requests: ["/flights by flights in find_flights", "/log", "/hotels by hotels in find_hotels", "/log"],
    });
    expect(running).toEqual({ flights: ["find_flights"], hotels: ["find_hotels"], log: [] });
  },
);
