import * as v from "valibot";
import { hasForeignAgents } from "../compare/agent-names.js";
import { reordered } from "../compare/branch-order.js";
import { withoutUnknownMcp } from "../compare/mcp-calls.js";
import { withoutUnseenCalls } from "../compare/unseen-calls.js";
import { agentsOf, isWithinAgent } from "../core/agent-names.js";
import { type Baseline, lacks } from "../core/baseline.js";
import type { Grader } from "../core/grader.js";
import { fullToolName, type Trace } from "../core/trace.js";
import { fingerprint, type Json, jsonEqual } from "../platform/json.js";
import { oneOrMore, readOptions } from "../platform/schema.js";
import { plural } from "../platform/text.js";
import { withoutVolatilePair } from "../redact/volatile-trace.js";
import { asPreciseAs, comparedCalls, comparedOutput, ifUnrecorded, readingsOf } from "./compared.js";
import { firstDifference } from "./difference.js";
import { callName, repr } from "./names.js";
import { AGENT_OPTION, type AgentOption, missingAgent, showsAgent } from "./of-agent.js";
import { needingEveryToolCall } from "./sight.js";
import { toolMatcher } from "./tools.js";
import { cannotGrade, excerpt, fail, listed, NO_BASELINE, notMeasured, pass } from "./verdict.js";

export interface SameToolsOptions extends AgentOption {
  /** Compare only the calls to these tools. Names may be globs. */
  only?: readonly string[];
  /** `"any"` compares the calls whatever their order. Default: `"exact"`. */
  order?: "exact" | "any";
}

const SAME_TOOLS_OPTIONS = {
  only: oneOrMore("tool names"),
  order: v.picklist(["exact", "any"], '"exact" or "any"'),
  ...AGENT_OPTION,
};

/** The output is the baseline's, or that of another recorded trial that passed. */
export function sameOutput(): Grader {
  return {
    name: "same_output()",
    relative: true,
    grade(_, { masked, baseline, ignore }) {
      if (!baseline) return NO_BASELINE;
      const unknown = ifUnrecorded(baseline, "output");
      if (unknown) return unknown;
      const outputOf = (trace: Trace): Json => asPreciseAs(baseline, comparedOutput(trace, ignore));
      const [before, after] = withoutVolatilePair(baseline.trace, masked).map(outputOf);
      if (jsonEqual(before, after)) return pass("output is the baseline's");
      const isRecorded = (trace: Trace): boolean =>
        baseline.noise?.outputs.includes(fingerprint(outputOf(trace))) ?? false;
      if (readingsOf(masked, baseline).some(isRecorded)) return pass("output is that of a recorded trial");
      return fail(firstDifference(before, after, "output"));
    },
  };
}

/** The same tools were called as in the baseline, or in another recorded trial that passed. */
export function sameToolSequence(options: SameToolsOptions = {}): Grader {
  return sameTools("sameToolSequence", "same_tool_sequence", options, false);
}

/** This is like `sameToolSequence`, but the arguments must be the same too. */
export function sameToolCalls(options: SameToolsOptions = {}): Grader {
  return sameTools("sameToolCalls", "same_tool_calls", options, true);
}

/** Calls count as the same when their keys are. */
type Call = { name: string; key: string; arguments?: Json; agent?: string };

const keyOf = (name: string, hash = ""): string => `${hash} ${name}`;

function sameTools(caller: string, kind: string, options: SameToolsOptions, withArguments: boolean): Grader {
  const { only, order = "exact", agent } = readOptions(caller, SAME_TOOLS_OPTIONS, options);
  const isWatched = only && toolMatcher(only);
  const pathOf = (calls: Call[], byAgent: boolean): string[] => {
    const keys = calls.map((call) => (byAgent ? `${call.key} ${call.agent ?? ""}` : call.key));
    return order === "any" ? keys.sort() : keys;
  };
  return needingEveryToolCall({
    name: callName(kind, [], { only, order: order === "any" ? order : undefined, agent }),
    relative: true,
    grade(_, { masked, baseline, ignore }) {
      if (agent !== undefined && ![masked, baseline?.trace ?? masked].some((trace) => showsAgent(trace, agent)))
        return cannotGrade(missingAgent(masked, agent));
      if (!baseline) return NO_BASELINE;
      const unknown = ifUnrecorded(baseline, "tool_calls");
      if (unknown) return unknown;
      const isForeign = hasForeignAgents(baseline, masked);
      const byAgent = !isForeign && [baseline.trace, masked].every((trace) => agentsOf(trace).length > 0);
      if (
        agent !== undefined &&
        (isForeign ? !showsAgent(baseline.trace, agent) : agentsOf(baseline.trace).length === 0)
      )
        return notMeasured("the baseline did not record its agents. Record the case again");
      const byArguments = withArguments && !lacks(baseline, "tool_arguments");
      const [stored, seen] = withoutUnseenCalls(baseline, masked);
      const current = withoutUnknownMcp(baseline, seen);
      const named = isWatched ? watchedIn([stored, current], isWatched) : (calls: Call[]) => calls;
      const watched = (calls: Call[]): Call[] =>
        named(calls).filter((call) => agent === undefined || isWithinAgent(call.agent, agent));
      const watchedOf = (trace: Trace): Call[] => watched(callsOf(asPreciseAs(baseline, trace), ignore, byArguments));
      const [before = [], after = []] = withoutVolatilePair(reordered(stored, current).trace, current).map(watchedOf);
      const isSame = (old: Call[], now: Call[]): boolean => jsonEqual(pathOf(old, byAgent), pathOf(now, byAgent));
      if (isSame(before, after)) {
        const same = `${plural(after.length, "tool call")}, as in the baseline`;
        return byArguments === withArguments ? pass(same) : notMeasured(`${same}, whose trace has no arguments`);
      }
      const recorded = recordedPaths(baseline, withArguments);
      const paths = readingsOf(current, baseline).map(watchedOf);
      if (recorded.some((calls) => paths.some((path) => isSame(watched(calls), path)))) {
        return pass(`${plural(after.length, "tool call")}, as in a recorded trial`);
      }
      const others = recorded.length > 1 ? "; no other recorded trial matches" : "";
      const handedOver = byAgent ? describeHandovers(before, after) : undefined;
      return fail((handedOver ?? describeChange(before, after, order === "exact")) + others);
    },
  });
}

