// What OpenAI's two formats have in common.
import { isObject, type JsonObject } from "../../../platform/json.js";
import { stringOf, without } from "../../../platform/json-fields.js";
import type { Part, Provider } from "../provider.js";
import { decodeBody } from "./body.js";
import { inlineMedia, linkedMedia } from "./media.js";
import { toolDefinition } from "./request.js";
import { modelInPath, withModelInPath } from "./url.js";

const AZURE_DEPLOYMENT = /(?<=\/openai\/deployments\/)[^/]+/;

/** These keys are stored apart, or change only how the answer is delivered. */
export const NOT_SETTINGS = [
  ...["model", "tools", "stream", "stream_options"],
  ...["prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "cache_control"],
];

export const openaiBase: Pick<Provider, "isStreamed" | "withModel" | "decode"> = {
  isStreamed: (_url, body) => body.stream === true,
  withModel: (url, body, model) => ({ url: withModelInPath(url, AZURE_DEPLOYMENT, model), body: { ...body, model } }),
  decode: decodeBody,
};

/** Azure goes by the deployment in the URL, whatever the body says. */
export function openaiModel(url: URL, body: JsonObject): string {
  return modelInPath(url, AZURE_DEPLOYMENT) ?? stringOf(body.model);
}

/** Chat Completions nests a thing's fields under the name of its type; Responses doesn't. */
function flattened(thing: JsonObject): JsonObject {
  const type = stringOf(thing.type);
  const nested = thing[type];
  return isObject(nested) ? { ...without(thing, type), ...nested } : thing;
}

export function openaiPart(given: JsonObject): Part | undefined {
  const type = stringOf(given.type);
  if (/thinking|reasoning/.test(type)) return undefined;
  const text = given.text ?? given.refusal;
  if (typeof text === "string") return text;
  const part = flattened(given);
  if (/image|screenshot/.test(type)) {
    const url = stringOf(part.url ?? part.image_url);
    const detail = part.detail === "auto" ? undefined : part.detail;
    return without({ ...(url ? linkedMedia("image", url) : { type: "image" }), file_id: part.file_id, detail });
  }
  if (type === "input_audio") return inlineMedia("audio", part.data);
  if (type.endsWith("_url")) return linkedMedia(type.slice(0, -"_url".length), stringOf(part.url ?? part[type]));
  if (type !== "file" && type !== "input_file") return without(given, "cache_control");
  const data = stringOf(part.file_data);
  const inline = /^(data|https?):/.test(data) ? linkedMedia("file", data) : inlineMedia("file", data);
  const { filename, file_id, file_url: url } = part;
  return without({ type: "file", url, ...(data && inline), filename, file_id });
}

/** A tool that the provider runs has no name but its type. */
export function openaiTool(given: JsonObject): JsonObject {
  const { name, description, parameters, type, ...more } = without(
    flattened({ type: "function", ...given }),
    "cache_control",
  );
  const kind = name !== undefined && type !== "function" ? without({ type }) : {};
  return toolDefinition(name ?? type, description, parameters, { ...kind, ...more });
}
