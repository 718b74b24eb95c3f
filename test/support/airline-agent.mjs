/** Plays the user and the tools from a conversation, and asks the model for each of the assistant's messages. */
export async function playConversation(name, conversation, { prompt, url }) {
  const messages = [{ role: "system", content: prompt }];
  let reply;
  for (const message of conversation.slice(1)) {
    if (message.role === "assistant") {
      const response = await fetch(`${url}/chat/completions`, {
        method: "POST",
        headers: { "content-type": "application/json", "x-conversation": name },
        body: JSON.stringify({ model: "gpt-4o", messages }),
      });
      const { content, tool_calls } = (await response.json()).choices[0].message;
      reply = { role: "assistant", content, tool_calls };
      messages.push(reply);
    } else messages.push(message.role === "tool" ? answer(reply.tool_calls[0], message) : message);
  }
  return reply.content;
}

/** The tool confirms the cabin that it was asked for. */
function answer(call, message) {
  const { cabin } = JSON.parse(call.function.arguments);
  const content = cabin ? message.content.replace(/"cabin": "\w+"/, `"cabin": "${cabin}"`) : message.content;
  return { ...message, tool_call_id: call.id, content };
}
