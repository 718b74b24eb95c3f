import { PLACEHOLDER_KEY } from "../../capture/providers/keys.js";
import type { AgentAdapter } from "../../core/agent.js";
import { refuse, requireOptions, requireText, timeoutOption } from "../../platform/arguments.js";
import { HarnessError } from "../../platform/errors.js";
import { isObject, type JsonObject, toJsonValue } from "../../platform/json.js";
import { isHttpUrl } from "../../platform/text.js";

export interface ModelAccess {
  /** It waits out rate limits, so a 429 from it is final. */
  fetch: (url: string, init: RequestInit) => Promise<Response>;
  signal: AbortSignal;
}

export interface Completion {
  text: string;
  /** Null if the price is unknown. */
  costUsd: number | null;
}

/** A model that we ask on our own behalf. */
export interface Model {
  /** `provider:model`. Reports show it, and saved verdicts are filed under it. */
  readonly name: string;
  /** Throws a `HarnessError` that names the model, the cause and the next step. */
  complete(prompt: string, access: ModelAccess): Promise<Completion>;
}

export interface ApiModelOptions {
  model?: string;
  /** Default: `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, else the provider's own. Write it as for the provider's SDK. */
  baseUrl?: string;
  /** The variable that holds the key. Default: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`. */
  apiKeyEnv?: string;
  headers?: Readonly<Record<string, string>>;
  /** For each attempt. Default: 2 minutes. */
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

const DEFAULT_MODELS: Record<Api, string> = { openai: "gpt-4o-mini", anthropic: "claude-haiku-4-5" };
const DEFAULT_TIMEOUT_MS = 120_000;

/** A judge on OpenAI's Chat Completions, or on any server that speaks it. */
export const openaiJudge = (options: ApiModelOptions = {}): Model => apiModel("openai", options);

/** A judge on Anthropic's Messages API. */
export const anthropicJudge = (options: ApiModelOptions = {}): Model => apiModel("anthropic", options);

function apiModel(api: Api, options: ApiModelOptions): Model {
  const maker = `${api}Judge`;
  requireOptions(maker, options, ["model", "baseUrl", "apiKeyEnv", "headers", "timeoutMs", "parameters"]);
  const { model = DEFAULT_MODELS[api], baseUrl, apiKeyEnv, headers = {}, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  requireText(maker, "the model", model);
  // These three may hold a credential, so no message repeats them.
  if (baseUrl !== undefined && !isBaseUrl(baseUrl)) {
    throw new HarnessError(`${maker}() needs baseUrl as an http or https URL, with no user name or password in it.`);
  }
  if (apiKeyEnv !== undefined && !/^[A-Za-z_]\w*$/.test(apiKeyEnv)) {
    throw new HarnessError(
      `${maker}() needs apiKeyEnv as the name of a variable, such as "MY_API_KEY", not its value.`,
    );
  }
  if (!isObject(headers)) throw new HarnessError(`${maker}() needs headers as an object of strings.`);
  const parameters = toJsonValue(options.parameters ?? {});
  if (!isObject(parameters)) refuse(maker, "parameters as an object", parameters);
  const settings = { api, model, baseUrl, apiKeyEnv, headers, timeoutMs: timeoutOption(maker, timeoutMs), parameters };
  return {
    name: `${api}:${model}`,
    complete: async (prompt, access) => (await import("./client.js")).completeOverHttp(settings, prompt, access),
  };
}

export function isBaseUrl(text: string): boolean {
  if (!isHttpUrl(text)) return false;
  const { username, password } = new URL(text);
  return username + password === "";
}

/** Answers a prompt with text. */
export type ModelFunction = (request: { prompt: string; signal: AbortSignal }) => string | Promise<string>;

/** `openaiJudge()`, `anthropicJudge()`, a coding agent, or `"provider"` or `"provider:model"`. */
export type ModelChoice = Model | AgentAdapter | string;

const HOW_TO_SET =
  "Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or AGENTPRDIFF_JUDGE to openai, anthropic or provider:model, " +
  "or name one in the suite, as in semantic(rubric, { judge: openaiJudge({ model, baseUrl }) }).";

/** The model that a choice stands for. With none: the one that the environment names, else the first with a key. */
export function resolveModel(choice?: ModelChoice | ModelFunction): Model {
  if (choice === undefined) return defaultModel();
  if (typeof choice === "string") return namedModel(choice, `'${choice}'`);
  if (typeof choice === "function") return functionModel(choice);
  if (typeof (choice as Model | null)?.complete === "function") return choice as Model;
  const { asModel, kind } = (choice ?? {}) as Partial<AgentAdapter>;
  if (asModel) return { name: asModel.name, complete: (prompt, { signal }) => asModel.complete(prompt, signal) };
  throw new HarnessError(
    `${typeof kind === "string" ? `a ${kind} agent` : "this value"} can't stand in for a model. ` +
      'Give openaiJudge(), anthropicJudge(), "provider:model", a coding agent or a function.',
  );
}

export function keyIn(variable: string): string | undefined {
  const key = process.env[variable]?.trim();
  return key && key !== PLACEHOLDER_KEY ? key : undefined;
}

/** A run that replays what it can, with no key to choose the default judge by. */
export function isKeylessReplay(): boolean {
  return process.env.OPENAI_API_KEY === PLACEHOLDER_KEY && !keyIn("ANTHROPIC_API_KEY");
}

const JUDGE_VARIABLES = ["AGENTPRDIFF_JUDGE", "AGENTGUARD_JUDGE"];

/** Whether the environment names a judge, or holds a key for one. */
export function hasDefaultJudge(): boolean {
  return [...JUDGE_VARIABLES, "OPENAI_API_KEY", "ANTHROPIC_API_KEY"].some(keyIn);
}

function defaultModel(): Model {
  for (const variable of JUDGE_VARIABLES) {
    const value = process.env[variable]?.trim();
    if (value) return namedModel(value, `${variable}=${value}`);
  }
  if (keyIn("OPENAI_API_KEY")) return openaiJudge();
  if (keyIn("ANTHROPIC_API_KEY")) return anthropicJudge();
  throw new HarnessError(`no judge model is set. ${HOW_TO_SET}`);
}

function namedModel(name: string, source: string): Model {
  // A model's own name may hold colons, as Ollama's do.
  const [provider = "", ...model] = name.split(":");
  const api = provider.trim().toLowerCase();
  if (api === "openai" || api === "anthropic") return apiModel(api, { model: model.join(":").trim() || undefined });
  const cause =
    api === "fake" ? "asks for a keyword stand-in, which would pass what no model has read" : "names no known provider";
  throw new HarnessError(`${source} ${cause}. ${HOW_TO_SET}`);
}

function functionModel(answer: ModelFunction): Model {
  return {
    name: answer.name || "function",
    async complete(prompt, { signal }) {
      const text: unknown = await answer({ prompt, signal });
      if (typeof text !== "string") throw new HarnessError(`a model function must return text, not ${typeof text}.`);
      return { text, costUsd: 0 };
    },
  };
}
