import { HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

async function gather(stream) {
  let whole;
  for await (const chunk of stream) whole = whole ? whole.concat(chunk) : chunk;
  return whole;
}

export function agent({ streamed }) {
  // All cases share this model, whose queue starts a waiting call from inside whichever call has just ended.
  const shared = new ChatOpenAI({ model: "gpt-4o", temperature: 0, maxConcurrency: 2 });
  const model = shared.bindTools([{ type: "function", function: TOOL }]);
  return async (question) => {
    const messages = [new SystemMessage(SYSTEM), new HumanMessage(question)];
    for (;;) {
      const reply = streamed ? await gather(await model.stream(messages)) : await model.invoke(messages);
      if (reply.tool_calls.length === 0) return reply.text;
      messages.push(reply);
      for (const { id, args } of reply.tool_calls) {
        messages.push(new ToolMessage({ tool_call_id: id, content: JSON.stringify(lookupOrder(args)) }));
      }
    }
  };
}
