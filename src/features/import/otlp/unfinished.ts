// A product shows a trace while it runs. Apps also forget to end spans, so an open one alone doesn't prove that.

import { replyOf } from "./content.js";
import type { Span } from "./spans.js";
import { ancestorsOf, hasUsage, type SpanNode } from "./tree.js";

/** Finds a span that was still running when the trace was exported. `nodes` are in the order of their starts. */
export function runningSpan(nodes: readonly SpanNode[]): Span | undefined {
  const open = nodes.findLast((node) => isOpen(node) && !ancestorsOf(node).some((above) => hasOutlasted(above, node)));
  return open && !endsInAnswer(nodes) ? open.span : undefined;
}

/** A model call whose content was not logged still has its tokens, once it has ended. */
const isOpen = ({ span, kind }: SpanNode): boolean => span.isOpen === true && !(kind === "model" && hasUsage(span));

/** An app may end a root at once, and use it only to group the spans that follow. */
function hasOutlasted({ span }: SpanNode, below: SpanNode): boolean {
  if (span.isOpen) return false;
  return span.end >= below.span.start || span.attributes.has("output.value") || span.error !== undefined;
}

/** An agent stops when its model asks for no more tools. A subagent's answer only ends the tool that it runs in. */
function endsInAnswer(nodes: readonly SpanNode[]): boolean {
  const last = nodes.findLast(({ kind }) => kind === "model" || kind === "tool");
  if (last?.kind !== "model" || isOpen(last) || ancestorsOf(last).some(({ kind }) => kind === "tool")) return false;
  return replyOf([last.span]).every(({ tool_calls = [] }) => tool_calls.length === 0);
}
