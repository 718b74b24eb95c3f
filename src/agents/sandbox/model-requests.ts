// Decides which requests to the model's host may use the key. It also opens an account's files, batches and other keys.
import { modelCallOf } from "../../capture/request.js";
import type { WireRequest } from "../../core/transport.js";
import { isObject, type Json, type JsonObject } from "../../platform/json.js";
import { objectsOf, stringOf } from "../../platform/json-fields.js";
import type { SandboxNetwork } from "./sandbox.js";

const LISTS_MODELS = /\/models(?:\/[\w.:-]+)?$/;
const COUNTS_TOKENS = /(?:\/count_tokens|:countTokens|\/input_tokens)$/;
/** Codex searches the web here. */
const SEARCHES = /\/alpha\/search$/;
const COMPACTS = /\/responses\/compact$/;
const BATCHES = /batch/i;
/** The provider runs these tools itself, on a network that is not closed. */
const ONLINE_TOOL = /^(?:web_?(?:search|fetch)|mcp|url_?context|google_?search)/i;

/** The provider downloads an image or a file from a URL under one of these keys. */
const LINK_KEYS = ["url", "image_url", "file_url", "fileUri", "file_uri"];

/** Returns why a request is refused, or undefined if it may be sent. */
export function objectionTo(request: WireRequest, network: SandboxNetwork): string | undefined {
  const [{ method }, { pathname }] = [request, new URL(request.url)];
  const modelCall = modelCallOf(request);
  if (modelCall?.kind === "readable") {
    const online = network === "model" ? (onlineToolIn(modelCall.body) ?? linkIn(modelCall.body)) : undefined;
    return online && `for '${online}' the provider would go on the internet, which network: "model" closes`;
  }
  if (method === "GET" && LISTS_MODELS.test(pathname)) return undefined;
  if (method === "POST" && (COUNTS_TOKENS.test(pathname) || COMPACTS.test(pathname))) return undefined;
  const isOtherUse = modelCall ? !BATCHES.test(pathname) : method === "POST" && SEARCHES.test(pathname);
  return isOtherUse && network === "open" ? undefined : `${method} ${pathname} is no model call, so it was not sent`;
}

/** OpenAI and Anthropic name such a tool by its type, and Gemini by a key. */
function onlineToolIn(body: JsonObject): string | undefined {
  const kinds = objectsOf(body.tools).flatMap((tool) => [stringOf(tool.type), ...Object.keys(tool)]);
  return [...Object.keys(body), ...kinds].find((kind) => ONLINE_TOOL.test(kind));
}

/** Returns the key of a link to download. The provider only reads the arguments and results of the agent's own tools. */
function linkIn(value: Json): string | undefined {
  if (Array.isArray(value)) return value.map(linkIn).find(Boolean);
  if (!isObject(value) || value.type === "tool_use") return undefined;
  const { tools: _tools, args: _args, response: _response, ...content } = value;
  return LINK_KEYS.find((key) => /^\s*https?:/i.test(stringOf(content[key]))) ?? linkIn(Object.values(content) as Json);
}
