// Gives the steps of an imported trace their parents, agents and start times.

import type { LlmCall, Place, ToolCall, Span as TraceSpan } from "../../../core/trace.js";
import { parseEmbeddedJson } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { firstOf, milliseconds } from "./spans.js";
import { ancestorsOf, type SpanNode } from "./tree.js";

/** The spans of one trace, which may be one turn of a conversation. */
export interface SpanTree {
  /** These are in the order of their starts. */
  nodes: readonly SpanNode[];
  steps: Map<SpanNode, LlmCall | ToolCall>;
  /** The earlier turns took this long. */
  offsetMs: number;
}

/** LangGraph's prebuilt agents have these nodes, which inside a larger graph go by that graph's node. */
const PREBUILT_NODES = ["agent", "model", "tools"];

/** OpenAI Agents gives a whole run this name, and some instrumentations call that span an agent. */
const DEFAULT_WORKFLOW = "Agent workflow";

function graphNodeOf({ span: { attributes, name } }: SpanNode): string {
  const metadata = attributes.get("metadata");
  const node =
    firstOf(attributes, "langgraph_node", "traceloop.association.properties.langgraph_node") ??
    objectOf(typeof metadata === "string" ? parseEmbeddedJson(metadata) : metadata).langgraph_node;
  // Every span inside a node has the node's name among its attributes.
  return node === name.replace(/\.task$|^execute_task /, "") ? node : "";
}

function ownName({ span: { attributes, name }, kind }: SpanNode): string {
  if (kind !== "agent") return "";
  const isAgent = stringOf(attributes.get("openinference.span.kind")).toUpperCase() === "AGENT";
  const given = stringOf(firstOf(attributes, "gen_ai.agent.name", "agent.name")) || (isAgent ? name : "");
  return given === DEFAULT_WORKFLOW ? "" : given;
}

/** Names are joined as in a trace that we capture: from the outside in, and anew inside a tool. */
function agentOf(node: SpanNode, steps: SpanTree["steps"]): string | undefined {
  let names: string[] = [];
  let tool: string | undefined;
  for (const one of [...ancestorsOf(node).reverse(), node]) {
    const step = steps.get(one);
    if (step && "name" in step && one !== node) [names, tool] = [[], step.name];
    const graphNode = step ? "" : graphNodeOf(one);
    if (PREBUILT_NODES.includes(graphNode) && (names.length > 0 || tool)) continue;
    const name = graphNode || ownName(one);
    if (name && name !== names.at(-1)) names.push(name);
  }
  return names.join("/") || tool || stringOf(node.span.attributes.get("gen_ai.agent.name")) || undefined;
}

/** Places each step, and returns the spans that steps happened under, and any others that failed. */
export function placeSteps(trees: readonly SpanTree[], calls: LlmCall[], tools: ToolCall[]): TraceSpan[] {
  const spans: TraceSpan[] = [];
  const toolIds = new Map<LlmCall | ToolCall, string>(tools.map((tool, at) => [tool, `tool_calls.${at}`]));
  for (const { nodes, steps, offsetMs } of trees) {
    const failed = new Set(nodes.filter((node) => node.span.error && node.kind !== "model" && !steps.has(node)));
    const enclosing = new Set([...steps.keys(), ...failed].flatMap(ancestorsOf));
    const kept = nodes.filter(
      (node) => failed.has(node) || (enclosing.has(node) && !steps.has(node) && /agent|other/.test(node.kind)),
    );
    const ids = new Map(kept.map((node, at) => [node, `spans.${spans.length + at}`]));
    for (const [node, step] of steps) if (toolIds.has(step)) ids.set(node, toolIds.get(step) as string);
    const origin = nodes.find(({ span }) => span.start > 0n)?.span.start ?? 0n;
    const placeOf = (node: SpanNode): Place => {
      const above = ancestorsOf(node).find((one) => ids.has(one));
      const agent = agentOf(node, steps);
      return {
        ...(above && { parent: ids.get(above) }),
        ...(agent && { agent }),
        ...(node.span.start > 0n && { start_ms: offsetMs + milliseconds(node.span.start - origin) }),
      };
    };
    for (const node of kept) {
      const { name, start, end, error } = node.span;
      spans.push({ name, latency_ms: milliseconds(end - start), ...(error && { error }), ...placeOf(node) });
    }
    // Spans show when steps began and not what caused them, so the order of parallel ones is a matter of timing.
    for (const [node, step] of steps) Object.assign(step, placeOf(node), { by_arrival: true });
  }
  const askedFor = new Set(calls.flatMap((call, at) => call.tool_calls.map(({ name }) => `${at} ${name}`)));
  for (const tool of tools) {
    const call = calls[tool.llm_call ?? -1];
    if (!call || !askedFor.has(`${tool.llm_call} ${tool.name}`)) continue;
    if (call.agent) tool.agent = call.agent;
    if (tool.by_arrival) continue;
    // A tool with no span starts as the model call that asked for it ends.
    if (call.parent) tool.parent = call.parent;
    if (call.start_ms !== undefined) tool.start_ms = call.start_ms + call.latency_ms;
    tool.by_arrival = true;
  }
  return spans;
}
