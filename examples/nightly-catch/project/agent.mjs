// A plain agent of one model call. It imports nothing of ours.
import { readFileSync } from "node:fs";

export async function route(ticket) {
  const messages = [
    { role: "system", content: readFileSync(new URL("prompt.md", import.meta.url), "utf8") },
    { role: "user", content: ticket },
  ];
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: "gpt-4o-mini", messages }),
  });
  return (await response.json()).choices[0].message.content;
}
