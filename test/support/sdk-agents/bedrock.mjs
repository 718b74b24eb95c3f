import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { FetchHttpHandler } from "@smithy/fetch-http-handler";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

async function gather({ stream }) {
  const blocks = [];
  for await (const event of stream) {
    const { contentBlockIndex: at, start, delta } = event.contentBlockStart ?? event.contentBlockDelta ?? {};
    if (start?.toolUse) blocks[at] = { toolUse: { ...start.toolUse, input: "" } };
    if (delta?.toolUse) blocks[at].toolUse.input += delta.toolUse.input;
    if (delta?.text) blocks[at] = { text: (blocks[at]?.text ?? "") + delta.text };
  }
  for (const { toolUse } of blocks.filter((block) => block.toolUse)) toolUse.input = JSON.parse(toolUse.input);
  return blocks.filter(Boolean);
}

export function agent({ streamed }) {
  const client = new BedrockRuntimeClient({ region: "us-east-1", requestHandler: new FetchHttpHandler() });
  const toolSpec = { name: TOOL.name, description: TOOL.description, inputSchema: { json: TOOL.parameters } };
  return async (question) => {
    const messages = [{ role: "user", content: [{ text: question }] }];
    const request = {
      modelId: "us.anthropic.claude-haiku-4-5-20251001-v1:0",
      system: [{ text: SYSTEM }, { cachePoint: { type: "default" } }],
      inferenceConfig: { temperature: 0 },
      toolConfig: { tools: [{ toolSpec }] },
      messages,
    };
    for (;;) {
      const content = streamed
        ? await gather(await client.send(new ConverseStreamCommand(request)))
        : (await client.send(new ConverseCommand(request))).output.message.content;
      const calls = content.flatMap((block) => block.toolUse ?? []);
      if (calls.length === 0) return content.map((block) => block.text ?? "").join("");
      const answer = ({ toolUseId, input }) => ({ toolResult: { toolUseId, content: [{ json: lookupOrder(input) }] } });
      messages.push({ role: "assistant", content }, { role: "user", content: calls.map(answer) });
    }
  };
}
