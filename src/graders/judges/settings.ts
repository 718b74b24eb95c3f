import { PLACEHOLDER_KEY } from "../../capture/providers/keys.js";
import type { JsonObject } from "../../platform/json.js";
import { isHttpUrl } from "../../platform/text.js";

export interface ModelAccess {
  /** This `fetch` waits out rate limits, so a 429 from it is final. */
  fetch: (url: string, init: RequestInit) => Promise<Response>;
  signal: AbortSignal;
}

export interface Completion {
  text: string;
  /** Null if the price is unknown. */
  costUsd: number | null;
}

export interface ApiModelOptions {
  model?: string;
  /** Default: `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, else the provider's own. Write it as for the provider's SDK. */
  baseUrl?: string;
  /** The variable that holds the key. Default: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`. */
  apiKeyEnv?: string;
  headers?: Readonly<Record<string, string>>;
  /** The limit for each attempt. Default: 2 minutes. */
  timeoutMs?: number;
  /** More fields for the request's body, such as `reasoning_effort`. */
  parameters?: Readonly<Record<string, unknown>>;
}

export type Api = "openai" | "anthropic";

export interface ApiSettings extends Omit<ApiModelOptions, "parameters"> {
  api: Api;
  model: string;
  timeoutMs: number;
  parameters: JsonObject;
}

export function isBaseUrl(text: string): boolean {
  if (!isHttpUrl(text)) return false;
  const { username, password } = new URL(text);
  return username + password === "";
}

export function keyIn(variable: string): string | undefined {
  const key = process.env[variable]?.trim();
  return key && key !== PLACEHOLDER_KEY ? key : undefined;
}
