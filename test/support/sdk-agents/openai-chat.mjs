import OpenAI from "openai";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

export function agent({ streamed }) {
  const { completions } = new OpenAI().chat;
  return async (question) => {
    const messages = [
      { role: "system", content: SYSTEM },
      { role: "user", content: question },
    ];
    const request = { model: "gpt-4o", temperature: 0, messages, tools: [{ type: "function", function: TOOL }] };
    for (;;) {
      const completion = await (streamed
        ? completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
        : completions.create(request));
      const { message } = completion.choices[0];
      if (!message.tool_calls?.length) return message.content;
      messages.push(message);
      for (const call of message.tool_calls) {
        const content = JSON.stringify(lookupOrder(JSON.parse(call.function.arguments)));
        messages.push({ role: "tool", tool_call_id: call.id, content });
      }
    }
  };
}
