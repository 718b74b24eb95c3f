import { type LlmCall, type Step, type ToolCall, type Trace, timeline } from "../core/trace.js";
import { canonicalJson } from "../platform/json.js";
import { type AlignedPair, align } from "./align.js";
import type { AlignedStep } from "./diff-types.js";

/** The two timelines as rows, in the order of the newer one. Paired steps start as `same`, with nothing detailed. */
export function alignSteps(before: Trace, after: Trace): AlignedStep[] {
  const pairs = {
    llm: align(before.llm_calls.map(modelCallKeys), after.llm_calls.map(modelCallKeys)),
    tool: align(before.tool_calls.map(toolCallKeys), after.tool_calls.map(toolCallKeys), { moves: true }),
  };
  const [byBefore, byAfter] = (["before", "after"] as const).map((side) => {
    const index = (list: AlignedPair[]): Map<unknown, AlignedPair> => new Map(list.map((pair) => [pair[side], pair]));
    const maps = { llm: index(pairs.llm), tool: index(pairs.tool) };
    return (step: Step): AlignedPair => maps[step.kind].get(step.index) as AlignedPair;
  }) as [(step: Step) => AlignedPair, (step: Step) => AlignedPair];

  // A removed step is listed behind the last step before it that kept its place.
  const leading: AlignedStep[] = [];
  const removedBehind = new Map<AlignedPair, AlignedStep[]>();
  let removed = leading;
  timeline(before).forEach((step, place) => {
    const pair = byBefore(step);
    if (pair.after === undefined) removed.push(rowOf(step, place, pair));
    else if (!pair.moved) removedBehind.set(pair, (removed = []));
  });
  const rows = timeline(after).flatMap((step, place) => [
    rowOf(step, place, byAfter(step)),
    ...(removedBehind.get(byAfter(step)) ?? []),
  ]);
  return [...leading, ...rows];
}

function modelCallKeys(call: LlmCall): string[] {
  const asked = call.tool_calls.map((tool) => tool.name);
  return [canonicalJson([call.output_text, call.tool_calls]), JSON.stringify(asked), ""];
}

function toolCallKeys(call: ToolCall): string[] {
  return [canonicalJson([call.name, call.arguments]), call.name];
}

function rowOf(step: Step, place: number, { before, after, moved }: AlignedPair): AlignedStep {
  return {
    kind: step.kind,
    status: before === undefined ? "added" : after === undefined ? "removed" : moved ? "moved" : "same",
    name: step.kind === "llm" ? step.call.model : step.call.name,
    ...(before !== undefined && { before }),
    ...(after !== undefined && { after }),
    label: step.kind === "llm" ? `call ${step.index + 1}` : `step ${place + 1}`,
    values: [],
    texts: [],
  };
}
