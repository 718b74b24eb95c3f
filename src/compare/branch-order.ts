// A trace of an older format is in the order of timing, and so are the calls of another process. Before two traces are
// compared, the older one's parallel steps are put in the newer one's order. No other step moves.
import type { Baseline } from "../core/baseline.js";
import { areParallel } from "../core/branches.js";
import type { LlmCall, Place, Trace } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";
import { canonicalJson } from "../platform/json.js";
import { sentKey } from "./requests.js";

export function baselineInOrderOf(baseline: Baseline, current: Trace): Baseline {
  const { trace, llm: places } = reordered(baseline.trace, current);
  if (trace === baseline.trace) return baseline;
  const unrecorded = baseline.unrecorded?.map((part) =>
    part.startsWith("reply_") ? (`reply_${places.indexOf(Number(part.slice("reply_".length)))}` as const) : part,
  );
  return { ...baseline, trace, unrecorded };
}

/** `llm` and `tool` hold the former index of each call. They are empty if the traces have no parallel steps. */
export function reordered(old: Trace, current: Trace): { trace: Trace; llm: number[]; tool: number[] } {
  if (!hasBranches(old) && !hasBranches(current)) return { trace: old, llm: [], tool: [] };
  const models = arrange(old.llm_calls, current.llm_calls, modelCallKeys);
  const tools = arrange(old.tool_calls, current.tool_calls, ({ name, arguments: args, agent }) => [
    canonicalJson([name, args, agent]),
    canonicalJson([name, args]),
    canonicalJson([name, agent]),
    name,
  ]);
  const requests = partnersOf(old.http_calls ?? [], current.http_calls ?? [], (call) => [sentKey(call)]);
  const [modelPlaces, toolPlaces] = [models, tools].map(({ order }) => new Map(order.map((from, to) => [from, to])));
  const hasSameModelCalls = old.llm_calls.length === current.llm_calls.length;

  const moved = <Step extends Place & { llm_call?: number }>(step: Step, partner?: Step): Step => {
    const copy = { ...step };
    const tool = /^tool_calls\.(\d+)$/.exec(step.parent ?? "")?.[1];
    if (tool !== undefined) copy.parent = `tool_calls.${toolPlaces?.get(Number(tool)) ?? tool}`;
    // Among parallel work, which model call came last before a step was a matter of timing too.
    const isRacing = partner && hasSameModelCalls && (step.branch ?? partner.branch) !== undefined;
    const isUnknown = step.llm_call === undefined && step.start_ms === undefined;
    const index = isRacing && !isUnknown ? partner.llm_call : (modelPlaces?.get(step.llm_call ?? -1) ?? step.llm_call);
    if (index === undefined) delete copy.llm_call;
    else copy.llm_call = index;
    return copy;
  };
  const trace: Trace = {
    ...old,
    llm_calls: models.order.map((at) => moved(old.llm_calls[at] as LlmCall)),
    tool_calls: tools.order.flatMap((at) => {
      const call = old.tool_calls[at];
      if (!call) return [];
      const wasAskedFor = old.llm_calls[call.llm_call ?? -1]?.tool_calls.some(({ name }) => name === call.name);
      return moved(call, wasAskedFor ? undefined : current.tool_calls[tools.partners.get(at) ?? -1]);
    }),
  };
  if (old.spans) trace.spans = old.spans.map((span) => moved(span));
  if (old.http_calls)
    trace.http_calls = old.http_calls.map((call, at) => moved(call, current.http_calls?.[requests.get(at) ?? -1]));
  return { trace, llm: models.order, tool: tools.order };
}

function hasBranches({ llm_calls, tool_calls }: Trace): boolean {
  const isInBranch = (step: Place): boolean => step.branch !== undefined;
  return llm_calls.some(isInBranch) || tool_calls.some(isInBranch);
}

/** The messages that a conversation begins with. They tell it from the others in its trace. */
export function openingOf({ input_messages: prompt }: LlmCall): [system: string, user: string] {
  const textOf = (...roles: string[]): string =>
    canonicalJson(prompt.find(({ role }) => roles.includes(role))?.content);
  return [textOf("system", "developer"), textOf("user")];
}

function modelCallKeys(call: LlmCall): string[] {
  const [system, user] = openingOf(call);
  const { length } = call.input_messages;
  const reply = canonicalJson([call.output_text, call.tool_calls.map((asked) => [asked.name, asked.arguments])]);
  const asked = call.tool_calls.map(({ name }) => name).join();
  const keys = [
    [system, user, length, reply],
    [system, user, length],
    [user, length],
    [system, length],
    [reply],
    [asked, length],
  ];
  return keys.map((parts) => parts.join("\n"));
}

/** Maps indexes of `old` to those of `now`. Each step has several keys, the strictest first. */
function partnersOf<Step>(old: Step[], now: Step[], keysOf: (step: Step) => string[]): Map<number, number> {
  const [from, to] = [old.map(keysOf), now.map(keysOf)];
  const partners = new Map<number, number>();
  const free = new Set(to.keys());
  for (let level = 0; level < (from[0]?.length ?? 0); level++) {
    const waiting = groupBy([...free].reverse(), (at) => to[at]?.[level]);
    for (const [at, keys] of from.entries()) {
      const partner = partners.has(at) ? undefined : waiting.get(keys[level])?.pop();
      if (partner === undefined) continue;
      partners.set(at, partner);
      free.delete(partner);
    }
  }
  return partners;
}

/** Sorts the indexes of `old` by their partners. A step passes another only if either trace ran the two side by side. */
function arrange<Step extends Place>(
  old: Step[],
  now: Step[],
  keysOf: (step: Step) => string[],
): { order: number[]; partners: Map<number, number> } {
  const partners = partnersOf(old, now, keysOf);
  const rank = (at: number): number => partners.get(at) ?? -1;
  const mayPass = (one: number, other: number): boolean =>
    areParallel(old[one]?.branch, old[other]?.branch) || areParallel(now[rank(one)]?.branch, now[rank(other)]?.branch);
  const order: number[] = [];
  for (const at of old.keys()) {
    let place = order.length;
    for (let back = place - 1; back >= 0 && partners.has(at); back--) {
      const other = order[back] as number;
      // A step that is gone stays behind the one before it.
      if (!partners.has(other)) continue;
      if (rank(other) < rank(at) || !mayPass(at, other)) break;
      place = back;
    }
    order.splice(place, 0, at);
  }
  return { order, partners };
}
