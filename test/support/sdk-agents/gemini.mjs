import { GoogleGenAI } from "@google/genai";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

export function agent({ streamed }) {
  const { chats } = new GoogleGenAI({ apiKey: process.env.GEMINI_API_KEY });
  const declaration = { name: TOOL.name, description: TOOL.description, parametersJsonSchema: TOOL.parameters };
  const config = { temperature: 0, systemInstruction: SYSTEM, tools: [{ functionDeclarations: [declaration] }] };
  return async (question) => {
    // A chat keeps each chunk of a stream as a turn of its own, so its history depends on how the stream was cut.
    const chat = chats.create({ model: "gemini-2.5-flash", config });
    for (let message = question; ; ) {
      const chunks = streamed ? await chat.sendMessageStream({ message }) : [await chat.sendMessage({ message })];
      const parts = [];
      for await (const chunk of chunks) parts.push(...chunk.candidates[0].content.parts);
      const calls = parts.flatMap((part) => part.functionCall ?? []);
      if (calls.length === 0) return parts.map((part) => (part.thought ? "" : part.text)).join("");
      message = calls.map(({ name, args }) => ({ functionResponse: { name, response: lookupOrder(args) } }));
    }
  };
}
