import { openai } from "@ai-sdk/openai";
import { generateText, jsonSchema, stepCountIs, streamText, tool } from "ai";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

export function agent({ streamed }) {
  const lookup = tool({
    description: TOOL.description,
    inputSchema: jsonSchema(TOOL.parameters),
    execute: lookupOrder,
  });
  const settings = { model: openai("gpt-4o"), temperature: 0, system: SYSTEM, tools: { [TOOL.name]: lookup } };
  return async (prompt) => {
    const request = { ...settings, prompt, stopWhen: stepCountIs(5) };
    return streamed ? await streamText(request).text : (await generateText(request)).text;
  };
}
