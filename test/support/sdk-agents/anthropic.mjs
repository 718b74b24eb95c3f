import Anthropic from "@anthropic-ai/sdk";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

export function agent({ streamed }) {
  const client = new Anthropic();
  return async (question) => {
    const messages = [{ role: "user", content: question }];
    const system = [{ type: "text", text: SYSTEM, cache_control: { type: "ephemeral" } }];
    const tools = [{ name: TOOL.name, description: TOOL.description, input_schema: TOOL.parameters }];
    const request = { model: "claude-haiku-4-5", temperature: 0, max_tokens: 500, system, messages, tools };
    for (;;) {
      const { content } = await (streamed
        ? client.messages.stream(request).finalMessage()
        : client.messages.create(request));
      const calls = content.filter((block) => block.type === "tool_use");
      if (calls.length === 0) return content.map((block) => block.text ?? "").join("");
      const answer = ({ id, input }) => ({
        type: "tool_result",
        tool_use_id: id,
        content: JSON.stringify(lookupOrder(input)),
      });
      messages.push({ role: "assistant", content }, { role: "user", content: calls.map(answer) });
    }
  };
}
