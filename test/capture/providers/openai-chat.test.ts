import { describe, expect, test } from "vitest";
import { providerFor } from "../../../src/capture/providers/formats.js";
import { chatMessages, openaiChat } from "../../../src/capture/providers/openai-chat.js";
import { openaiResponses } from "../../../src/capture/providers/openai-responses.js";
import { PIXELS, STORED_PIXELS } from "./media.js";

const OPENAI = new URL("https://api.openai.com/v1/chat/completions");
const stream = (...deltas) => ({ events: deltas.map((delta) => ({ choices: [{ index: 0, delta }] })) });
const callsIn = (...deltas) =>
  openaiChat.parseReply(stream(...deltas.map((call) => ({ tool_calls: [call] })))).tool_calls;
const piece = (fields, name, text) => ({ ...fields, function: { name, arguments: text } });

describe("streamed tool calls", () => {
  test("two deltas with index 0 and their own ids are two calls", () => {
    expect(callsIn(piece({ index: 0, id: "a" }, "f", '{"n":1}'), piece({ index: 0, id: "b" }, "f", '{"n":2}'))).toEqual(
      [
        { id: "a", name: "f", arguments: { n: 1 } },
        { id: "b", name: "f", arguments: { n: 2 } },
      ],
    );
  });

  test("whole calls with neither id nor index stay apart", () => {
    const calls = callsIn(piece({ id: "" }, "f", '{"n":1}'), piece({ id: "" }, "f", '{"n":2}'), piece({}, "g", "{}"));
    expect(calls.map((call) => [call.id, call.name, call.arguments])).toEqual([
      [null, "f", { n: 1 }],
      [null, "f", { n: 2 }],
      [null, "g", {}],
    ]);
  });

  test("interleaved deltas go to the call of their index, even where the ids are the same", () => {
    const starts = [0, 1].map((index) => piece({ index, id: "a" }, "f", '{"n":'));
    const calls = callsIn(...starts, piece({ index: 1 }, undefined, "2}"), piece({ index: 0 }, undefined, "1}"));
    expect(calls.map((call) => call.arguments)).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test.each([
    ["the id and name again", { id: "a" }, "f"],
    ["an empty id and name", { id: "" }, ""],
    ["a new id but no name", { id: "b" }, null],
  ])("a delta with %s continues its call", (_what, fields, name) => {
    const calls = callsIn(piece({ index: 0, id: "a" }, "f", '{"n":'), piece({ index: 0, ...fields }, name, '{"m":1}}'));
    expect(calls).toEqual([{ id: "a", name: "f", arguments: { n: { m: 1 } } }]);
  });

  test("empty arguments are {}, and broken ones are kept and marked", () => {
    expect(callsIn(piece({ index: 0, id: "a" }, "f", ""), piece({ index: 1, id: "b" }, "f", '{"q"'))).toEqual([
      { id: "a", name: "f", arguments: {} },
      { id: "b", name: "f", arguments: '{"q"', invalid_arguments: true },
    ]);
  });

  test("a custom tool's free text is not invalid", () => {
    const calls = callsIn(
      { index: 0, id: "a", type: "custom", custom: { name: "sql", input: "SEL" } },
      { index: 0, custom: { input: "ECT" } },
    );
    expect(calls).toEqual([{ id: "a", name: "sql", arguments: "SELECT" }]);
  });

  test("the older function_call is a call with no id", () => {
    const body = stream({ function_call: { name: "f", arguments: "{" } }, { function_call: { arguments: "}" } });
    expect(openaiChat.parseReply(body).tool_calls).toEqual([{ id: null, name: "f", arguments: {} }]);
  });
});

describe("replies", () => {
  test("a refusal is the text", () => {
    expect(openaiChat.parseReply(stream({ content: null, refusal: "I can" }, { refusal: "'t" })).output_text).toBe(
      "I can't",
    );
  });

  test("of several choices the first is the answer, and all survive joining", () => {
    const events = [1, 0, 1, 0].map((index, at) => ({ choices: [{ index, delta: { content: String(at) } }] }));
    expect(openaiChat.parseReply({ events }).output_text).toBe("13");
    expect(openaiChat.joinDeltas({ events }).events.map((event) => event.choices[0].delta.content)).toEqual([
      "13",
      "02",
    ]);
  });

  test("joining drops log probabilities, plain or streamed", () => {
    const logprobs = { content: [{ token: "TKT", bytes: [84, 75, 84] }] };
    const plain = { json: { choices: [{ message: { content: "x" }, logprobs }] } };
    for (const body of [plain, { events: [{ choices: [{ delta: { content: "x" }, logprobs }] }] }]) {
      expect(JSON.stringify(openaiChat.joinDeltas(body))).not.toMatch(/TKT|84/);
    }
  });

  test("OpenRouter's reasoning details are joined, and keep their signature", () => {
    const detail = (fields) => ({ reasoning_details: [{ type: "reasoning.text", format: "f", index: 0, ...fields }] });
    const joined = openaiChat.joinDeltas(
      stream(detail({ text: "TKT" }), detail({ text: "-481" }), detail({ signature: "s" })),
    );
    expect(joined.events[0].choices[0].delta).toEqual({
      role: "assistant",
      ...detail({ text: "TKT-481", signature: "s" }),
    });
  });

  test("10 prompt tokens with 3 cached are 10", () => {
    const usage = { prompt_tokens: 10, completion_tokens: 1, prompt_tokens_details: { cached_tokens: 3 } };
    expect(openaiChat.parseReply({ json: { usage } })).toMatchObject({ prompt_tokens: 10, cached_tokens: 3 });
  });

  test("Groq's usage is found under its own key", () => {
    const events = [{ choices: [], x_groq: { usage: { prompt_tokens: 7, completion_tokens: 2 } } }];
    expect(openaiChat.parseReply({ events })).toMatchObject({ prompt_tokens: 7, completion_tokens: 2 });
  });

  test.each([
    [{ error: "model not found" }, "model not found"],
    [[{ error: { message: "quota" } }], "quota"],
    [{ object: "error", message: "too long" }, "too long"],
    [{ detail: "Not Found" }, "Not Found"],
    [{ error: { code: 7 } }, '{"code":7}'],
    [{ choices: [{ error: { message: "upstream" } }] }, "upstream"],
    [{ choices: [], error: null }, undefined],
  ])("the error in %j is %j", (json, error) => {
    expect(openaiChat.parseReply({ json }).error).toBe(error);
  });

  test("a stream with a BOM, CRLF, comments and no last blank line is read whole", () => {
    const [first, second] = stream({ content: "a" }, { content: "b" }).events.map((event) => JSON.stringify(event));
    const bytes = Buffer.from(`\uFEFF: waiting\r\n\r\ndata:${first}\r\n\r\ndata: ${second}`);
    expect(openaiChat.parseReply(openaiChat.decode(bytes, "text/event-stream")).output_text).toBe("ab");
  });

  test("a key named __proto__ reaches no prototype", () => {
    const delta = JSON.parse('{"__proto__":{"polluted":"yes"}}');
    openaiChat.joinDeltas(stream(delta, delta));
    expect({}.polluted).toBeUndefined();
  });
});

describe("requests", () => {
  test("the ways in which SDKs write one request give one result", () => {
    const schema = { type: "object" };
    const older = {
      model: "m",
      messages: [{ role: "system", content: "Be brief" }],
      tools: [{ type: "function", function: { name: "f", parameters: schema } }],
    };
    const newer = {
      model: "m",
      messages: [
        { role: "developer", content: [{ type: "text", text: "Be brief", cache_control: { type: "ephemeral" } }] },
      ],
      tools: [
        {
          type: "function",
          function: { name: "f", description: "", strict: null, parameters: { ...schema, $schema: "draft-07" } },
        },
      ],
      ...{ stream: true, stream_options: { include_usage: true }, stop: [], seed: null, prompt_cache_key: "run-7" },
    };
    expect(openaiChat.parseRequest(OPENAI, newer)).toEqual(openaiChat.parseRequest(OPENAI, older));
  });

  test("images, audio and files are a hash and a size, and links stay links", () => {
    const content = [
      { type: "text", text: "See" },
      { type: "image_url", image_url: { url: `data:image/png;base64,${PIXELS}`, detail: "auto" } },
      { type: "image_url", image_url: { url: "https://example.com/a.png", detail: "low" } },
      { type: "input_audio", input_audio: { data: PIXELS, format: "wav" } },
      { type: "file", file: { filename: "a.pdf", file_data: `data:application/pdf;base64,${PIXELS}` } },
      { type: "file", file: { file_id: "file-1" } },
      { type: "video_url", video_url: { url: `data:video/mp4;base64,${PIXELS}` } },
    ];
    expect(chatMessages([{ role: "user", content }])[0].content).toEqual([
      { type: "text", text: "See" },
      { type: "image", ...STORED_PIXELS },
      { type: "image", url: "https://example.com/a.png", detail: "low" },
      { type: "audio", ...STORED_PIXELS },
      { type: "file", filename: "a.pdf", ...STORED_PIXELS },
      { type: "file", file_id: "file-1" },
      { type: "video", ...STORED_PIXELS },
    ]);
  });

  test("a login in the settings is left out, but a schema's property of that name is not", () => {
    const response_format = { json_schema: { schema: { properties: { headers: { type: "string" } } } } };
    const data_sources = [{ parameters: { index_name: "docs", authentication: { type: "api_key", key: "hunter2" } } }];
    expect(openaiChat.parseRequest(OPENAI, { response_format, data_sources, api_key: "hunter2" }).parameters).toEqual({
      response_format,
      data_sources: [{ parameters: { index_name: "docs" } }],
    });
  });

  test("on Azure the deployment is the model, and is what a swap changes", () => {
    const url = new URL("https://acme.openai.azure.com/openai/deployments/prod/chat/completions?api-version=1");
    expect(openaiChat.parseRequest(url, { model: "gpt-3.5-turbo" })).toMatchObject({
      provider: "azure",
      model: "prod",
    });
    expect(openaiChat.withModel(url, {}, "cheap").url.href).toBe(url.href.replace("prod", "cheap"));
  });

  test.each([
    ["https://openrouter.ai/api/v1", "openrouter"],
    ["https://api.groq.com/openai/v1", "groq"],
    ["https://api.deepseek.com", "deepseek"],
    ["https://generativelanguage.googleapis.com/v1beta/openai", "google"],
    ["https://gateway.example.com/team", "openai"],
    ["http://localhost:11434/v1", "openai"],
    ["http://127.0.0.1:50123/v1", "openai"],
  ])("%s is served by %s", (base, provider) => {
    const url = new URL(`${base}/chat/completions`);
    expect(providerFor(url).parseRequest(url, {}).provider).toBe(provider);
  });
});

test.each([{ num_cached_tokens: 8 }, { prompt_token_details: { cached_tokens: 8 } }])(
  "Mistral's cached tokens are read from %j",
  (cache) => {
    const reply = openaiChat.parseReply({ json: { usage: { prompt_tokens: 10, ...cache } } });
    expect(reply).toMatchObject({ prompt_tokens: 10, cached_tokens: 8 });
  },
);

test("cached tokens that xAI counts beside the prompt's are added to them, in both formats", () => {
  const cache = { cached_tokens: 90 };
  const chat = openaiChat.parseReply({ json: { usage: { prompt_tokens: 10, prompt_tokens_details: cache } } });
  const response = openaiResponses.parseReply({ json: { usage: { input_tokens: 10, input_tokens_details: cache } } });
  expect([chat.prompt_tokens, response.prompt_tokens]).toEqual([100, 100]);
});
