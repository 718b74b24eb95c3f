/** The scripted model's side of the task: look up the order that the question names, then report it. */
export function answerAboutOrders({ messages }) {
  const [id] = /A-\d+/.exec(messages.find((message) => message.role === "user").content);
  if (messages.at(-1).role === "tool") {
    return { text: `Order ${id} has shipped. ✓`, usage: { prompt: 200, completion: 20, cached: 64 } };
  }
  const toolCalls = [{ name: "lookup_order", arguments: { id } }];
  return { reasoning: "A lookup is due.", text: "Let me look.", toolCalls, usage: { prompt: 100, completion: 10 } };
}
