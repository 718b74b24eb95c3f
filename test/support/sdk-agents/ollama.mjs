import { Ollama } from "ollama";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

export function agent({ streamed }) {
  const client = new Ollama({ host: process.env.SCRIPTED_MODEL_URL });
  const settings = { model: "qwen3", options: { temperature: 0 }, tools: [{ type: "function", function: TOOL }] };
  return async (question) => {
    const messages = [
      { role: "system", content: SYSTEM },
      { role: "user", content: question },
    ];
    for (;;) {
      const response = await client.chat({ ...settings, messages, stream: streamed });
      const said = { role: "assistant", content: "", tool_calls: [] };
      for await (const { message } of streamed ? response : [response]) {
        said.content += message.content;
        said.tool_calls.push(...(message.tool_calls ?? []));
      }
      if (said.tool_calls.length === 0) return said.content;
      const answer = ({ function: call }) => ({
        role: "tool",
        tool_name: call.name,
        content: JSON.stringify(lookupOrder(call.arguments)),
      });
      messages.push(said, ...said.tool_calls.map(answer));
    }
  };
}
