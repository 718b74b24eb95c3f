import { expect, test } from "vitest";
import { modelCallOf, readModelRequest } from "../../src/capture/request.js";
import { errorInResult } from "../../src/core/tool-calls.js";

test.each([
  ["OpenAI Agents for Python", "An error occurred while running the tool."],
  ["OpenAI Agents for Node", "An error occurred while running the tool. Please try again."],
  ["LangChain's retries", "Tool 'refund' failed after 3 attempts with KeyError: 'id'. Please try again."],
  ["Pydantic AI", "No such order\n\nFix the errors and try again."],
])("the wording of %s is a tool's error", (_name, text) => {
  expect(errorInResult(text)).toBe(`ToolError: ${text}`);
});

test.each(['{"error":"No such order"}', "An error occurred while running the tool. It was fixed in May."])(
  "the result %s is an answer",
  (result) => expect(errorInResult(result)).toBeUndefined(),
);

test.each([
  ["pydantic-ai/2.0.0", '{"error":"No such order"}', true],
  ["pydantic-ai/2.0.0", '{"error":"E42","line":7}', undefined],
  ["OpenAI/JS 6.49.0", '{"error":"No such order"}', undefined],
])("from %s, the result %s is flagged as an error: %s", (client, content, flag) => {
  const body = JSON.stringify({ model: "m", messages: [{ role: "tool", tool_call_id: "a", content }] });
  const headers = new Headers({ "user-agent": client });
  const request = { method: "POST", url: "https://model.test/v1/chat/completions", headers, body };
  expect(readModelRequest(request, modelCallOf(request)).parsed.input_messages[0].is_error).toBe(flag);
});
