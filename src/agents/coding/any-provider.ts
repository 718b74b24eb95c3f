import type { Endpoint } from "./spec.js";

/** What our settings call the provider at a `baseUrl`, and the variable that they read its key from. */
export const OWN_PROVIDER = "agentprdiff";
export const OWN_KEY = "AGENTPRDIFF_MODEL_KEY";

/** The best known of many: a provider's key is in `<PROVIDER>_API_KEY`. */
export const PROVIDER_KEYS: readonly string[] = ["OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER"].map(
  (provider) => `${provider}_API_KEY`,
);

/** A model with no provider before its name is OpenAI's. */
export function withProvider(model = ""): string {
  return model.includes("/") ? model : `openai/${model}`;
}

/** For the agents that take `provider/model`. */
export function providerEndpoint(model = ""): Endpoint {
  const provider = (withProvider(model).split("/")[0] ?? "").toUpperCase().replace(/\W/g, "_");
  const keyVariables = [`${provider === "GOOGLE" ? "GEMINI" : provider}_API_KEY`];
  return provider === "OPENAI" ? { keyVariables, baseUrlVariable: "OPENAI_BASE_URL" } : { keyVariables };
}
