import type { JsonObject } from "../../platform/json.js";
import { anthropic } from "./anthropic.js";
import { bedrock } from "./bedrock.js";
import { bedrockInvoke } from "./bedrock-invoke.js";
import { gemini } from "./gemini.js";
import { geminiInteractions } from "./gemini-interactions.js";
import { ollama } from "./ollama.js";
import { openaiChat } from "./openai-chat.js";
import { openaiCompletions } from "./openai-completions.js";
import { openaiResponses } from "./openai-responses.js";
import type { Provider } from "./provider.js";
import { formatAt } from "./table.js";
import { vercelGateway } from "./vercel-gateway.js";

export const PROVIDERS: readonly Provider[] = [
  openaiChat,
  openaiResponses,
  anthropic,
  gemini,
  bedrock,
  vercelGateway,
  bedrockInvoke,
  ollama,
  geminiInteractions,
  openaiCompletions,
];

export function providerNamed(format: unknown): Provider | undefined {
  return PROVIDERS.find(({ name }) => name === format);
}

/** Finds the wire format of a POST to this URL. Given the body too, it rules out other services with the same path. */
export function providerFor(url: URL, body?: JsonObject): Provider | undefined {
  const provider = providerNamed(formatAt(url));
  return body === undefined || provider?.accepts(body, url) ? provider : undefined;
}
