import { createGateway, generateText, jsonSchema, stepCountIs, streamText, tool } from "ai";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

export function agent({ streamed }) {
  // A model that is a string goes through this provider, whose address only code can set.
  const model = createGateway({ baseURL: `${process.env.SCRIPTED_MODEL_URL}/v3/ai` })("anthropic/claude-haiku-4.5");
  const lookup = tool({
    description: TOOL.description,
    inputSchema: jsonSchema(TOOL.parameters),
    execute: lookupOrder,
  });
  const settings = { model, temperature: 0, system: SYSTEM, tools: { [TOOL.name]: lookup }, stopWhen: stepCountIs(5) };
  return async (prompt) => {
    if (!streamed) return (await generateText({ ...settings, prompt })).text;
    let failure;
    const { text } = streamText({ ...settings, prompt, onError: ({ error }) => void (failure = error) });
    return Promise.resolve(text).catch((error) => Promise.reject(failure ?? error));
  };
}