/** Recorded paths hold names alone, so a tool's kind and namespace come from the traces. */
function watchedIn(traces: Trace[], isWatched: ReturnType<typeof toolMatcher>): (calls: Call[]) => Call[] {
  const known = new Map(traces.flatMap((trace) => trace.tool_calls.map((call) => [fullToolName(call), call] as const)));
  return (calls) => calls.filter(({ name }) => isWatched(known.get(name) ?? { name }));
}

function callsOf(trace: Trace, ignore: readonly string[], withArguments: boolean): Call[] {
  return comparedCalls(trace, ignore).map((call) => {
    const { arguments: args, agent } = call;
    const name = fullToolName(call);
    return withArguments
      ? { name, key: keyOf(name, fingerprint(args)), arguments: args, agent }
      : { name, key: keyOf(name), agent };
  });
}

function recordedPaths(baseline: Baseline, withArguments: boolean): Call[][] {
  const passing = baseline.noise?.paths.filter((path) => path.passed > 0) ?? [];
  return passing.flatMap(({ tools, agents, arguments: trials }) =>
    (withArguments ? trials : [""]).map((joined) => {
      const hashes = joined.split(" ");
      return tools.map((name, at) => ({ name, key: keyOf(name, hashes[at]), agent: agents?.[at] }));
    }),
  );
}

/** The calls of one list that the other has no partner for. */
function unmatched<One extends Call>(calls: One[], others: One[]): One[] {
  const remaining = new Map<string, number>();
  for (const { key } of others) remaining.set(key, (remaining.get(key) ?? 0) + 1);
  return calls.filter(({ key }) => {
    const left = remaining.get(key) ?? 0;
    remaining.set(key, left - 1);
    return left <= 0;
  });
}

/** Names the calls that are as they were, but that another agent now makes. */
function describeHandovers(before: Call[], after: Call[]): string | undefined {
  const owned = (calls: Call[]): (Call & { work: string })[] =>
    calls.map((call) => ({ ...call, work: call.key, key: `${call.key} ${call.agent ?? ""}` }));
  const [old, now] = [owned(before), owned(after)];
  const added = unmatched(now, old);
  const who = ({ agent }: Call): string => (agent === undefined ? "the main agent" : repr(agent));
  const changes = unmatched(old, now).flatMap((was) => {
    const at = added.findIndex(({ work }) => work === was.work);
    return at < 0 ? [] : added.splice(at, 1).map((is) => `${was.name} was called by ${who(is)}, not ${who(was)}`);
  });
  return changes.length > 0 ? listed(changes) : undefined;
}

function describeChange(before: Call[], after: Call[], isOrdered: boolean): string {
  const show = (call: Call): string =>
    call.arguments === undefined ? call.name : `${call.name}(${excerpt(call.arguments, 60)})`;
  const removed = unmatched(before, after);
  const added = new Set(unmatched(after, before));
  if (isOrdered && removed.length + added.size === 0) {
    const at = before.findIndex((call, index) => call.key !== after[index]?.key);
    return `order changed: tool call ${at + 1} was ${show(before[at] as Call)}, now ${show(after[at] as Call)}`;
  }
  const changes = removed.map((old) => {
    const partner = [...added].find((call) => call.name === old.name);
    if (!partner) return `removed ${show(old)}`;
    added.delete(partner);
    return firstDifference(old.arguments, partner.arguments, old.name);
  });
  return listed([...changes, ...[...added].map((call) => `added ${show(call)}`)]);
}
