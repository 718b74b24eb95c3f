import type { LlmCall, ToolCall } from "../../../core/trace.js";
import { stringOf } from "../../../platform/json-fields.js";
import { plural } from "../../../platform/text.js";
import { conversation, type TurnStart } from "../conversation.js";
import {
  incomplete,
  isoTime,
  MAX_TRACES,
  type Parsed,
  type ReadResult,
  requireWithinLimit,
  tryRead,
  UnusableTraceError,
} from "../imported.js";
import { modelCallOf } from "./calls.js";
import { placeSteps, type SpanTree } from "./places.js";
import { byStart, firstOf, milliseconds, type Span, type SpanGroup } from "./spans.js";
import { toolCallsOf } from "./tool-calls.js";
import { ancestorsOf, findCalls, fromRoots, hasUsage, linkSpans, type SpanNode } from "./tree.js";
import { continues, type PlacedCall, turnStartsOf } from "./turns.js";
import { mergeTwins } from "./twins.js";
import { runningSpan } from "./unfinished.js";

const MAX_SPANS = 100_000;
const SHORT_ID = 8;

/** A run is one trace, or several traces that are turns of one conversation. */
interface AgentRun {
  id: string;
  format: string;
  trees: SpanTree[];
  agentName: string;
  conversationId: string;
  turnStarts: TurnStart[];
  calls: LlmCall[];
  tools: ToolCall[];
  notes: string[];
  error: string | undefined;
  startMs: number;
  durationMs: number;
}

/** Reads traces of spans, earliest first, under the GenAI or the OpenInference conventions. */
export function readSpanGroups(groups: readonly SpanGroup[]): ReadResult[] {
  const slots: (() => ReadResult)[] = [];
  const latest = new Map<string, AgentRun>();
  const unrelated = new Map<string, number>();
  for (const group of groups.toSorted((a, b) => byStart(a.spans[0] as Span, b.spans[0] as Span))) {
    // The import will be refused, so the rest is not worth reading.
    if (slots.length > MAX_TRACES) break;
    const origin = { file: group.file, part: group.id };
    const nodes = linkSpans(group.spans);
    if (!nodes.some(isOfAgent)) {
      unrelated.set(group.file, (unrelated.get(group.file) ?? 0) + 1);
      continue;
    }
    try {
      const run = readRun(group, nodes);
      const earlier = run.conversationId ? latest.get(run.conversationId) : undefined;
      if (earlier && join(earlier, run)) continue;
      latest.set(run.conversationId, run);
      slots.push(() => tryRead(origin, () => importedOf(run)));
    } catch (error) {
      if (!(error instanceof UnusableTraceError)) throw error;
      slots.push(() => ({ ...origin, reason: error.message }));
    }
  }
  const passedOver = [...unrelated].map(([file, count]) => ({
    file,
    reason: `${plural(count, "trace")} in it had no model or tool span. Export whole traces, with the spans below their roots`,
  }));
  return [...slots.map((finish) => finish()), ...passedOver];
}

function isOfAgent(node: SpanNode): boolean {
  const { kind, span } = node;
  return kind === "model" || kind === "tool" || (kind !== "aside" && hasUsage(span)) || lossOf(node) !== undefined;
}

/** A span may have lost the attributes that say what it is, so only HTTP, database and RPC spans may lose any. */
function lossOf({ span, kind }: SpanNode): string | undefined {
  if (kind === "model" && span.droppedEvents > 0) return plural(span.droppedEvents, "event");
  if (span.droppedAttributes === 0) return undefined;
  const isInfrastructure = kind === "other" && [...span.attributes.keys()].some((key) => /^(http|db|rpc)\./.test(key));
  return isInfrastructure ? undefined : plural(span.droppedAttributes, "attribute");
}

