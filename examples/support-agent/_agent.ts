// A shop's support agent: a plain tool loop on the openai SDK. It knows nothing of agentprdiff.
import type OpenAI from "openai";

const SYSTEM_PROMPT = `You are the support agent of an online shop.
Look an order up, and check the refund policy, before you refund it.
Keep your answers short and friendly.`;

const ORDERS: Record<string, object> = {
  1234: { item: "headphones", total: 79.99, status: "delivered" },
  5678: { item: "desk lamp", total: 34.5, status: "in transit", arrives: "Friday" },
};

type Args = { order_id: string; amount?: number };

const TOOLS: Record<string, { description: string; run(args: Args): object }> = {
  lookup_order: {
    description: "Get an order's item, total and status.",
    run: ({ order_id }) => ORDERS[order_id] ?? { error: "no such order" },
  },
  check_policy: {
    description: "Say whether an order may be refunded.",
    run: ({ order_id }) => ({ refundable: order_id === "1234" }),
  },
  refund: {
    description: "Pay an amount in dollars back to the customer.",
    run: ({ amount }) => ({ refunded: amount }),
  },
  send_coupon: {
    description: "Send the customer a coupon for 20% off.",
    run: () => ({ sent: true }),
  },
};

const tools = Object.entries(TOOLS).map(([name, { description }]): OpenAI.ChatCompletionTool => {
  const properties = { order_id: { type: "string" }, ...(name === "refund" && { amount: { type: "number" } }) };
  const parameters = { type: "object", properties, required: Object.keys(properties) };
  return { type: "function", function: { name, description, parameters } };
});

export async function answer(openai: OpenAI, model: string, question: string): Promise<string> {
  const messages: OpenAI.ChatCompletionMessageParam[] = [
    { role: "system", content: SYSTEM_PROMPT },
    { role: "user", content: question },
  ];
  for (let step = 0; step < 8; step++) {
    const reply = (await openai.chat.completions.create({ model, messages, tools })).choices[0]?.message;
    if (!reply?.tool_calls?.length) return reply?.content ?? "";
    messages.push(reply);
    for (const call of reply.tool_calls.filter((call) => call.type === "function")) {
      const result = TOOLS[call.function.name]?.run(JSON.parse(call.function.arguments)) ?? { error: "no such tool" };
      messages.push({ role: "tool", tool_call_id: call.id, content: JSON.stringify(result) });
    }
  }
  throw new Error("no answer after 8 steps");
}
