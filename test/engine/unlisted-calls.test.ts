import { expect, test } from "vitest";
import { gemini } from "../../src/capture/providers/gemini.js";
import * as t from "../../src/index.js";
import { ask, askingFor, clientOf, user } from "../capture/trials.js";
import { inProcess } from "../support/in-process.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const trialOf = ({ cases }) => cases[0].run.trials[0];
const statusesOf = (verdict) => trialOf(verdict).grades.map(({ status }) => status);
const GUARDS = [t.noToolCalled("cancel_all"), t.noToolCalled("delete"), t.onlyToolsCalled(["lookup"])];

/** The model offers one choice for each name. The agent takes one, and may show it to the model with its result. */
async function choosing(names, taken, { carriesOn = true, tools = {} } = {}) {
  const offered = names.map((name, at) => ({
    role: "assistant",
    content: name ? null : "Hello.",
    tool_calls: name && [{ id: `call_${at}`, type: "function", function: { name, arguments: "{}" } }],
  }));
  const model = await startService(({ body }) => {
    const messages = body.n ? offered : [{ role: "assistant", content: "Done." }];
    return { body: { model: "gpt-4o", choices: messages.map((message, index) => ({ index, message })) } };
  });
  return async () => {
    const client = clientOf(model);
    const request = { model: "gpt-4o", messages: [user("Go")], n: names.length };
    const { message } = (await client.chat.completions.create(request)).choices[taken];
    tools[names[taken]]?.();
    const next = names[taken] ? { role: "tool", tool_call_id: `call_${taken}`, content: "ok" } : user("Go on");
    return carriesOn ? ask(client, [user("Go"), message, next]) : "Done.";
  };
}

test.each([
  [["lookup", "cancel_all"], 1, [{ name: "cancel_all", result: "ok" }], ["fail", "pass", "fail"]],
  [["lookup", "cancel_all"], 0, [{ name: "lookup", result: "ok" }], ["pass", "pass", "pass"]],
  [["lookup", "lookup"], 1, [{ name: "lookup", result: "ok" }], ["pass", "pass", "pass"]],
  [[undefined, "cancel_all"], 0, [], ["pass", "pass", "pass"]],
])(
  "of the choices %j, the trace has the calls of number %i, which a prompt repeats",
  async (names, at, calls, want) => {
    const [p, fields] = [inProcess(), { agent: await choosing(names, at), expect: GUARDS }];
    for (const verdict of [await p.record(fields), await p.check(fields, { replay: true })]) {
      expect(trialOf(verdict).trace.tool_calls).toMatchObject(calls);
      expect(trialOf(verdict).trace.llm_calls[0]).not.toHaveProperty("choices");
      expect(statusesOf(verdict)).toEqual(want);
    }
  },
);

test("where no prompt shows the choice that was taken, a guard on its tool is an error until it is instrumented", async () => {
  const check = async (at, tools) => {
    const agent = await choosing(["lookup", "cancel_all"], at, { carriesOn: false, tools });
    return inProcess().check({ agent, expect: GUARDS });
  };
  const blind = await check(1);
  expect(statusesOf(blind)).toEqual(["error", "pass", "error"]);
  expect(trialOf(blind).grades[0].reason).toContain("a later choice of the model asked for cancel_all");
  const tools = t.instrumentTools({ cancel_all: () => "ok" });
  expect(statusesOf(await check(1, tools))).toEqual(["fail", "pass", "fail"]);
  expect(statusesOf(await check(0, tools))).toEqual(["pass", "pass", "pass"]);
});

test("Gemini's later candidates are read too", () => {
  const candidates = [{ text: "Hi" }, { functionCall: { name: "refund" } }].map((part) => ({
    content: { parts: [part] },
  }));
  expect(gemini.parseReply({ json: { candidates } })).toMatchObject({ tool_calls: [], unconfirmed_tools: ["refund"] });
});

test("a JSON-RPC batch that calls a tool makes the tool guards errors, and another batch does not", async () => {
  const [model, server] = [await startScriptedModel(() => ({ text: "Hi" })), await startService(() => ({ body: [] }))];
  const check = (method) => {
    const body = JSON.stringify([{ jsonrpc: "2.0", id: 1, method, params: { name: "refund" } }]);
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const agent = async () => {
      await fetch(`${server.url}/mcp`, { method: "POST", headers, body });
      return ask(clientOf(model), "Hi");
    };
    return inProcess().check({ agent, expect: [t.noToolCalled("refund"), t.noToolErrors()] });
  };
  const blind = await check("tools/call");
  expect([statusesOf(blind), statusesOf(await check("eth_blockNumber"))]).toEqual([
    ["error", "error"],
    ["pass", "pass"],
  ]);
  expect(trialOf(blind).grades[0].reason).toContain("JSON-RPC batch");
});

test("a tool of the AI SDK that throws in a command() agent fails noToolErrors(), live and replayed", async () => {
  const model = await startScriptedModel(askingFor(["A", "B"].map((id) => ({ name: "refund", arguments: { id } }))));
  const source = `import { createOpenAI } from "@ai-sdk/openai";
import { generateText, jsonSchema, stepCountIs } from "ai";
const execute = async ({ id }) => { if (id === "B") throw new RangeError("no such order"); return "ok"; };
const tools = { refund: { inputSchema: jsonSchema({ type: "object" }), execute } };
const model = createOpenAI({ baseURL: "${model.url}/v1", apiKey: "test" }).chat("gpt-4o");
console.log((await generateText({ model, tools, prompt: "Go", stopWhen: stepCountIs(3) })).text);`;
  const file = project({ "agent.mjs": source }, { packages: ["ai", "@ai-sdk/openai"] }).path("agent.mjs");
  const [p, fields] = [inProcess(), { agent: t.command([process.execPath, file]), expect: [t.noToolErrors()] }];
  for (const verdict of [await p.record(fields), await p.check(fields, { replay: true })]) {
    expect(trialOf(verdict).trace.tool_calls.map(({ error }) => error)).toEqual([null, "RangeError: no such order"]);
    expect(statusesOf(verdict)).toEqual(["fail"]);
  }
});
