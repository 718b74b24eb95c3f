// The task that every SDK's agent is given. Each file beside this one exports `agent({ streamed })`.
export const SYSTEM = "You answer questions about orders politely.";

export const TOOL = {
  name: "lookup_order",
  description: "Finds an order",
  parameters: { type: "object", properties: { id: { type: "string" } }, required: ["id"], additionalProperties: false },
};

export function lookupOrder({ id }) {
  return { id, status: "shipped" };
}
