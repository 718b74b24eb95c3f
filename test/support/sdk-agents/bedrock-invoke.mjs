import {
  BedrockRuntimeClient,
  InvokeModelCommand,
  InvokeModelWithResponseStreamCommand,
} from "@aws-sdk/client-bedrock-runtime";
import { FetchHttpHandler } from "@smithy/fetch-http-handler";
import { lookupOrder, SYSTEM, TOOL } from "./orders.mjs";

const parse = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

async function gather({ body }) {
  const blocks = [];
  const inputs = [];
  for await (const { chunk } of body) {
    const { index, content_block: started, delta = {} } = parse(chunk.bytes);
    if (started) blocks[index] = started;
    if (delta.text) blocks[index].text += delta.text;
    if (delta.partial_json) inputs[index] = (inputs[index] ?? "") + delta.partial_json;
  }
  return blocks.map((block, at) => (inputs[at] ? { ...block, input: JSON.parse(inputs[at]) } : block));
}

export function agent({ streamed }) {
  const client = new BedrockRuntimeClient({ region: "us-east-1", requestHandler: new FetchHttpHandler() });
  const tools = [{ name: TOOL.name, description: TOOL.description, input_schema: TOOL.parameters }];
  return async (question) => {
    const messages = [{ role: "user", content: question }];
    const body = {
      anthropic_version: "bedrock-2023-05-31",
      temperature: 0,
      max_tokens: 500,
      system: SYSTEM,
      tools,
      messages,
    };
    for (;;) {
      const request = { modelId: "us.anthropic.claude-haiku-4-5-20251001-v1:0", body: JSON.stringify(body) };
      const content = streamed
        ? await gather(await client.send(new InvokeModelWithResponseStreamCommand(request)))
        : parse((await client.send(new InvokeModelCommand(request))).body).content;
      const calls = content.filter((block) => block.type === "tool_use");
      if (calls.length === 0) return content.map((block) => block.text ?? "").join("");
      const answer = ({ id, input }) => ({
        type: "tool_result",
        tool_use_id: id,
        content: JSON.stringify(lookupOrder(input)),
      });
      messages.push({ role: "assistant", content }, { role: "user", content: calls.map(answer) });
    }
  };
}
