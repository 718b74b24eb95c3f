import { expect, test } from "vitest";
import { openaiResponses } from "../../../src/capture/providers/openai-responses.js";
import { PIXELS, STORED_PIXELS } from "./media.js";

const parse = (body) =>
  openaiResponses.parseRequest(new URL("https://api.openai.com/v1/responses"), { model: "m", ...body });

test("a string is one user message, after the instructions", () => {
  expect(parse({ input: "Hi", instructions: "Be brief" }).input_messages).toEqual([
    { role: "system", content: "Be brief" },
    { role: "user", content: "Hi" },
  ]);
});

test("references, reasoning and stored history read the same in every run", () => {
  const run = (id, references) =>
    parse({
      previous_response_id: `resp_${id}`,
      input: [
        ...references,
        { type: "function_call", id: `fc_${id}`, status: "completed", call_id: "c", name: "f", arguments: "{}" },
        { type: "function_call_output", call_id: "c", output: "done" },
      ],
    });
  const first = run(1, [{ type: "item_reference", id: "rs_1" }, { id: "msg_1" }]);
  expect(run(2, [{ type: "reasoning", id: "rs_2", encrypted_content: "gAAA", summary: [] }])).toEqual(first);
  expect(first.parameters).toEqual({ previous_response_id: true });
  expect(first.input_messages).toEqual([
    { role: "assistant", tool_calls: [{ id: "c", name: "f", arguments: {} }] },
    { role: "tool", tool_call_id: "c", content: "done" },
  ]);
});

test("a reference still shows that the model spoke", () => {
  const input = [
    { role: "user", content: "a" },
    { type: "item_reference", id: "msg_1" },
    { role: "user", content: "b" },
  ];
  expect(parse({ input }).input_messages.map((message) => message.role)).toEqual(["user", "assistant", "user"]);
});

test("images, files and screenshots are a hash and a size", () => {
  const image_url = `data:image/png;base64,${PIXELS}`;
  const content = [
    { type: "input_image", image_url },
    { type: "input_file", filename: "a.pdf", file_data: PIXELS },
  ];
  const screenshot = { type: "computer_call_output", call_id: "c", output: { type: "computer_screenshot", image_url } };
  expect(
    parse({ input: [{ role: "user", content }, screenshot] }).input_messages.map((message) => message.content),
  ).toEqual([
    [
      { type: "image", ...STORED_PIXELS },
      { type: "file", filename: "a.pdf", ...STORED_PIXELS },
    ],
    [{ type: "image", ...STORED_PIXELS }],
  ]);
});

test("every kind of tool has a name, and an MCP server's login is in neither request nor recording", () => {
  const mcp = { type: "mcp", server_label: "crm", authorization: "hunter2", headers: { "x-key": "hunter2" } };
  const input = [{ type: "additional_tools", role: "developer", tools: [{ type: "custom", name: "patch" }] }];
  const { tools, input_messages } = parse({ tools: [{ type: "web_search" }, mcp], input });
  expect(tools).toEqual([
    { name: "web_search" },
    { name: "mcp", server_label: "crm" },
    { name: "patch", type: "custom" },
  ]);
  expect(input_messages).toEqual([]);
  expect(JSON.stringify(openaiResponses.joinDeltas({ events: [{ response: { tools: [mcp] } }] }))).not.toContain(
    "hunter2",
  );
});

test("calls that the agent must run are told from those that the provider ran", () => {
  const output = [
    { type: "custom_tool_call", call_id: "a", name: "patch", input: "*** Begin" },
    { type: "computer_call", call_id: "b", action: { type: "click" } },
    { type: "shell_call", call_id: "c", action: { commands: ["ls"] } },
    { type: "shell_call_output", call_id: "c", output: [] },
    { type: "mcp_call", name: "search", arguments: "{}" },
  ];
  expect(openaiResponses.parseReply({ json: { output } })).toMatchObject({
    tool_calls: [
      { id: "a", name: "patch", arguments: "*** Begin" },
      { id: "b", name: "computer", arguments: { type: "click" } },
    ],
    provider_tools: ["shell_call", "mcp_call"],
  });
});

test("a stream that is cut keeps its text, and has neither usage nor a finish reason", () => {
  const events = [
    { type: "response.created", response: { model: "m", status: "in_progress", output: [], usage: null } },
    { type: "response.output_item.added", output_index: 0, item: { type: "message", content: [] } },
    ...["Hel", "lo"].map((delta) => ({ type: "response.output_text.delta", output_index: 0, delta })),
  ];
  const unknown = { prompt_tokens: null, completion_tokens: null };
  expect(openaiResponses.parseReply({ events })).toEqual({
    output_text: "Hello",
    tool_calls: [],
    response_model: "m",
    ...unknown,
  });
});

test("items count where the last event leaves them out", () => {
  const done = (name) => ({ type: "response.output_item.done", item: { type: "function_call", call_id: name, name } });
  const events = [done("a"), done("b"), { type: "response.completed", response: { status: "completed", output: [] } }];
  expect(openaiResponses.parseReply({ events }).tool_calls.map((call) => call.name)).toEqual(["a", "b"]);
});

test("an error event with its message at the top is the error", () => {
  expect(openaiResponses.parseReply({ events: [{ type: "error", code: "server_error", message: "Oops" }] }).error).toBe(
    "Oops",
  );
});

test("joining drops log probabilities at every level", () => {
  const logprobs = [{ token: "TKT" }];
  const item = { type: "message", content: [{ type: "output_text", text: "x", logprobs }] };
  const events = [
    { type: "response.output_text.delta", delta: "x", logprobs },
    { part: item.content[0] },
    { item },
    { response: { output: [item] } },
  ];
  for (const body of [{ events }, { json: { output: [item] } }])
    expect(JSON.stringify(openaiResponses.joinDeltas(body))).not.toContain("TKT");
});

test("cache hints are no settings", () => {
  const hints = { prompt_cache_key: "a", prompt_cache_retention: "24h", prompt_cache_options: { mode: "explicit" } };
  expect(parse({ input: "Hi", ...hints })).toEqual(parse({ input: "Hi" }));
});
