// Says where each wire format keeps its prompt, its tools and its settings, so that they can be written as well as read.
import type { Format } from "../../../capture/providers/table.js";
import { isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { objectOf, objectsOf, without } from "../../../platform/json-fields.js";

export interface Layout {
  /** The key of the list of messages. */
  messages: string;
  message(role: string, text: string): JsonObject;
  /** Returns the fields that give a request a system prompt. Without this, that is a message. */
  system?(text: string): JsonObject;
  /** Returns the request's tools, one to an item. */
  tools(body: JsonObject): JsonObject[];
  setTools(body: JsonObject, tools: JsonObject[]): void;
  /** Turns a tool definition, as a trace holds it, into such an item. */
  tool(definition: JsonObject, like: JsonObject | undefined): JsonObject;
  /** Names the object that holds a setting, unless the body itself does. */
  holderOf?(setting: string): string | undefined;
}

/** A tool that the provider runs has no schema, and its type for a name. */
const isBuiltIn = ({ description, parameters, type }: JsonObject): boolean => !description && !parameters && !type;

/** Providers refuse a choice of tool where there is none to choose. */
function setTools(holder: JsonObject, tools: JsonObject[], key = "tools"): void {
  holder[key] = tools;
  if (tools.length > 0) return;
  for (const name of [key, "tool_choice", "toolChoice", "toolConfig", "parallel_tool_calls"]) delete holder[name];
}

const flat: Layout = {
  messages: "input",
  message: (role, content) => ({ role, content }),
  tools: (body) => objectsOf(body.tools),
  setTools,
  tool: (tool) =>
    isBuiltIn(tool) ? { ...without(tool, "name"), type: tool.name ?? "" } : { type: "function", ...tool },
};

const chat: Layout = {
  ...flat,
  messages: "messages",
  tools: (body) => objectsOf(body.tools ?? body.functions),
  setTools: (body, tools) => setTools(body, tools, body.functions && !body.tools ? "functions" : "tools"),
  tool(definition, like) {
    const { type = "function", ...tool } = definition;
    if (like && !like.type) return tool;
    if (!isBuiltIn(definition) || objectOf(like?.function).name === tool.name) return { type, [String(type)]: tool };
    const name = String(tool.name);
    return like?.[name] ? { type: name, [name]: without(tool, "name") } : flat.tool(definition, like);
  },
};

const anthropic: Layout = {
  ...flat,
  messages: "messages",
  system: (system) => ({ system }),
  tool: ({ parameters, ...tool }) => without({ ...tool, input_schema: parameters }),
};

const bedrock: Layout = {
  messages: "messages",
  message: (role, text) => ({ role, content: [{ text }] }),
  system: (text) => ({ system: [{ text }] }),
  tools: (body) => objectsOf(objectOf(body.toolConfig).tools),
  setTools(body, tools) {
    if (tools.some((tool) => !tool.cachePoint)) body.toolConfig = { ...objectOf(body.toolConfig), tools };
    else delete body.toolConfig;
  },
  tool: ({ parameters: json, ...tool }): JsonObject =>
    json ? { toolSpec: { ...tool, inputSchema: { json } } } : { systemTool: tool },
  holderOf(setting) {
    if (setting === "toolChoice") return "toolConfig";
    return /^(maxTokens|max_new_tokens|temperature|top[PK]|stopSequences)$/.test(setting)
      ? "inferenceConfig"
      : undefined;
  },
};

const gemini: Layout = {
  messages: "contents",
  message: (role, text) => ({ role: role === "assistant" ? "model" : role, parts: [{ text }] }),
  system: (text) => ({ systemInstruction: { parts: [{ text }] } }),
  tools: (body) =>
    objectsOf(body.tools).flatMap(({ functionDeclarations, function_declarations, ...builtIn }) => [
      ...objectsOf(functionDeclarations ?? function_declarations),
      ...Object.entries(builtIn).map(([name, options]) => ({ [name]: options })),
    ]),
  setTools(body, tools) {
    const functionDeclarations = tools.filter(({ name }) => name);
    const functions = functionDeclarations.length > 0 ? [{ functionDeclarations }] : [];
    setTools(body, [...functions, ...tools.filter(({ name }) => !name)]);
  },
  tool(definition, like) {
    const { parameters, ...tool } = definition;
    if (isBuiltIn(definition)) return { [String(tool.name)]: without(tool, "name") };
    // Google's own schemas write their types in capitals, and those of JSON Schema have a key of their own.
    const isGoogles = like?.parameters !== undefined || objectOf(parameters).type === "OBJECT";
    return without({ ...tool, [isGoogles ? "parameters" : "parametersJsonSchema"]: parameters });
  },
  holderOf: (setting) =>
    /^(toolConfig|safetySettings|cachedContent|labels|modelArmorConfig|serviceTier|store)$/.test(setting)
      ? undefined
      : "generationConfig",
};

const LAYOUTS: Record<Format, Layout | ((body: JsonObject) => Layout)> = {
  "openai-chat": chat,
  "openai-responses": { ...flat, system: (instructions) => ({ instructions }) },
  "openai-completions": { ...flat, messages: "prompt" },
  anthropic,
  gemini,
  bedrock,
  "bedrock-invoke": (body) => {
    const blocks = objectsOf(body.messages).flatMap((message) => objectsOf(message.content));
    return "anthropic_version" in body ? anthropic : blocks.some((block) => !("type" in block)) ? bedrock : chat;
  },
  "vercel-gateway": {
    ...flat,
    messages: "prompt",
    message: (role, text) => ({ role, content: role === "system" ? text : [{ type: "text", text }] }),
    tool: ({ parameters, ...tool }) =>
      without({ type: tool.id ? "provider" : "function", ...tool, inputSchema: parameters }),
  },
  "gemini-interactions": {
    ...flat,
    message: (role, text) => ({
      type: role === "user" ? "user_input" : "model_output",
      content: [{ type: "text", text }],
    }),
    system: (text) => ({ system_instruction: text }),
    holderOf: (setting) =>
      /^(temperature|top_[pk]|seed|stop_sequences|max_output_tokens|tool_choice|thinking_\w+|(speech|image)_config)$/.test(
        setting,
      )
        ? "generation_config"
        : undefined,
  },
  ollama: (body) => ({
    ...chat,
    ...(!body.messages && { messages: "prompt", system: (system) => ({ system }) }),
    holderOf: (setting) =>
      /^(format|think|raw|template|suffix|(top_)?logprobs|truncate|shift)$/.test(setting) ? undefined : "options",
  }),
};

export function layoutOf(format: Format, body: JsonObject): Layout {
  const layout = LAYOUTS[format];
  return typeof layout === "function" ? layout(body) : layout;
}

/** Returns the key under which an object holds a field. Google takes each one in snake_case too. */
export function keyIn(holder: Json | undefined, name: string): string {
  const plain = (key: string): string => key.replaceAll("_", "").toLowerCase();
  return (
    (isObject(holder) && !(name in holder) && Object.keys(holder).find((key) => plain(key) === plain(name))) || name
  );
}
