import { PLACEHOLDER_KEY } from "../../capture/providers/keys.js";
import type { AgentAdapter } from "../../core/agent.js";
import { HarnessError } from "../../platform/errors.js";
import { type JsonObject, toJsonValue } from "../../platform/json.js";
import { NOT_EMPTY, OBJECT, readOptions, TIMEOUT_MS, textWhere, VARIABLE_NAME } from "../../platform/schema.js";
import { type Api, type ApiModelOptions, type Completion, isBaseUrl, keyIn, type ModelAccess } from "./settings.js";

/** A model that we ask on our own behalf. */
export interface Model {
  /** `provider:model`. Reports show it, and saved verdicts are filed under it. */
  readonly name: string;
  /** Throws a `HarnessError` that names the model, the cause and the next step. */
  complete(prompt: string, access: ModelAccess): Promise<Completion>;
}

const DEFAULT_MODELS: Record<Api, string> = { openai: "gpt-4o-mini", anthropic: "claude-haiku-4-5" };
const DEFAULT_TIMEOUT_MS = 120_000;

/** A judge on OpenAI's Chat Completions, or on any server that speaks it. */
export const openaiJudge = (options: ApiModelOptions = {}): Model => apiModel("openai", options);

/** A judge on Anthropic's Messages API. */
export const anthropicJudge = (options: ApiModelOptions = {}): Model => apiModel("anthropic", options);

const API_OPTIONS = {
  model: NOT_EMPTY,
  baseUrl: textWhere(isBaseUrl, "an http or https URL, with no user name or password in it"),
  apiKeyEnv: VARIABLE_NAME,
  headers: OBJECT,
  timeoutMs: TIMEOUT_MS,
  parameters: OBJECT,
};

function apiModel(api: Api, options: ApiModelOptions): Model {
  const checked = readOptions(`${api}Judge`, API_OPTIONS, options, { hideValues: true });
  const { model = DEFAULT_MODELS[api], timeoutMs = DEFAULT_TIMEOUT_MS, parameters = {} } = checked;
  const settings = { ...options, api, model, timeoutMs, parameters: toJsonValue(parameters) as JsonObject };
  return {
    name: `${api}:${model}`,
    complete: async (prompt, access) => (await import("./client.js")).completeOverHttp(settings, prompt, access),
  };
}

/** Answers a prompt with text. */
export type ModelFunction = (request: { prompt: string; signal: AbortSignal }) => string | Promise<string>;

/** `openaiJudge()`, `anthropicJudge()`, a coding agent, or `"provider"` or `"provider:model"`. */
export type ModelChoice = Model | AgentAdapter | string;

const HOW_TO_SET =
  "Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or AGENTPRDIFF_JUDGE to openai, anthropic or provider:model, " +
  "or name one in the suite, as in semantic(rubric, { judge: openaiJudge({ model, baseUrl }) }).";

/** The model that a choice stands for. The default is the one that the environment names, or the first with a key. */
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

/** Whether this run replays what it can, and has no real key by which to choose the default judge. */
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
