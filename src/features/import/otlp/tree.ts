import { MAX_DEPTH } from "../../../platform/json.js";
import { stringOf } from "../../../platform/json-fields.js";
import { UnusableTraceError } from "../imported.js";
import { firstOf, type Kind, numberOf, type Span } from "./spans.js";

export const PROMPT_TOKENS = ["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"];
export const COMPLETION_TOKENS = [
  "gen_ai.usage.output_tokens",
  "gen_ai.usage.completion_tokens",
  "llm.token_count.completion",
];

const KINDS = new Map<string, Kind>([
  ...["chat", "generate_content", "text_completion", "completion", "llm"].map((name) => [name, "model"] as const),
  ...["execute_tool", "tool"].map((name) => [name, "tool"] as const),
  ...["invoke_agent", "invoke_workflow", "agent", "chain"].map((name) => [name, "agent"] as const),
  ...["embeddings", "embedding", "rerank", "reranker", "create_agent"].map((name) => [name, "aside"] as const),
]);

export interface SpanNode {
  span: Span;
  kind: Kind;
  parent: SpanNode | undefined;
  children: SpanNode[];
}

function kindOf({ attributes, kind }: Span): Kind {
  const stated = ["openinference.span.kind", "gen_ai.operation.name", "llm.request.type"]
    .map((key) => stringOf(attributes.get(key)).toLowerCase())
    .filter(Boolean);
  if (stated.length > 0) return stated.map((name) => KINDS.get(name)).find(Boolean) ?? kind ?? "other";
  if (attributes.has("gen_ai.tool.name") && kind !== "model") return "tool";
  if (kind) return kind;
  return firstOf(attributes, "gen_ai.request.model", "gen_ai.response.model", "llm.model_name") ? "model" : "other";
}

export function hasUsage({ attributes }: Span): boolean {
  return numberOf(firstOf(attributes, ...PROMPT_TOKENS, ...COMPLETION_TOKENS)) !== undefined;
}

/** Links spans into trees, and keeps their order. A span whose parent is missing is a root. */
export function linkSpans(spans: readonly Span[]): SpanNode[] {
  const nodes = spans.map((span): SpanNode => ({ span, kind: kindOf(span), parent: undefined, children: [] }));
  const byId = new Map(nodes.map((node) => [node.span.id, node]));
  for (const node of nodes) {
    node.parent = byId.get(node.span.parentId);
    node.parent?.children.push(node);
  }
  return nodes;
}

/** Lists the nodes below the roots, each parent before its children. Spans in a cycle are left out. */
export function fromRoots(nodes: readonly SpanNode[]): SpanNode[] {
  const levels: SpanNode[][] = [];
  let level = nodes.filter(({ parent }) => !parent);
  for (; level.length > 0; level = level.flatMap(({ children }) => children)) {
    if (levels.push(level) > MAX_DEPTH)
      throw new UnusableTraceError(`its spans nest past the limit of ${MAX_DEPTH} levels`);
  }
  return levels.flat();
}

/** The nearest ancestor comes first. */
export function ancestorsOf(node: SpanNode): SpanNode[] {
  const ancestors: SpanNode[] = [];
  for (let above = node.parent; above; above = above.parent) ancestors.push(above);
  return ancestors;
}

/** Several layers of instrumentation may each have given one model call a span. */
export interface CallSpans {
  node: SpanNode;
  /** The innermost span comes first. */
  layers: Span[];
  /** This span has the call's usage. `counted` means that a later call carries the total of both. */
  usage: Span | "counted" | undefined;
}

interface Descendants {
  calls: CallSpans[];
  /** These calls were not made by another agent inside a tool. */
  own: CallSpans[];
  hasUsage: boolean;
}

/** Parents repeat their children's usage, so only the innermost counts. `ordered` has parents first. */
export function findCalls(ordered: readonly SpanNode[]): CallSpans[] {
  const found: CallSpans[] = [];
  const summaries = new Map<SpanNode, Descendants>();
  for (const node of ordered.toReversed()) {
    const { span, kind } = node;
    const children = node.children.map((child) => summaries.get(child) as Descendants);
    const below: Descendants = {
      calls: children.flatMap(({ calls }) => calls),
      own: kind === "tool" ? [] : children.flatMap(({ own }) => own),
      hasUsage: children.some((child) => child.hasUsage),
    };
    for (const child of node.children) summaries.delete(child);
    summaries.set(node, below);
    const usage = kind !== "aside" && hasUsage(span) ? span : undefined;
    const [only] = below.own.length === 1 ? below.own : [];
    if (kind === "model" ? below.own.length === 0 : usage && below.calls.length === 0) {
      const call = { node, layers: [span], usage };
      for (const list of [found, below.calls, below.own]) list.push(call);
    } else if (kind === "model" && only) {
      only.layers.push(span);
      only.usage ??= usage;
    } else if (usage && !below.hasUsage) {
      const last = below.calls.reduce((a, b) => (b.node.span.start >= a.node.span.start ? b : a));
      for (const call of below.calls) call.usage = call === last ? usage : "counted";
    }
    below.hasUsage ||= usage !== undefined;
  }
  return found;
}
