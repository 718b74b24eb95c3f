import type { Endpoint } from "./spec.js";

/** Our settings give this name to the provider at a `baseUrl`, and read its key from this variable. */
export const OWN_PROVIDER = "agentprdiff";
export const OWN_KEY = "AGENTPRDIFF_MODEL_KEY";

/** These are the best-known providers. Most others also keep their key in `<PROVIDER>_API_KEY`. */
export const PROVIDER_KEYS: readonly string[] = ["OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER"].map(
  (provider) => `${provider}_API_KEY`,
);

/** A model with no provider before its name is OpenAI's. */
export function withProvider(model = ""): string {
  return model.includes("/") ? model : `openai/${model}`;
}

/** The key variables of these providers are not named after them. The names are those of Pi and OpenCode. */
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

/** These are the base URLs of the providers that both Pi and OpenCode can be pointed away from. */
const VENDOR_URLS = {
  anthropic: "https://api.anthropic.com/v1",
  cerebras: "https://api.cerebras.ai/v1",
  deepseek: "https://api.deepseek.com",
  google: "https://generativelanguage.googleapis.com/v1beta",
  groq: "https://api.groq.com/openai/v1",
  huggingface: "https://router.huggingface.co/v1",
  mistral: "https://api.mistral.ai/v1",
  moonshotai: "https://api.moonshot.ai/v1",
  nvidia: "https://integrate.api.nvidia.com/v1",
  openai: "https://api.openai.com/v1",
  openrouter: "https://openrouter.ai/api/v1",
  xai: "https://api.x.ai/v1",
};

export function providerOf(model: string | undefined): string {
  return (withProvider(model).split("/")[0] ?? "").toLowerCase();
}

/** Finds the variables for an agent that takes `provider/model`. `ownKeys` has those that only this agent uses. */
export function providerEndpoint(model: string | undefined, ownKeys: Record<string, string>): Endpoint {
  const provider = providerOf(model);
  const irregular = new Map(Object.entries({ ...IRREGULAR_KEYS, ...ownKeys })).get(provider);
  const keyVariables = [irregular ?? `${provider.toUpperCase().replace(/\W/g, "_")}_API_KEY`];
  const vendorUrl = new Map(Object.entries(VENDOR_URLS)).get(provider);
  return { keyVariables, vendorUrl, ...(provider === "openai" && { baseUrlVariable: "OPENAI_BASE_URL" }) };
}
