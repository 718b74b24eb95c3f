import { callTimeline, type Step, timeline, turnOf } from "../core/timeline.js";
import type { LlmCall, ToolCall, Trace } from "../core/trace.js";
import { canonicalJson } from "../platform/json.js";
import { type AlignedPair, align } from "./align.js";
import { openingOf } from "./branch-order.js";
import type { AlignedStep } from "./diff-types.js";
import { movedMark } from "./mcp-write-order.js";
import { pairRequests, requestName } from "./requests.js";

/** The two timelines as rows, in the order of the newer one. Paired steps start as `same`, with nothing detailed. */
export function alignSteps(before: Trace, after: Trace): AlignedStep[] {
  const pairs = {
    llm: alignModelCalls(before, after),
    tool: alignToolCalls(before, after).map((pair) => ({ ...pair, ...movedMark(after.tool_calls[pair.after ?? -1]) })),
    http: pairRequests(before, after).map((pair) => ({ ...pair, ...movedMark(after.http_calls?.[pair.after ?? -1]) })),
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
  const rows: AlignedStep[] = [];
  let waiting = leading;
  for (const [step, heading] of headedSteps(after, areRequestsKnown)) {
    const pair = byAfter(step);
    // A step that was removed from a later turn waits for the steps that were added to this one.
    const later = pair.before === undefined ? waiting.findIndex(({ turn = 0 }) => turn > (heading.turn ?? 0)) : -1;
    for (const row of waiting.splice(0, later < 0 ? waiting.length : later)) rows.push(row);
    rows.push(rowOf(heading, pair));
    waiting = removedBehind.get(pair) ?? waiting;
  }
  return rows.concat(waiting);
}

const areConversations = (...traces: Trace[]): boolean => traces.every(({ turns }) => turns !== undefined);

/** A call is first looked for in its own turn and, where a trace has several agents, among its own agent's. */
function alignModelCalls(before: Trace, after: Trace): AlignedPair[] {
  const owners = [before, after].map(({ llm_calls }) => llm_calls.map((call) => call.agent ?? openingOf(call)[1]));
  const hasSeveral = owners.some((names) => new Set(names).size > 1);
  const [old = [], now = []] = [before, after].map((trace, side) =>
    trace.llm_calls.map((call, at) => {
      // A call that ended the trial has no reply to be known by, so it stands for the older call in its place.
      const hasEnded = trace.error !== null && call.error !== undefined && call === after.llm_calls.at(-1);
      const own = modelCallKeys((hasEnded && before.llm_calls[at]) || call);
      // Only the very same reply is looked for in another turn.
      const keys = areConversations(before, after)
        ? own.map((key) => `${turnOf(trace, "llm", at)} ${key}`).toSpliced(1, 0, own[0] as string)
        : own;
      return hasSeveral ? [...keys.map((key) => `${owners[side]?.[at]} ${key}`), ...keys] : keys;
    }),
  );
  return align(old, now);
}

function alignToolCalls(before: Trace, after: Trace): AlignedPair[] {
  const hasTurns = areConversations(before, after);
  const [old = [], now = []] = [before, after].map((trace) =>
    trace.tool_calls.map((call, at) =>
      toolCallKeys(call).flatMap((key) => (hasTurns ? [`${turnOf(trace, "tool", at)} ${key}`, key] : key)),
    ),
  );
  return align(old, now, { moves: true, exact: Number(hasTurns) });
}

function modelCallKeys(call: LlmCall): string[] {
  const asked = call.tool_calls.map((tool) => tool.name);
  return [canonicalJson([call.output_text, call.tool_calls]), JSON.stringify(asked), ""];
}

function toolCallKeys(call: ToolCall): string[] {
  return [canonicalJson([call.name, call.arguments]), call.name];
}

type Heading = Pick<AlignedStep, "kind" | "name" | "label" | "tool" | "turn">;

/** Requests are numbered apart, so that they don't move the numbers of the other steps. */
function headedSteps(trace: Trace, withRequests: boolean): [Step, Heading][] {
  let [calls, requests] = [0, 0];
  let turn: number | undefined;
  return (withRequests ? timeline : callTimeline)(trace).map((step) => {
    if (trace.turns && step.kind !== "http") turn = turnOf(trace, step.kind, step.index);
    const place = { kind: step.kind, ...(turn !== undefined && { turn }) };
    if (step.kind === "http") {
      const tool = trace.tool_calls[step.tool ?? -1]?.name;
      return [step, { ...place, name: requestName(step.call), label: `request ${++requests}`, ...(tool && { tool }) }];
    }
    calls++;
    if (step.kind === "tool") return [step, { ...place, name: step.call.name, label: `step ${calls}` }];
    return [step, { ...place, name: step.call.model, label: `call ${step.index + 1}` }];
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
