// Tells what a trace can't show. A list that is empty may mean that nothing was called, or that nothing was seen.
import { isObject, type JsonObject } from "../platform/json.js";
import type { HttpCall, Trace } from "./trace.js";

/** A verdict may hold only if the trace has every call of a kind. With `tools`, only the calls to those matter. */
export type Need = { of: "tools" | "models" | "steps"; tools?: readonly string[] };

/** What a trace proves of its agent: that we see its tool calls or model calls, or that it reports its tools itself. */
export type Proof = "tools" | "models" | "reports";

export interface Blindness {
  /** A model may be behind this traffic. With none, the trace is only empty. */
  traffic: HttpCall[];
  /** Another case of the suite can make up for it with this proof. */
  curedBy?: Proof;
  /** The agent may have called these tools, which a model asked for in a choice that is not in the trace. */
  unconfirmed?: string[];
  /** The traffic is no model's, but holds messages to an MCP server that we didn't take apart. */
  isMcpBatch?: true;
}

/** These addresses are those of OpenAI's and Google's models over a WebSocket. */
const MODEL_SOCKET = /^wss?:.*(?:\/realtime|\/responses|BidiGenerateContent)(?:$|[?/]|Constrained)(?!v1\/websocket)/;

/** This stands for a stub that an SDK called in place of fetch, and whose reply asked for a tool. */
export const STUB_ADDRESS = "stub://fetch";

/** Embeddings and rerankers are left out, since they choose no tool. */
export function isPrompt({ method, body }: HttpCall): boolean {
  if (method !== "POST" || !isObject(body)) return false;
  if (Array.isArray(body.messages) && body.messages.some((one) => isObject(one) && "role" in one)) return true;
  return typeof body.model === "string" && ["messages", "message", "prompt", "contents"].some((key) => key in body);
}

function isAgentsModel(call: HttpCall): boolean {
  if (call.unreadable) return call.url === STUB_ADDRESS || MODEL_SOCKET.test(call.url);
  return isPrompt(call) && ["tools", "functions", "toolConfig"].some((key) => key in (call.body as JsonObject));
}

/** Beside a model that we see, a program or a prompt with no tools is most likely a tool's own work. */
function hiddenModelTraffic({ llm_calls, http_calls = [] }: Trace): HttpCall[] {
  if (llm_calls.length > 0) return http_calls.filter(isAgentsModel);
  return http_calls.filter((call) => (call.unreadable ? /^(?:wss?|h2|exec|stub):/.test(call.url) : isPrompt(call)));
}

/** On HTTP a batch is an ordinary request, and on stdio it is traffic that can't be read. */
function isMcpBatch({ url, body, unreadable }: HttpCall): boolean {
  if (unreadable) return url.startsWith("mcp:");
  return Array.isArray(body) && body.some((message) => isObject(message) && message.method === "tools/call");
}

export function unconfirmedTools({ llm_calls }: Trace): string[] {
  return [...new Set(llm_calls.flatMap((call) => call.unconfirmed_tools ?? []))];
}

/** Finds the tool calls that may be missing although the agent's model is in sight. */
function unlistedCalls(trace: Trace, tools: Need["tools"]): Blindness | undefined {
  const batches = trace.http_calls?.filter(isMcpBatch) ?? [];
  if (batches.length > 0) return { traffic: batches, isMcpBatch: true };
  const unconfirmed = unconfirmedTools(trace).filter(
    (name) => (tools?.includes(name) ?? true) && !trace.reported?.includes(`tool ${name}`),
  );
  return unconfirmed.length > 0 ? { traffic: [], unconfirmed } : undefined;
}

export function blindnessOf(trace: Trace, { of, tools }: Need): Blindness | undefined {
  const { llm_calls, tool_calls, http_calls, reported = [] } = trace;
  if (trace.coding?.unseen_calls) return { traffic: [] };
  if (reported.includes(of === "tools" ? "tool_calls" : "llm_calls") || (trace.coding && of !== "models"))
    return undefined;
  if (tools?.every((name) => reported.includes(`tool ${name}`))) return undefined;
  if (of === "steps") {
    const traffic = http_calls?.filter(isAgentsModel) ?? [];
    return traffic.length > 0 ? { traffic } : blindnessOf(trace, { of: "tools" });
  }
  const unlisted = of === "tools" && unlistedCalls(trace, tools);
  if (unlisted) return unlisted;
  const traffic = hiddenModelTraffic(trace);
  if (traffic.length > 0) return of === "tools" ? { traffic, curedBy: "reports" } : { traffic };
  if (llm_calls.length > 0 || (of === "tools" && tool_calls.length > 0)) return undefined;
  // Nothing at all is seen of an agent whose requests are unknown, so no other case can speak for this one.
  return http_calls ? { traffic, curedBy: of } : { traffic };
}

export function proofsIn(trace: Trace): Proof[] {
  const seen = (["tools", "models"] as const).filter((of) => !blindnessOf(trace, { of }));
  return trace.reported?.includes("tool_calls") ? [...seen, "reports"] : seen;
}
