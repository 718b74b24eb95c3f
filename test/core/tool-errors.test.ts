import { expect, test } from "vitest";
import { errorInResult } from "../../src/core/tool-calls.js";

test.each([
  ["OpenAI Agents for Python", "An error occurred while running the tool."],
  ["OpenAI Agents for Node", "An error occurred while running the tool. Please try again."],
  ["LangChain's retries", "Tool 'refund' failed after 3 attempts with KeyError: 'id'. Please try again."],
  ["Pydantic AI", "No such order\n\nFix the errors and try again."],
])("the wording of %s is a tool's error", (_name, text) => {
  expect(errorInResult(text)).toBe(`ToolError: ${text}`);
});

test.each([
  ['{"error":"No such order"}', "No such order"],
  [{ error: "No such order" }, "No such order"],
  [[{ type: "text", text: '{ "error": "No such order" }' }], "No such order"],
  ['{"error":[{"type":"missing"}]}', '[{"type":"missing"}]'],
])("the result %j holds nothing but an error", (result, message) => {
  expect(errorInResult(result)).toBe(`ToolError: ${message}`);
});

test.each([
  ...['{"error":null}', '{"error":""}', '{"error":false}', '{"error":[]}', '{"error":0.02}', '{"error": is a key'],
  ...['{"error":"E42","line":7}', "An error occurred while running the tool. It was fixed in May."],
])("the result %s is an answer", (result) => {
  expect(errorInResult(result)).toBeUndefined();
});
