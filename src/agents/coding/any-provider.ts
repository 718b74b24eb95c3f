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

/** The providers, by Pi's and OpenCode's names, whose variable is not named after them. */
const IRREGULAR_KEYS = {
  "amazon-bedrock": "AWS_BEARER_TOKEN_BEDROCK",
  "cloudflare-ai-gateway": "CLOUDFLARE_API_KEY",
  "cloudflare-workers-ai": "CLOUDFLARE_API_KEY",
  "fireworks-ai": "FIREWORKS_API_KEY",
  "github-copilot": "COPILOT_GITHUB_TOKEN",
  google: "GEMINI_API_KEY",
  "google-vertex": "GOOGLE_CLOUD_API_KEY",
  huggingface: "HF_TOKEN",
  "kimi-coding": "KIMI_API_KEY",
  moonshotai: "MOONSHOT_API_KEY",
  "moonshotai-cn": "MOONSHOT_API_KEY",
  "opencode-go": "OPENCODE_API_KEY",
  togetherai: "TOGETHER_API_KEY",
  vercel: "AI_GATEWAY_API_KEY",
  "vercel-ai-gateway": "AI_GATEWAY_API_KEY",
};

/** For the agents that take `provider/model`. `ownKeys` has the variables on which they differ. */
export function providerEndpoint(model: string | undefined, ownKeys: Record<string, string>): Endpoint {
  const provider = (withProvider(model).split("/")[0] ?? "").toLowerCase();
  const irregular = new Map(Object.entries({ ...IRREGULAR_KEYS, ...ownKeys })).get(provider);
  const keyVariables = [irregular ?? `${provider.toUpperCase().replace(/\W/g, "_")}_API_KEY`];
  return provider === "openai" ? { keyVariables, baseUrlVariable: "OPENAI_BASE_URL" } : { keyVariables };
}
