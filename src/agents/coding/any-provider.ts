import type { Endpoint } from "./spec.js";

/** What our settings call the provider at a `baseUrl`, and the variable that they read its key from. */
export const OWN_PROVIDER = "agentprdiff";
export const OWN_KEY = "AGENTPRDIFF_MODEL_KEY";

const KEYS = new Map([
  ["openai", "OPENAI_API_KEY"],
  ["anthropic", "ANTHROPIC_API_KEY"],
  ["google", "GEMINI_API_KEY"],
  ["openrouter", "OPENROUTER_API_KEY"],
  ["groq", "GROQ_API_KEY"],
  ["mistral", "MISTRAL_API_KEY"],
  ["xai", "XAI_API_KEY"],
  ["deepseek", "DEEPSEEK_API_KEY"],
  ["cerebras", "CEREBRAS_API_KEY"],
  ["opencode", "OPENCODE_API_KEY"],
]);

export const PROVIDER_KEYS: readonly string[] = [...KEYS.values()];

/** A model with no provider before its name is OpenAI's. */
export function withProvider(model = ""): string {
  return model.includes("/") ? model : `openai/${model}`;
}

/** For the agents that take `provider/model`. A bare name, or one of no known provider, may be at OPENAI_BASE_URL. */
export function providerEndpoint(model = ""): Endpoint {
  const key = model.includes("/") ? KEYS.get(model.split("/")[0] ?? "") : undefined;
  return key ? { keyVariables: [key] } : { keyVariables: ["OPENAI_API_KEY"], baseUrlVariable: "OPENAI_BASE_URL" };
}
