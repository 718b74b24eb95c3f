// Where each provider is called, and with which variables. This table imports no wire format, so that the fetch hook
// can read it at start-up.

// Each of these four matches a model's name within its path.
export const VERTEX_CLAUDE_MODEL =
  /(?<=\/publishers\/anthropic\/models\/)(?!count-tokens:)[^/:]+(?=:(rawPredict|streamRawPredict)$)/;
export const GEMINI_MODEL = /(?<=\/(models|tunedModels|endpoints)\/)[^:]+(?=:(generateContent|streamGenerateContent)$)/;
export const BEDROCK_MODEL = /(?<=\/model\/).+(?=\/converse(-stream)?$)/;
export const BEDROCK_INVOKE_MODEL = /(?<=\/model\/).+(?=\/invoke(-with-response-stream)?$)/;

export type Environment = Readonly<Record<string, string | undefined>>;

interface Endpoints {
  /** A POST to one of these paths may be a model call in this format. */
  paths: RegExp[];
  /** The variables that hold its keys. keys.ts says how replay treats each kind. */
  keys?: { vendor?: string[]; other?: string[]; alternative?: string[] };
  /** Lists the base-URL variables that the proxy sets, each with the upstream that it stands for. */
  upstreams?(env: Environment): Environment;
}

const TABLE = {
  "openai-chat": {
    paths: [/\/chat\/completions\/?$/],
    keys: {
      vendor: ["OPENAI_API_KEY"],
      other: ["AZURE_OPENAI", "AZURE", "OPENROUTER", "GROQ", "MISTRAL", "DEEPSEEK", "XAI"].map(
        (server) => `${server}_API_KEY`,
      ),
    },
    upstreams: (env) => ({
      // The openai package's Azure client prefers OPENAI_BASE_URL to its own endpoint, and would then call OpenAI.
      ...baseUrlPair(env, "OPENAI", env.AZURE_OPENAI_ENDPOINT ? undefined : "https://api.openai.com/v1"),
      // These have no default, since some SDKs change provider when they find them set.
      AZURE_OPENAI_ENDPOINT: env.AZURE_OPENAI_ENDPOINT,
      AZURE_API_BASE: env.AZURE_API_BASE,
    }),
  },
  // It shares the variables of openai-chat.
  "openai-responses": { paths: [/\/responses\/?$/] },
  anthropic: {
    paths: [/\/v1\/messages\/?$/, VERTEX_CLAUDE_MODEL],
    keys: { vendor: ["ANTHROPIC_API_KEY"], alternative: ["ANTHROPIC_AUTH_TOKEN"] },
    upstreams: (env) => baseUrlPair(env, "ANTHROPIC", "https://api.anthropic.com"),
  },
  gemini: {
    paths: [GEMINI_MODEL],
    keys: { vendor: ["GEMINI_API_KEY"], other: ["GOOGLE_GENERATIVE_AI_API_KEY"], alternative: ["GOOGLE_API_KEY"] },
    upstreams: (env) => ({
      GOOGLE_GEMINI_BASE_URL: env.GOOGLE_GEMINI_BASE_URL || "https://generativelanguage.googleapis.com",
      GEMINI_API_BASE: env.GEMINI_API_BASE || "https://generativelanguage.googleapis.com/v1beta",
      GOOGLE_VERTEX_BASE_URL: env.GOOGLE_VERTEX_BASE_URL,
    }),
  },
  bedrock: {
    paths: [BEDROCK_MODEL],
    keys: { other: ["AWS_BEARER_TOKEN_BEDROCK"] },
    upstreams(env) {
      const region = env.AWS_REGION || env.AWS_DEFAULT_REGION;
      const regional = region && `https://bedrock-runtime.${region}.amazonaws.com`;
      const upstream = env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME || env.AWS_ENDPOINT_URL || regional;
      // A SigV4 signature covers the host, so only calls with a bearer token can be forwarded.
      return env.AWS_BEARER_TOKEN_BEDROCK ? { AWS_ENDPOINT_URL_BEDROCK_RUNTIME: upstream } : {};
    },
  },
  // A placeholder for this key would beat a real OIDC token in a live call.
  "vercel-gateway": { paths: [/\/language-model$/], keys: { other: ["AI_GATEWAY_API_KEY"] } },
  // The next three share the variables of their vendors' other formats.
  "bedrock-invoke": { paths: [BEDROCK_INVOKE_MODEL] },
  "gemini-interactions": { paths: [/\/interactions$/] },
  "openai-completions": { paths: [/(?<!\/chat)\/completions\/?$/] },
  ollama: { paths: [/\/api\/(chat|generate)$/] },
} satisfies Record<string, Endpoints>;

export type Format = keyof typeof TABLE;

export const ENDPOINTS: readonly Endpoints[] = Object.values(TABLE);

/** LangChain and litellm read both names of a pair, each in its own order. */
function baseUrlPair(env: Environment, vendor: string, fallback: string | undefined): Environment {
  const [url, base] = [`${vendor}_BASE_URL`, `${vendor}_API_BASE`];
  return { [url]: env[url] || env[base] || fallback, [base]: env[base] || env[url] || fallback };
}

/** Endpoints that run a model in a format that we don't read. */
const UNREAD_PATHS = [
  /\/(audio\/(speech|transcriptions|translations)|images\/(generations|edits|variations)|responses\/compact)$/,
  /\/v1\/(moderations|messages\/batches|threads\/(thread_\w+\/)?runs)$/,
  /\/openai\/deployments\/[^/]+\/(embeddings|completions)$/,
  /:(embedContent|batchEmbedContents|asyncBatchEmbedContent|batchGenerateContent)$/,
  /\/(v1beta|publishers\/google)\/models\/[^/:]+:predict(LongRunning)?$/,
  /\/model\/.+\/invoke(-with-response-stream)?$/,
  /\/v\d\/ai\/\w+-model$/,
];
/** More of them, under words that any service may use. */
const COMMON_UNREAD_PATH = /\/(embeddings|completions|interactions|api\/(chat|generate|embed))$/;

/** The wire format that a POST to this URL would be in. */
export function formatAt({ pathname }: URL): Format | undefined {
  return (Object.keys(TABLE) as Format[]).find((format) => TABLE[format].paths.some((path) => path.test(pathname)));
}

/** Whether a POST runs a model in no format of ours, such as for embeddings. With no body: whether it may. */
export function isUnreadModelCall({ pathname }: URL, body?: string): boolean {
  if (UNREAD_PATHS.some((path) => path.test(pathname))) return true;
  return COMMON_UNREAD_PATH.test(pathname) && (body === undefined || /"model"\s*:\s*"/.test(body));
}
