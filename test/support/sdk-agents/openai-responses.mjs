import OpenAI from "openai";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

export function agent({ streamed }) {
  const { responses } = new OpenAI();
  return async (question) => {
    const input = [{ role: "user", content: question }];
    const tools = [{ type: "function", ...TOOL }];
    const request = { model: "gpt-4o", temperature: 0, instructions: SYSTEM, input, tools };
    for (;;) {
      const response = await (streamed ? responses.stream(request).finalResponse() : responses.create(request));
      const calls = response.output.filter((item) => item.type === "function_call");
      if (calls.length === 0) return response.output_text;
      input.push(...response.output);
      for (const call of calls) {
        const output = JSON.stringify(lookupOrder(JSON.parse(call.arguments)));
        input.push({ type: "function_call_output", call_id: call.call_id, output });
      }
    }
  };
}
