// Where models are called. It stands apart from the formats, so that the fetch hook can tell without loading them.

// Each of these three matches a model's name within its path.
export const VERTEX_CLAUDE_MODEL =
  /(?<=\/publishers\/anthropic\/models\/)(?!count-tokens:)[^/:]+(?=:(rawPredict|streamRawPredict)$)/;
export const GEMINI_MODEL = /(?<=\/(models|tunedModels|endpoints)\/)[^:]+(?=:(generateContent|streamGenerateContent)$)/;
export const BEDROCK_MODEL = /(?<=\/model\/).+(?=\/converse(-stream)?$)/;

const PATHS = {
  "openai-chat": [/\/chat\/completions\/?$/],
  "openai-responses": [/\/responses\/?$/],
  anthropic: [/\/v1\/messages\/?$/, VERTEX_CLAUDE_MODEL],
  gemini: [GEMINI_MODEL],
  bedrock: [BEDROCK_MODEL],
};

export type Format = keyof typeof PATHS;

const FORMATS = Object.keys(PATHS) as Format[];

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
  return FORMATS.find((format) => PATHS[format].some((path) => path.test(pathname)));
}

/** Whether a POST runs a model in no format of ours, such as for embeddings. With no body: whether it may. */
export function isUnreadModelCall({ pathname }: URL, body?: string): boolean {
  if (UNREAD_PATHS.some((path) => path.test(pathname))) return true;
  return COMMON_UNREAD_PATH.test(pathname) && (body === undefined || /"model"\s*:\s*"/.test(body));
}
