// A client shakes hands and lists a server's tools once, and any case may then call them.
import type { StartedServer } from "../../core/transport.js";
import { asText, isObject } from "../../platform/json.js";
import { processWide } from "../../platform/process-wide.js";
import { isHandshake, type RpcMessage, type RpcRequest } from "./messages.js";

const known = processWide("what MCP servers said", () => ({
  onStdio: new WeakMap<StartedServer, ServerKnowledge>(),
  byAddress: new Map<string, ServerKnowledge>(),
  /** A client may keep a list for its next connection. Each key is `<address> <tool>`, and any server may make it false. */
  readOnly: new Map<string, boolean>(),
}));

/** What one server has said of itself. */
class ServerKnowledge {
  name: string | undefined;
  readonly #address: string;
  readonly #readOnly = new Map<string, boolean>();

  constructor(address: string) {
    this.#address = address;
  }

  learn(request: RpcRequest, { result }: RpcMessage): void {
    if (!isObject(result)) return;
    const { serverInfo, tools } = result;
    if (isHandshake(request) && isObject(serverInfo)) this.name = asText(serverInfo.name ?? "");
    for (const tool of request.method === "tools/list" && Array.isArray(tools) ? tools.filter(isObject) : []) {
      const isReadOnly = isObject(tool.annotations) && tool.annotations.readOnlyHint === true;
      const key = `${this.#address} ${tool.name}`;
      this.#readOnly.set(asText(tool.name), isReadOnly);
      known.readOnly.set(key, isReadOnly && known.readOnly.get(key) !== false);
    }
  }

  onlyReads({ params }: RpcRequest): boolean {
    return this.#readOnly.get(asText(params?.name)) ?? known.readOnly.get(`${this.#address} ${params?.name}`) ?? false;
  }
}

/** `server` is a stdio server or a real URL, and `address` is its `mcp://` name. */
export function knowledgeOf(server: StartedServer | string, address: string): ServerKnowledge {
  const all = (typeof server === "string" ? known.byAddress : known.onStdio) as Map<typeof server, ServerKnowledge>;
  const knowledge = all.get(server) ?? new ServerKnowledge(address);
  all.set(server, knowledge);
  return knowledge;
}
