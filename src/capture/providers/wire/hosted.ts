// Calls to an MCP server that the provider makes itself, and the namespaces that tools are grouped in.
import { requestedToolCall } from "../../../core/tool-calls.js";
import { type RequestedToolCall, type ToolCall, toolCall } from "../../../core/trace.js";
import { asText, type Json, type JsonObject } from "../../../platform/json.js";
import { type Field, objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { errorText } from "./reply.js";

/** `error` is the failure, or `true` where the result describes it. */
type Hosted = { name: Field; server: Field; input: Field; result: Field; error: Field };

export function hostedCall({ name, server, input, result, error }: Hosted): ToolCall {
  const { arguments: args, invalid_arguments } = requestedToolCall(null, "", input);
  const value = plainResult(result ?? null);
  const failure = error === true ? asText(value ?? "the call failed") : errorText(error);
  return toolCall({
    name: stringOf(name),
    namespace: stringOf(server) || undefined,
    hosted: true,
    arguments: args,
    invalid_arguments,
    result: value,
    error: failure === undefined ? null : `ToolError: ${failure}`,
  });
}

/** Lists the labels of the MCP servers that a request lets its provider call. */
export function hostedServersIn({ tools, mcp_servers, providerOptions }: JsonObject): string[] {
  const servers = [
    ...objectsOf(tools).filter(({ type, id }) => type === "mcp" || type === "mcp_server" || id === "openai.mcp"),
    ...objectsOf(mcp_servers),
    ...objectsOf(objectOf(objectOf(providerOptions).anthropic).mcpServers),
  ];
  return servers.map(({ server_label, args, name }) => stringOf(server_label ?? objectOf(args).serverLabel ?? name));
}

/** Text parts become one string, as they do in the result of a tool that the agent runs. */
function plainResult(result: Json): Json {
  const parts = Array.isArray(result) ? result.map(objectOf) : [];
  const isText = parts.length > 0 && parts.every((part) => part.type === "text");
  return isText ? parts.map((part) => stringOf(part.text)).join("\n") : result;
}

export function inNamespace(call: RequestedToolCall, namespace: Field): RequestedToolCall {
  return typeof namespace === "string" && namespace !== "" ? { ...call, namespace } : call;
}
