import { callTimeline, type Step, timeline } from "../core/timeline.js";
import type { LlmCall, ToolCall, Trace } from "../core/trace.js";
import { canonicalJson } from "../platform/json.js";
import { type AlignedPair, align } from "./align.js";
import { openingOf } from "./branch-order.js";
import type { AlignedStep } from "./diff-types.js";
import { pairRequests, requestName } from "./requests.js";

/** The two timelines as rows, in the order of the newer one. Paired steps start as `same`, with nothing detailed. */
export function alignSteps(before: Trace, after: Trace): AlignedStep[] {
  const pairs = {
    llm: alignModelCalls(before.llm_calls, after.llm_calls),
    tool: align(before.tool_calls.map(toolCallKeys), after.tool_calls.map(toolCallKeys), { moves: true }),
    http: pairRequests(before, after),
  };
  const [byBefore, byAfter] = (["before", "after"] as const).map((side) => {
    const index = (list: AlignedPair[]): Map<unknown, AlignedPair> => new Map(list.map((pair) => [pair[side], pair]));
    const maps = { llm: index(pairs.llm), tool: index(pairs.tool), http: index(pairs.http) };
    return (step: Step): AlignedPair => maps[step.kind].get(step.index) as AlignedPair;
  }) as [(step: Step) => AlignedPair, (step: Step) => AlignedPair];

  // A removed step is listed behind the last step before it that kept its place.
  const leading: AlignedStep[] = [];
  const removedBehind = new Map<AlignedPair, AlignedStep[]>();
  let removed = leading;
  const areRequestsKnown = Boolean(before.http_calls && after.http_calls);
  for (const [step, heading] of headedSteps(before, areRequestsKnown)) {
    const pair = byBefore(step);
    if (pair.after === undefined) removed.push(rowOf(heading, pair));
    else if (!pair.moved) removedBehind.set(pair, (removed = []));
  }
  const rows = headedSteps(after, areRequestsKnown).flatMap(([step, heading]) => [
    rowOf(heading, byAfter(step)),
    ...(removedBehind.get(byAfter(step)) ?? []),
  ]);
  return [...leading, ...rows];
}

/** Where a trace has several agents or conversations, a call is first looked for in its own. */
function alignModelCalls(before: LlmCall[], after: LlmCall[]): AlignedPair[] {
  const owners = [before, after].map((calls) => calls.map((call) => call.agent ?? openingOf(call)[1]));
  const hasSeveral = owners.some((names) => new Set(names).size > 1);
  const [old = [], now = []] = [before, after].map((calls, side) =>
    calls.map((call, at) => {
      const keys = modelCallKeys(call);
      return hasSeveral ? [...keys.map((key) => `${owners[side]?.[at]} ${key}`), ...keys] : keys;
    }),
  );
  return align(old, now);
}

function modelCallKeys(call: LlmCall): string[] {
  const asked = call.tool_calls.map((tool) => tool.name);
  return [canonicalJson([call.output_text, call.tool_calls]), JSON.stringify(asked), ""];
}

function toolCallKeys(call: ToolCall): string[] {
  return [canonicalJson([call.name, call.arguments]), call.name];
}

type Heading = Pick<AlignedStep, "kind" | "name" | "label" | "tool">;

/** Requests are numbered apart, so that they don't move the numbers of the other steps. */
function headedSteps(trace: Trace, withRequests: boolean): [Step, Heading][] {
  let [calls, requests] = [0, 0];
  return (withRequests ? timeline : callTimeline)(trace).map((step) => {
    const { kind } = step;
    if (step.kind === "http") {
      const tool = trace.tool_calls[step.tool ?? -1]?.name;
      return [step, { kind, name: requestName(step.call), label: `request ${++requests}`, ...(tool && { tool }) }];
    }
    calls++;
    if (step.kind === "tool") return [step, { kind, name: step.call.name, label: `step ${calls}` }];
    return [step, { kind, name: step.call.model, label: `call ${step.index + 1}` }];
  });
}

function rowOf(heading: Heading, { before, after, moved }: AlignedPair): AlignedStep {
  return {
    status: before === undefined ? "added" : after === undefined ? "removed" : moved ? "moved" : "same",
    values: [],
    texts: [],
    ...heading,
    ...(before !== undefined && { before }),
    ...(after !== undefined && { after }),
  };
}