function readRun({ id, format, spans }: SpanGroup, nodes: SpanNode[]): AgentRun {
  if (spans.length > MAX_SPANS)
    throw new UnusableTraceError(`it has ${spans.length} spans, over the limit of ${MAX_SPANS}`);
  const lossy = nodes.find(lossOf);
  if (lossy) throw incomplete(`span '${lossy.span.name}' dropped ${lossOf(lossy)}. Raise the exporter's span limits`);
  requireWhole(spans);
  const ordered = fromRoots(nodes);
  if (ordered.length < nodes.length) throw new UnusableTraceError("some of its spans are their own ancestors");
  const running = runningSpan(nodes);
  if (running) throw incomplete(`span '${running.name}' has not ended`);
  const toolNodes = nodes.filter(({ kind }) => kind === "tool");
  requireWithinLimit(toolNodes.length, "tool calls");
  const byNode = new Map(findCalls(ordered).map((call) => [call.node, call]));
  requireWithinLimit(byNode.size, "model calls");
  const found = mergeTwins(nodes.flatMap((node) => byNode.get(node) ?? []));

  const placed: PlacedCall[] = [];
  for (const one of found) {
    placed.push({ call: modelCallOf(one, placed.at(-1)?.call.input_messages ?? []), agent: agentAround(one.node) });
  }
  const calls = placed.map(({ call }) => call);
  const starts = found.map(({ node }) => node.span.start);
  const steps = found.length > 0 ? found.map(({ node }) => node) : toolNodes;
  const [first, last] = [steps[0], steps.at(-1)] as [SpanNode, SpanNode];
  const named = (...keys: string[]): string =>
    spans.map(({ attributes }) => stringOf(firstOf(attributes, ...keys))).find(Boolean) ?? "";
  const start = spans.find((span) => span.start > 0n)?.start ?? 0n;
  const tree: SpanTree = {
    nodes,
    steps: new Map(found.map(({ node }, at) => [node, calls[at] as LlmCall])),
    offsetMs: 0,
  };
  const root = (ancestorsOf(first).at(-1) ?? first).span;
  return {
    id,
    format,
    trees: [tree],
    // In a tracing product, people know a trace by its root's name.
    agentName: (root.logged && root.name) || named("gen_ai.agent.name", "agent.name"),
    conversationId: named("gen_ai.conversation.id", "session.id"),
    turnStarts: turnStartsOf(placed, agentAround(first)),
    calls,
    ...toolCallsOf(nodes, calls, starts, tree.steps),
    // An error that the agent caught, or one in a side branch, didn't end the run.
    error: agentAround(last)?.error ?? (ancestorsOf(last).at(-1) ?? last).span.error,
    startMs: milliseconds(start),
    durationMs: spans.reduce((longest, span) => Math.max(longest, milliseconds(span.end - start)), 0),
  };
}

function requireWhole(spans: readonly Span[]): void {
  const ids = new Set(spans.map(({ id }) => id));
  for (const { name, loss, childIds = [] } of spans) {
    if (loss) throw incomplete(`span '${name}' ${loss}`);
    const missing = childIds.filter((id) => !ids.has(id)).length;
    if (missing > 0) throw incomplete(`span '${name}' lacks ${missing} of the spans below it. Export the whole trace`);
  }
}

function agentAround(node: SpanNode): Span | undefined {
  return [node, ...ancestorsOf(node)].findLast(({ kind }) => kind === "agent")?.span;
}

/** Appends a run to the earlier one, if its prompt continues that conversation. */
function join(earlier: AgentRun, later: AgentRun): boolean {
  const history = later.turnStarts.filter(({ at }) => at === 0);
  if (earlier.error !== undefined || !continues(earlier.turnStarts, history)) return false;
  const offset = earlier.calls.length;
  for (const turnStart of later.turnStarts.slice(history.length - 1)) {
    earlier.turnStarts.push({ ...turnStart, at: turnStart.at + offset });
  }
  earlier.calls.push(...later.calls);
  for (const tool of later.tools) earlier.tools.push(Object.assign(tool, { llm_call: (tool.llm_call ?? 0) + offset }));
  earlier.trees.push(...later.trees.map((tree) => ({ ...tree, offsetMs: earlier.durationMs })));
  earlier.notes.push(...later.notes);
  earlier.error = later.error;
  earlier.durationMs += later.durationMs;
  return true;
}

function importedOf(run: AgentRun): Parsed {
  const { id, turnStarts, calls, tools } = run;
  requireWithinLimit(calls.length, "model calls");
  const earlier = turnStarts.filter(({ at }) => at === 0).length - 1;
  const notes = [
    ...(earlier > 0 ? [`${plural(earlier, "earlier turn")} came from the prompt's history, without the calls`] : []),
    ...(calls.every((call) => call.input_messages.length === 0) ? ["the spans hold no prompts"] : []),
    ...new Set(run.notes),
  ];
  const stem = run.agentName || "trace";
  return {
    format: run.format,
    names: [`${stem}-${id.slice(0, SHORT_ID)}`, `${stem}-${id}`],
    trace: {
      ...conversation(turnStarts, calls, tools),
      spans: placeSteps(run.trees, calls, tools),
      total_latency_ms: run.durationMs,
      error: run.error,
      run_id: id,
      created_at: isoTime(run.startMs),
    },
    notes,
  };
}
