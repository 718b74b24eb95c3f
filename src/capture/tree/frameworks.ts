// Frameworks keep their async context under global symbols, which every copy shares, so none has to be loaded.
import { type Json, toJsonValue, tryParseJson } from "../../platform/json.js";
import { currentFlow, handOver, nextPosition, runInFlow } from "./async-flow.js";
import { laneUnder, type Scope } from "./step.js";

/** An agent, node or tool that a framework is running. `key` is the same throughout one run of it. */
export type Frame = { key: unknown; name: string } & (
  | { kind: "span"; isGeneric?: boolean }
  | { kind: "tool"; arguments?: Json }
);

const OPENAI_AGENTS = Symbol.for("openai.agents.core.asyncLocalStorage");
const LANGCHAIN = Symbol.for("ls:tracing_async_local_storage");
const LANGCHAIN_CONFIG = Symbol.for("lc:child_config");

const TOOLS_NODE = "tools";
const MODEL_NODE = /^(?:agent|model|model_request)$/;

type AgentsSpan = { spanData?: { type?: string; name?: unknown; input?: unknown }; previousSpan?: AgentsSpan };
type GraphConfig = {
  metadata?: { langgraph_checkpoint_ns?: unknown; langgraph_node?: unknown; lc_agent_name?: unknown };
};

function storeAt<Store>(key: symbol): Store | undefined {
  return (globalThis as Record<symbol, { getStore?(): Store } | undefined>)[key]?.getStore?.();
}

/** Lists what the frameworks are running around the current code, outermost first. */
export function runningFrames(): Frame[] {
  return [...graphFrames(), ...agentFrames()];
}

/** With tracing off, as under replay, spans still have names but don't lead to an outer run. So we never look further. */
function agentFrames(): Frame[] {
  const frames: Frame[] = [];
  for (let span = storeAt<{ span?: AgentsSpan }>(OPENAI_AGENTS)?.span; span; span = span.previousSpan) {
    const { spanData: key } = span;
    const { type, name, input } = key ?? {};
    if (typeof name !== "string") continue;
    if (type === "agent") return [{ kind: "span", key, name }, ...frames];
    if (type === "function" && frames.length === 0)
      frames.push({ kind: "tool", key, name, arguments: typeof input === "string" ? tryParseJson(input) : undefined });
  }
  return frames;
}

function graphConfig(): GraphConfig | undefined {
  return storeAt<{ extra?: Record<symbol, GraphConfig> }>(LANGCHAIN)?.extra?.[LANGCHAIN_CONFIG];
}

/** A task's namespace has the form `subgraph:id|node:id`. */
function graphFrames(): Frame[] {
  const { langgraph_checkpoint_ns: namespace, lc_agent_name: agent } = graphConfig()?.metadata ?? {};
  if (typeof namespace !== "string") return [];
  const tasks = namespace.split("|");
  return tasks.flatMap((task, at): Frame[] => {
    const node = task.slice(0, Math.max(task.lastIndexOf(":"), 0));
    if (node === "" || node === TOOLS_NODE) return [];
    const isNamed = typeof agent === "string" && MODEL_NODE.test(node) && !namespace.includes(`${agent}:`);
    const name = isNamed ? agent : node;
    return [{ kind: "span", key: tasks.slice(0, at + 1).join("|"), name, isGeneric: MODEL_NODE.test(name) }];
  });
}

/** LangChain doesn't say which tool is running. It does give a tool a cut-down config, with these keys always there. */
export function isInGraphTool(): boolean {
  const config = graphConfig();
  return config?.metadata?.langgraph_node === TOOLS_NODE && "timeout" in config && "maxConcurrency" in config;
}

type ToolStart = { toolCall: { toolName: string; input: unknown } };

/** The AI SDK has no async context, so its listeners say which tool runs. */
export function watchAiSdkTools(scopeNow: () => Scope | undefined): void {
  const globals = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: object[] };
  globals.AI_SDK_TELEMETRY_INTEGRATIONS ??= [];
  const scopeOf = ({ toolCall: { toolName: name, input } }: ToolStart): Scope => ({
    kind: "tool",
    name,
    arguments: toJsonValue(input),
    parent: scopeNow(),
    modelCalls: [],
  });
  globals.AI_SDK_TELEMETRY_INTEGRATIONS.push({
    // Version 6 awaits this, two functions deep, just before it runs a tool.
    onToolCallStart: (start: ToolStart) => currentFlow() && handOver(scopeOf(start), 2),
    // Version 7 has this run the tool.
    executeTool({ toolCall, execute }: Partial<ToolStart> & { execute(): unknown }) {
      const flow = currentFlow();
      if (!flow || !toolCall) return execute();
      const position = nextPosition(flow);
      return runInFlow({ ...flow, lane: position && laneUnder(position), scope: scopeOf({ toolCall }) }, execute);
    },
  });
}
