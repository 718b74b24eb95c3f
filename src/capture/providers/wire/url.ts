/** This maps a host to its vendor, by the name that the price list uses. */
const VENDORS: [RegExp, string][] = [
  [/\.azure(\.(com|us|cn)|-api\.net)$/, "azure"],
  [/(^|\.)openrouter\.ai$/, "openrouter"],
  [/\.groq\.com$/, "groq"],
  [/\.deepseek\.com$/, "deepseek"],
  [/\.mistral\.ai$/, "mistral"],
  [/\.x\.ai$/, "xai"],
  [/\.together\.(xyz|ai)$/, "together"],
  [/\.fireworks\.ai$/, "fireworks"],
  [/\.cerebras\.ai$/, "cerebras"],
  [/\.perplexity\.ai$/, "perplexity"],
  [/\.moonshot\.(ai|cn)$/, "moonshotai"],
  [/(^|\.)ollama\.com$/, "ollama"],
  [/\.anthropic\.com$/, "anthropic"],
  [/\.googleapis\.com$/, "google"],
  [/^bedrock.*\.(amazonaws\.com|api\.aws)$/, "bedrock"],
];

/** Any other host goes by the format's owner, so that a trace is the same through a gateway or on any local port. */
export function vendorOf(url: URL, formatOwner: string): string {
  const { hostname } = url;
  return VENDORS.find(([pattern]) => pattern.test(hostname))?.[1] ?? formatOwner;
}

/** Reads the model's name from a URL's path. `place` must match the name and nothing else. */
export function modelInPath(url: URL, place: RegExp): string | undefined {
  const name = place.exec(url.pathname)?.[0];
  try {
    return name && decodeURIComponent(name);
  } catch {
    return name;
  }
}

export function withModelInPath(url: URL, place: RegExp, model: string): URL {
  const swapped = new URL(url);
  // Vertex AI writes a version as `@20250929`.
  swapped.pathname = url.pathname.replace(place, () => encodeURIComponent(model).replaceAll("%40", "@"));
  return swapped;
}
