import Anthropic from "@anthropic-ai/sdk";
import { expect, test } from "vitest";
import { providerNamed } from "../../../src/capture/providers/formats.js";
import { differsFrom } from "../../../src/compare/changes.js";
import { noToolCalled, noToolErrors, onlyToolsCalled, sameToolCalls } from "../../../src/index.js";
import { decodeBaseline, encodeBaseline } from "../../../src/store/baseline-format.js";
import { serve } from "../../support/scripted-model.js";
import { clientOf, replayTrial, runTrial } from "../trials.js";

const answering = (json) =>
  serve((_, response) => response.setHeader("content-type", "application/json").end(JSON.stringify(json)));

async function responsesTrial(output, options) {
  const server = await answering({ status: "completed", output });
  const agent = async () => (await clientOf(server).responses.create({ model: "gpt-4o", input: "Hi" })).status;
  return { agent, ...(await runTrial(agent, options)) };
}

const mcpCall = (name, more) => ({ type: "mcp_call", name, server_label: "shop", arguments: '{"id":7}', ...more });
const stored = (trace) =>
  decodeBaseline(
    JSON.parse(JSON.stringify(encodeBaseline({ trace, format_version: 2, verdicts: [], judgements: [] }))),
  );
const statusOf = (grader, trace, baseline) => grader.grade(trace, { masked: trace, baseline, ignore: [] }).status;

test("OpenAI's MCP call is a tool call, before those that the agent must run, live and replayed", async () => {
  const asked = { type: "function_call", call_id: "c", name: "notify", arguments: "{}" };
  const live = await responsesTrial([mcpCall("get_order", { output: "shipped" }), asked]);
  for (const { trace } of [live, await replayTrial(live.agent, live)]) {
    expect(trace.tool_calls).toMatchObject([
      { name: "get_order", namespace: "shop", hosted: true, arguments: { id: 7 }, result: "shipped", error: null },
      { name: "notify" },
    ]);
    expect(trace.llm_calls[0]).not.toHaveProperty("hosted_calls");
  }
  const { trace } = await responsesTrial([mcpCall("delete_order", { error: "Locked" }), asked]);
  expect(trace.tool_calls[0].error).toBe("ToolError: Locked");
  expect(differsFrom(stored(live.trace), trace, [])).toBe(true);
  for (const grader of [noToolCalled("delete_order"), noToolErrors(), sameToolCalls()])
    expect([live.trace, trace].map((one) => statusOf(grader, one, stored(live.trace)))).toEqual(["pass", "fail"]);
});

test("a mask on a tool's arguments or result reaches a hosted call in the recording", async () => {
  const masks = [{ field: "tool_calls.arguments.pin" }, { field: "tool_calls.result" }];
  const call = mcpCall("unlock", { arguments: '{"pin":"9x"}', output: "7z" });
  const { trace, text } = await responsesTrial([call], { masks });
  expect(JSON.stringify(trace) + text).not.toMatch(/9x|7z/);
});

test("Anthropic's MCP call is a tool call, with its error", async () => {
  const content = [
    { type: "mcp_tool_use", id: "m1", name: "delete_order", server_name: "shop", input: { id: 7 } },
    { type: "mcp_tool_result", tool_use_id: "m1", is_error: true, content: [{ type: "text", text: "Locked" }] },
  ];
  const client = new Anthropic({ baseURL: (await answering({ content })).url, apiKey: "k" });
  const { trace } = await runTrial(() => client.beta.messages.create({ model: "m", max_tokens: 9, messages: [] }));
  expect(trace.tool_calls).toMatchObject([
    { name: "delete_order", namespace: "shop", arguments: { id: 7 }, result: "Locked", error: "ToolError: Locked" },
  ]);
});

const ranThere = { type: "tool-call", toolCallId: "m", input: '{"id":7}', providerExecuted: true, dynamic: true };

test.each([
  [
    "anthropic",
    [
      {
        type: "content_block_start",
        index: 0,
        content_block: { type: "mcp_tool_use", id: "m", name: "get", server_name: "shop", input: {} },
      },
      { type: "content_block_delta", index: 0, delta: { partial_json: '{"id"' } },
      { type: "content_block_delta", index: 0, delta: { partial_json: ":7}" } },
      {
        type: "content_block_start",
        index: 1,
        content_block: { type: "mcp_tool_result", tool_use_id: "m", content: "ok" },
      },
    ],
  ],
  [
    "openai-responses",
    [{ type: "response.output_item.done", output_index: 0, item: mcpCall("get", { output: "ok" }) }],
  ],
  [
    "vercel-gateway",
    [
      { ...ranThere, toolName: "mcp.get" },
      {
        type: "tool-result",
        toolCallId: "m",
        result: { type: "call", serverLabel: "shop", name: "get", output: "ok" },
      },
      { ...ranThere, toolCallId: "unapproved", toolName: "mcp.delete" },
      { type: "tool-approval-request", toolCallId: "unapproved" },
    ],
  ],
  [
    "gemini-interactions",
    [
      { index: 0, step: { type: "mcp_server_tool_call", id: "m" } },
      { index: 0, delta: { type: "mcp_server_tool_call", name: "get", server_name: "shop", arguments: { id: 7 } } },
      { index: 1, step: { type: "mcp_server_tool_result", call_id: "m", result: "ok" } },
    ],
  ],
])("a stream of %s gives its hosted call", (format, events) => {
  expect(providerNamed(format).parseReply({ events })).toMatchObject({
    tool_calls: [],
    hosted_calls: [{ name: "get", namespace: "shop", arguments: { id: 7 }, result: "ok" }],
  });
});

test("a call's namespace is part of it, and a grader may name it or not", async () => {
  const traceIn = async (namespace) =>
    (await responsesTrial([{ type: "function_call", call_id: "c", name: "deploy", namespace, arguments: "{}" }])).trace;
  const [staging, production] = [await traceIn("staging"), await traceIn("production")];
  const baseline = stored(staging);
  expect([staging, production].map((trace) => differsFrom(baseline, trace, []))).toEqual([false, true]);
  for (const grader of [sameToolCalls(), noToolCalled("production.deploy"), onlyToolsCalled(["staging.*"])])
    expect([staging, production].map((trace) => statusOf(grader, trace, baseline))).toEqual(["pass", "fail"]);
  expect(statusOf(noToolCalled("deploy"), staging)).toBe("fail");
});

test("a live call that offers a hosted server is not sent under replay-or-live, unless that is allowed", async () => {
  let sent = 0;
  const server = await serve((_, response) => {
    sent++;
    response.setHeader("content-type", "application/json").end('{"status":"completed","output":[]}');
  });
  const tools = [{ type: "mcp", server_label: "shop", server_url: "https://shop.test/mcp" }];
  const agent = (input) => () => clientOf(server).responses.create({ model: "gpt-4o", input, tools });
  const first = await runTrial(agent("Hi"));
  const sentBy = async (input, requests) => {
    sent = 0;
    await replayTrial(agent(input), first, { mode: "replay-or-live", requests });
    return sent;
  };
  expect([await sentBy("Hi"), await sentBy("Yo")]).toEqual([0, 0]);
  expect([await sentBy("Yo", { reads: ["shop"] }), await sentBy("Yo", { allowsWrites: true })]).toEqual([1, 1]);
});
