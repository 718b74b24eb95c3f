import { expect, test } from "vitest";
import { anthropic } from "../../../src/capture/providers/anthropic.js";
import { providerFor } from "../../../src/capture/providers/formats.js";
import { PIXELS, STORED_PIXELS } from "./media.js";

const parse = (body) => anthropic.parseRequest(new URL("https://api.anthropic.com/v1/messages"), body);
const start = { type: "message_start", message: { usage: { input_tokens: 10, output_tokens: 1 } } };

test.each([{}, { input_tokens: 10 }, { input_tokens: null }])(
  "a last delta with 5 out and %j gives 10 in and 5 out",
  (more) => {
    const events = [start, { type: "message_delta", usage: { output_tokens: 5, ...more } }];
    expect(anthropic.parseReply({ events })).toMatchObject({ prompt_tokens: 10, completion_tokens: 5 });
  },
);

test("a stream that fails has its error, and an unknown output count", () => {
  const events = [start, { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }];
  expect(anthropic.parseReply({ events })).toMatchObject({
    error: "Overloaded",
    prompt_tokens: 10,
    completion_tokens: null,
  });
});

test("10 input tokens with 3 cached are 13", () => {
  const usage = { input_tokens: 10, cache_read_input_tokens: 3, output_tokens: 1 };
  expect(anthropic.parseReply({ json: { usage } })).toMatchObject({ prompt_tokens: 13, cached_tokens: 3 });
});

test("the tokens spent on compacting the history are counted", () => {
  const own = { input_tokens: 10, output_tokens: 5 };
  const iterations = [
    { type: "compaction", input_tokens: 900, output_tokens: 70 },
    { type: "message", ...own },
  ];
  expect(anthropic.parseReply({ json: { usage: { ...own, iterations } } })).toMatchObject({
    prompt_tokens: 910,
    completion_tokens: 75,
  });
});

test("a tool that Anthropic ran is no call of the agent's, and its echo is left out of the next prompt", () => {
  const content = [
    { type: "redacted_thinking", data: "Eu0C" },
    { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: {} },
    { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [{ encrypted_content: "Eq" }] },
    { type: "text", text: "It is ", citations: [{ encrypted_index: "Eo" }] },
    { type: "text", text: "sunny" },
  ];
  expect(anthropic.parseReply({ json: { content } })).toMatchObject({
    output_text: "It is sunny",
    tool_calls: [],
    provider_tools: ["web_search"],
  });
  expect(parse({ messages: [{ role: "assistant", content }] }).input_messages).toEqual([
    { role: "assistant", content: "It is sunny" },
  ]);
});

test("each result is its own message, before what else the user said", () => {
  const source = { type: "base64", media_type: "image/png", data: PIXELS };
  const content = [
    { type: "tool_result", tool_use_id: "a", content: [{ type: "text", text: "No such order" }], is_error: true },
    { type: "tool_result", tool_use_id: "b", content: [{ type: "image", source }] },
    { type: "document", title: "Terms", source, cache_control: { type: "ephemeral" } },
  ];
  expect(parse({ messages: [{ role: "user", content }] }).input_messages).toEqual([
    { role: "tool", tool_call_id: "a", content: "No such order", is_error: true },
    { role: "tool", tool_call_id: "b", content: [{ type: "image", ...STORED_PIXELS }] },
    { role: "user", content: [{ type: "file", title: "Terms", ...STORED_PIXELS }] },
  ]);
});

test("logins, and ids from earlier answers, stay out of the parameters", () => {
  const { parameters } = parse({
    mcp_servers: [{ name: "crm", authorization_token: "hunter2" }],
    container: "container_1",
    thread: { type: "continue", previous_message_id: "msg_1" },
    diagnostics: { previous_message_id: "msg_1" },
  });
  expect(parameters).toEqual({ mcp_servers: [{ name: "crm" }], container: true, thread: { type: "continue" } });
});

test("on Vertex AI the model is in the path", () => {
  const url = new URL(
    "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models/claude-a@1:streamRawPredict",
  );
  const body = { anthropic_version: "vertex-2023-10-16", messages: [], stream: true };
  expect(providerFor(url, body).parseRequest(url, body)).toEqual({
    provider: "google",
    model: "claude-a@1",
    input_messages: [],
  });
  const swapped = anthropic.withModel(url, body, "claude-b@2");
  expect([swapped.url.href, swapped.body]).toEqual([url.href.replace("a@1", "b@2"), body]);
});

test("a stream that falls back to another model names the one that answered", () => {
  const fallback = { type: "fallback", from: { model: "first" }, to: { model: "second" } };
  const events = [
    { type: "message_start", message: { model: "first" } },
    { type: "content_block_start", index: 0, content_block: fallback },
  ];
  expect(anthropic.parseReply({ events }).response_model).toBe("second");
});

test("a tool's result with the status failed is an error", () => {
  const content = [{ type: "tool_result", tool_use_id: "t", content: "No", status: "failed" }];
  expect(parse({ messages: [{ role: "user", content }] }).input_messages).toMatchObject([{ is_error: true }]);
});

test("a tool call whose block closes as incomplete is no call", () => {
  const events = [
    start,
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: "t", name: "pay", input: {} } },
    { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: '{"usd' } },
    { type: "content_block_stop", index: 0, incomplete: true },
  ];
  expect(anthropic.parseReply({ events }).tool_calls).toEqual([]);
});
