import { setTimeout as sleep } from "node:timers/promises";
import { causeOfFailure, type FailureCause } from "../../capture/providers/failure.js";
import { providerFor } from "../../capture/providers/formats.js";
import { priceOf } from "../../capture/providers/prices.js";
import type { Provider } from "../../capture/providers/provider.js";
import { readBody } from "../../capture/providers/wire/body.js";
import { llmCall } from "../../core/trace.js";
import { codeOf, HarnessError, isHarnessError, messageOf } from "../../platform/errors.js";
import type { JsonObject } from "../../platform/json.js";
import { retryAfterMs } from "../../platform/retry-after.js";
import { formatDuration, truncate } from "../../platform/text.js";
import { SECRET_REPLACEMENT } from "../../redact/secrets.js";
import { type Api, type ApiSettings, type Completion, isBaseUrl, keyIn, type ModelAccess } from "./settings.js";

interface ApiFormat {
  variablePrefix: string;
  baseUrl: string;
  path: string;
  headers(key: string | undefined): Record<string, string | undefined>;
  /** Headers that choose who is billed, with the variables from which the provider's SDK fills them. */
  accountHeaders: Record<string, string>;
  body: JsonObject;
}

const API_FORMATS: Record<Api, ApiFormat> = {
  openai: {
    variablePrefix: "OPENAI",
    baseUrl: "https://api.openai.com/v1",
    path: "/chat/completions",
    headers: (key) => ({ authorization: key && `Bearer ${key}` }),
    accountHeaders: { "openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID" },
    body: {},
  },
  anthropic: {
    variablePrefix: "ANTHROPIC",
    baseUrl: "https://api.anthropic.com",
    path: "/v1/messages",
    // Later API versions refuse a temperature.
    headers: (key) => ({ "x-api-key": key, "anthropic-version": "2023-06-01" }),
    accountHeaders: {},
    body: { max_tokens: 4096 },
  },
};

/** The waits before the second and third attempts, unless the server names one. */
const BACKOFF_MS = [250, 1000];
const MAX_RETRY_AFTER_MS = 60_000;

interface Endpoint {
  url: URL;
  headers: Headers;
  keyVariable: string;
  /** What a server's error message may repeat, and ours must not. */
  credentials: string[];
}

type Failure = { problem: string; status?: number; cause: FailureCause | undefined; retryAfterMs?: number };

/** Sends one prompt to a model's API. A transient fault is retried twice, except a 429, which the throttle handles. */
export async function completeOverHttp(
  settings: ApiSettings,
  prompt: string,
  access: ModelAccess,
): Promise<Completion> {
  const endpoint = endpointOf(settings);
  const { api, model, parameters } = settings;
  const messages = [{ role: "user", content: prompt }];
  const body: JsonObject = { model, temperature: 0, ...API_FORMATS[api].body, ...parameters, messages };
  for (let retries = 0; ; ) {
    const result = await attempt(endpoint, body, settings.timeoutMs, access);
    if (!("problem" in result)) return result;
    // Reasoning models refuse any temperature but their own.
    if (result.status === 400 && /temperature/i.test(result.problem) && "temperature" in body) {
      delete body.temperature;
      continue;
    }
    const backoff = result.cause === "transient" && result.status !== 429 ? BACKOFF_MS[retries++] : undefined;
    if (backoff === undefined) throw explain(result, settings, endpoint);
    await sleep(result.retryAfterMs ?? backoff, undefined, { signal: access.signal });
  }
}

function endpointOf(settings: ApiSettings): Endpoint {
  const wire = API_FORMATS[settings.api];
  const urlVariable = `${wire.variablePrefix}_BASE_URL`;
  const baseUrl = settings.baseUrl ?? (process.env[urlVariable]?.trim() || wire.baseUrl);
  if (!isBaseUrl(baseUrl))
    throw new HarnessError(`${urlVariable} must be an http or https URL, with no password in it.`);
  const url = new URL(baseUrl);
  url.pathname = url.pathname
    .replace(/\/+$/, "")
    .replace(new RegExp(`(?:${wire.path})?$`), wire.path)
    .replace("/v1/v1/", "/v1/");

  const keyVariable = settings.apiKeyEnv ?? `${wire.variablePrefix}_API_KEY`;
  const key = keyIn(keyVariable);
  const given = Object.entries(settings.headers ?? {});
  // A local server needs no key, and a gateway may take its own header.
  if (!key && (settings.apiKeyEnv !== undefined || (baseUrl === wire.baseUrl && given.length === 0))) {
    throw new HarnessError(`${settings.api}:${settings.model} needs a key. Set ${keyVariable}.`);
  }
  const headers = new Headers({ "content-type": "application/json" });
  // A key from another variable belongs to another account.
  const account = Object.entries(settings.apiKeyEnv === undefined ? wire.accountHeaders : {}).map(
    ([name, variable]) => [name, process.env[variable]?.trim() || undefined] as const,
  );
  for (const [name, value] of [...Object.entries(wire.headers(key)), ...account, ...given]) {
    try {
      if (value !== undefined) headers.set(name, value);
    } catch {
      throw new HarnessError(
        `${settings.api}:${settings.model}: the ${name} header holds characters that HTTP forbids.`,
      );
    }
  }
  const sent = [key, ...given.map(([, value]) => value), ...url.searchParams.values()];
  const credentials = sent.flatMap((value) => String(value ?? "").split(" ")).filter((word) => word.length >= 8);
  return { url, headers, keyVariable, credentials };
}

