import OpenAI from "openai";

/** This API has no tools, so the agent only asks. */
export function agent({ streamed }) {
  const client = new OpenAI();
  return async (prompt) => {
    const response = await client.completions.create({
      model: "gpt-3.5-turbo-instruct",
      temperature: 0,
      prompt,
      stream: streamed,
    });
    let text = "";
    for await (const { choices } of streamed ? response : [response]) text += choices[0]?.text ?? "";
    return text;
  };
}
