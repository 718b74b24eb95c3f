import { GoogleGenAI } from "@google/genai";
import { expect, test } from "vitest";
import { providerFor } from "../../../src/capture/providers/formats.js";
import { gemini } from "../../../src/capture/providers/gemini.js";
import { serve } from "../../support/scripted-model.js";
import { PIXELS, STORED_PIXELS } from "./media.js";

const parse = (body) =>
  gemini.parseRequest(new URL("https://generativelanguage.googleapis.com/v1/models/m:generateContent"), body);
const chunk = (part) => ({ candidates: [{ content: { role: "model", parts: [part] } }] });

test("snake_case keys read as their camelCase twins, and the user's own keys are left alone", () => {
  const request = parse({
    system_instruction: { parts: { text: "Be brief" } },
    generation_config: { max_output_tokens: 5 },
    tools: [
      { function_declarations: [{ name: "find_order" }] },
      { google_search: {} },
      { exaAiSearch: { apiKey: "hunter2" } },
    ],
    contents: [
      { parts: [{ inline_data: { mime_type: "image/png", data: PIXELS } }, { fileData: { fileUri: "gs://a/b" } }] },
      {
        role: "model",
        parts: [{ function_call: { name: "find_order", args: { order_id: 1 } }, thought_signature: "s" }],
      },
      { role: "function", parts: [{ function_response: { name: "find_order", response: { error: "gone" } } }] },
    ],
  });
  expect(request).toEqual({
    provider: "google",
    model: "m",
    parameters: { maxOutputTokens: 5 },
    tools: [{ name: "find_order" }, { name: "googleSearch" }, { name: "exaAiSearch" }],
    input_messages: [
      { role: "system", content: "Be brief" },
      {
        role: "user",
        content: [
          { type: "image", ...STORED_PIXELS },
          { type: "file", url: "gs://a/b" },
        ],
      },
      { role: "assistant", tool_calls: [{ id: null, name: "find_order", arguments: { order_id: 1 } }] },
      { role: "tool", name: "find_order", content: { error: "gone" }, is_error: true },
    ],
  });
});

test.each([
  [
    "/v1/projects/p/locations/l/publishers/google/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
    "gemini-2.5-pro",
  ],
  ["/v1/projects/p/locations/l/endpoints/123:generateContent", "123"],
  ["/v1beta/tunedModels/mine:generateContent", "mine"],
])("the model of %s is %s", (path, model) => {
  const url = new URL(path, "https://aiplatform.googleapis.com");
  expect(providerFor(url).parseRequest(url, {}).model).toBe(model);
});

test("partial arguments fill nested paths of every type", () => {
  const pieces = [
    ["$.to.name", { stringValue: "An" }],
    ["$.to.name", { stringValue: "na" }],
    ["$.items[0].count", { numberValue: 0 }],
    ["$.items[1]", { boolValue: false }],
    ["$['a.b']", { nullValue: "NULL_VALUE" }],
    ["$.far[999999999]", { numberValue: 1 }],
  ].map(([jsonPath, value]) => ({ partialArgs: [{ jsonPath, ...value }], willContinue: true }));
  const events = [{ name: "send", willContinue: true }, ...pieces, {}].map((functionCall) => chunk({ functionCall }));
  const args = { to: { name: "Anna" }, items: [{ count: 0 }, false], "a.b": null, far: [1] };
  expect(gemini.parseReply({ events }).tool_calls).toEqual([{ id: null, name: "send", arguments: args }]);
});

test("joining keeps a signature that came in a last, empty part, and drops log probabilities", () => {
  const events = [chunk({ text: "a" }), chunk({ text: "b" }), chunk({ text: "", thoughtSignature: "s" })];
  events[0].candidates[0].logprobsResult = { chosenCandidates: [{ token: "a" }] };
  expect(gemini.joinDeltas({ events })).toEqual({ events: [chunk({ text: "ab", thoughtSignature: "s" })] });
});

test("a stream sent as one JSON list is read and joined as a list", () => {
  const json = [chunk({ text: "a" }), chunk({ text: "b" })];
  expect(gemini.parseReply({ json }).output_text).toBe("ab");
  expect(gemini.joinDeltas({ json })).toEqual({ json: [chunk({ text: "ab" })] });
});

test("an error after the last event is the error, and the SDK raises it under replay", async () => {
  const error = { error: { code: 503, message: "Overloaded" } };
  const sent = `data: ${JSON.stringify(chunk({ text: "a" }))}\n\n`;
  const body = gemini.decode(Buffer.from(sent + JSON.stringify(error, null, 2)), "text/event-stream");
  expect(gemini.parseReply(body)).toMatchObject({ output_text: "a", error: "Overloaded" });
  const { bytes } = gemini.encode(gemini.joinDeltas(body));
  const { url } = await serve((_, response) => response.end(bytes));
  const { models } = new GoogleGenAI({ apiKey: "k", vertexai: false, httpOptions: { baseUrl: url } });
  const stream = await models.generateContentStream({ model: "m", contents: "Hi" });
  expect((await stream.next()).value.text).toBe("a");
  await expect(stream.next()).rejects.toMatchObject({ name: "ApiError", status: 503 });
});

test("a blocked prompt has no output tokens, where a cut stream has an unknown number", () => {
  const usageMetadata = { promptTokenCount: 9 };
  const blocked = gemini.parseReply({ json: { promptFeedback: { blockReason: "SAFETY" }, usageMetadata } });
  expect(blocked).toMatchObject({ finish_reason: "SAFETY", prompt_tokens: 9, completion_tokens: 0 });
  expect(gemini.parseReply({ events: [{ ...chunk({ text: "a" }), usageMetadata }] }).completion_tokens).toBeNull();
});

test("what is new in every run is not stored: a continuation token, and the code that Google ran", () => {
  const ran = [{ executableCode: { id: "x1", code: "1+1" } }, { codeExecutionResult: { id: "x1", output: "2" } }];
  const request = parse({ contents: [{ role: "model", parts: [...ran, { text: "2" }] }], continuationToken: "c1" });
  expect(request.input_messages).toEqual([{ role: "assistant", content: "2" }]);
  expect(request.parameters).toEqual({ continuationToken: true });
});