async function attempt(
  { url, headers }: Endpoint,
  body: JsonObject,
  timeoutMs: number,
  access: ModelAccess,
): Promise<Completion | Failure> {
  let timeout: AbortSignal | undefined;
  const request: RequestInit = {
    method: "POST",
    headers,
    body: JSON.stringify(body),
    // A redirect would carry the key to a host that the user never named.
    redirect: "manual",
    // The clock starts when fetch reads this, so that a wait for the run's rate limit is not part of the timeout.
    get signal() {
      timeout = AbortSignal.timeout(timeoutMs);
      return AbortSignal.any([access.signal, timeout]);
    },
  };
  let response: Response;
  let bytes: Uint8Array;
  try {
    response = await access.fetch(url.href, request);
    bytes = await readBody(response.body);
  } catch (error) {
    access.signal.throwIfAborted();
    if (isHarnessError(error)) throw error;
    if (timeout?.aborted) return { problem: `no answer in ${formatDuration(timeoutMs)}`, cause: "transient" };
    const cause = (error as Error).cause ?? error;
    return { problem: `unreachable (${codeOf(cause) ?? messageOf(cause)})`, cause: "transient" };
  }
  return readResponse(url, body, response, bytes);
}

async function readResponse(
  url: URL,
  body: JsonObject,
  { ok, status, headers }: Response,
  bytes: Uint8Array,
): Promise<Completion | Failure> {
  const provider = providerFor(url) as Provider;
  const answer = provider.decode(bytes, headers.get("content-type") ?? "");
  const reply = provider.parseReply(answer);
  if (ok && !reply.error) {
    const costUsd = reply.cost_usd ?? (await priceOf(llmCall({ ...provider.parseRequest(url, body), ...reply })));
    // An answer that ran out of tokens may end among the model's thoughts, where a draft would read as its verdict.
    const isCut = reply.finish_reason === "length" || reply.finish_reason === "max_tokens";
    return {
      text: isCut ? "(cut off at its token limit: raise max_tokens in parameters)" : reply.output_text,
      costUsd,
    };
  }
  const detail = reply.error?.replace(/\s+/g, " ").trim();
  return {
    // Gateways report an upstream's fault inside a 200.
    problem: [!ok && `HTTP ${status}`, detail].filter(Boolean).join(": "),
    status,
    cause: applyRetryHeader(causeOfFailure(status, answer), headers.get("x-should-retry")),
    retryAfterMs: requestedWaitMs(headers),
  };
}

/** The x-should-retry header overrides the status, except for a bad key or no credit, which no retry can fix. */
function applyRetryHeader(cause: FailureCause | undefined, shouldRetry: string | null): FailureCause | undefined {
  if (cause === "key" || cause === "credit" || shouldRetry === null) return cause;
  return shouldRetry === "true" ? "transient" : undefined;
}

function requestedWaitMs(headers: Headers): number | undefined {
  const wait = retryAfterMs(headers);
  return wait === undefined ? undefined : Math.min(wait, MAX_RETRY_AFTER_MS);
}

function explain({ problem, status, cause }: Failure, { api, model }: ApiSettings, endpoint: Endpoint): HarnessError {
  const { url, credentials, keyVariable } = endpoint;
  const scrubbed = credentials.reduce((text, credential) => text.replaceAll(credential, SECRET_REPLACEMENT), problem);
  const advice = {
    key: `Check ${keyVariable}.`,
    credit: `Check the credit of ${keyVariable}.`,
    limit: "The rate limit did not lift. Run again later, or with a lower --rpm.",
    transient: `Tried ${BACKOFF_MS.length + 1} times. Check the server, then run again.`,
    model: "Check the model's name and the base URL.",
  }[status === 429 && cause !== "credit" ? "limit" : (cause ?? "model")];
  const where = `${api}:${model} at ${url.origin}${url.pathname}`;
  return new HarnessError(`${where}: ${truncate(scrubbed, 300).replace(/\.$/, "")}. ${advice}`, {
    stopsRun: cause === "key" || cause === "credit",
  });
}
