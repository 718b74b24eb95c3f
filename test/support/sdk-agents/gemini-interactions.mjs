import { GoogleGenAI } from "@google/genai";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

async function gather(events) {
  const steps = [];
  const inputs = [];
  for await (const { index, step, delta = {} } of events) {
    if (step) steps[index] = { ...step, ...(step.type === "model_output" && { content: [] }) };
    if (delta.type === "text") steps[index].content.push(delta);
    if (delta.type === "arguments_delta") inputs[index] = (inputs[index] ?? "") + delta.arguments;
  }
  return steps.map((step, at) => (inputs[at] ? { ...step, arguments: JSON.parse(inputs[at]) } : step));
}

export function agent({ streamed }) {
  const { interactions } = new GoogleGenAI({ apiKey: process.env.GEMINI_API_KEY });
  const settings = {
    model: "gemini-2.5-flash",
    system_instruction: SYSTEM,
    generation_config: { temperature: 0 },
    tools: [{ type: "function", ...TOOL }],
  };
  return async (question) => {
    const input = [{ type: "user_input", content: [{ type: "text", text: question }] }];
    for (;;) {
      const response = await interactions.create({ ...settings, input, stream: streamed });
      const steps = streamed ? await gather(response) : response.steps;
      const calls = steps.filter((step) => step.type === "function_call");
      if (calls.length === 0)
        return steps
          .flatMap((step) => step.content ?? [])
          .map(({ text }) => text)
          .join("");
      const answer = (call) => ({
        type: "function_result",
        call_id: call.id,
        name: call.name,
        result: lookupOrder(call.arguments),
      });
      input.push(...steps, ...calls.map(answer));
    }
  };
}
