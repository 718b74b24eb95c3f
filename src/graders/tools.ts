import * as v from "valibot";
import type { Grader, Verdict } from "../core/grader.js";
import { fullToolName, type ToolCall, type Trace, toolSequenceOf } from "../core/trace.js";
import { globMatcher } from "../platform/glob.js";
import { canonicalJson, toJsonValue } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { argument, BOOLEAN, NAMES, NOT_EMPTY, oneOrMore, readOptions, wholeNumber } from "../platform/schema.js";
import { plural } from "../platform/text.js";
import { comparedCalls } from "./compared.js";
import { callName, repr } from "./names.js";
import { AGENT_OPTION, type AgentOption, ofAgent } from "./of-agent.js";
import { needingEveryToolCall, restingOn } from "./sight.js";
import { leastTimes, signatureOf, valueTest, type Wanted, wantedValue } from "./subset.js";
import { excerpt, fail, listed, pass, verdict } from "./verdict.js";

export interface ToolCalledOptions<Arguments> extends AgentOption {
  /** Default: 1, or 0 where `maxTimes` is 0. */
  minTimes?: number;
  maxTimes?: number;
  /** Only calls with these arguments count: a subset of them, or a predicate. */
  args?: Wanted<Arguments>;
}

const TOOL_CALLED_OPTIONS = { minTimes: wholeNumber(0), maxTimes: wholeNumber(0), args: v.unknown(), ...AGENT_OPTION };

/** A coding agent's tool also answers to its kind, so that one suite serves every agent. */
const isCallTo = (name: string, call: ToolCall | undefined): boolean =>
  call !== undefined && [call.name, call.kind, fullToolName(call)].includes(name);

const toolsCalled = (trace: Trace): string => `tools called: ${listed(toolSequenceOf(trace))}`;

/** A call that seems to be missing may only be unseen. */
const missing = (tools: readonly string[], reason: string): Verdict => restingOn({ of: "tools", tools }, fail(reason));

const onEveryCall = (agent: string | undefined, grader: Grader): Grader => ofAgent(agent, needingEveryToolCall(grader));

/** The tool was called: at least once, or as often as the options say. */
export function toolCalled<Arguments = Record<string, unknown>>(
  name: string,
  options: ToolCalledOptions<Arguments> = {},
): Grader {
  argument("toolCalled", "a tool's name", NOT_EMPTY, name);
  readOptions("toolCalled", TOOL_CALLED_OPTIONS, options);
  const { maxTimes, args, agent } = options;
  const minTimes = leastTimes("toolCalled", options);
  const fits = valueTest("toolCalled", "args", args);
  const hasArguments = (call: ToolCall): boolean =>
    !(typeof args === "function" && call.invalid_arguments) && fits(call.arguments);
  const shown = callName("tool_called", [name], { min_times: minTimes, max_times: maxTimes, agent });
  const wanted = signatureOf(args);
  const grader: Grader = {
    name: shown,
    signature: wanted ? `${shown} args=${wanted}` : shown,
    tools: [name],
    wanted: wantedValue(args),
    runsUserCode: typeof args === "function",
    grade(trace, { masked }) {
      const calls = trace.tool_calls.filter((call) => isCallTo(name, call));
      const count = calls.filter(hasArguments).length;
      const seen = `${repr(name)} was called ${plural(count, "time")}${args ? " with matching arguments" : ""}`;
      if (count > (maxTimes ?? count)) return fail(`${seen}, and the most allowed is ${maxTimes}`);
      if (count >= minTimes) return pass(seen);
      if (calls.length === count) return missing([name], `${seen}, not ${minTimes} or more; ${toolsCalled(trace)}`);
      const given = masked.tool_calls.filter((call) => isCallTo(name, call)).map((call) => excerpt(call.arguments));
      const subset = typeof args === "object" ? `wanted ${stringifyJson(toJsonValue(args))}, ` : "";
      return missing([name], `${seen}, not ${minTimes} or more; ${subset}got ${listed(given)}`);
    },
  };
  return ofAgent(agent, maxTimes !== undefined ? needingEveryToolCall(grader) : grader);
}

/** The tool was never called. */
export function noToolCalled(name: string, options: AgentOption = {}): Grader {
  const { agent } = readOptions("noToolCalled", AGENT_OPTION, options);
  argument("noToolCalled", "a tool's name", NOT_EMPTY, name);
  return onEveryCall(agent, {
    name: callName("no_tool_called", [name], { agent }),
    tools: [name],
    grade(trace) {
      const count = trace.tool_calls.filter((call) => isCallTo(name, call)).length;
      return verdict(count === 0, `${repr(name)} was called ${plural(count, "time")}`);
    },
  });
}

/** These tools were called in this order. With `strict`, nothing else was called. */
export function toolSequence(names: readonly string[], options: { strict?: boolean } & AgentOption = {}): Grader {
  const { strict = false, agent } = readOptions("toolSequence", { strict: BOOLEAN, ...AGENT_OPTION }, options);
  const wanted = argument("toolSequence", "the sequence", strict ? NAMES : oneOrMore("tool names"), names);
  const grader: Grader = {
    name: callName("tool_sequence", [wanted], { strict, agent }),
    tools: strict ? undefined : wanted,
    grade(trace) {
      let matched = 0;
      for (const [at, call] of trace.tool_calls.entries()) {
        const next = wanted[matched];
        if (next !== undefined && isCallTo(next, call)) matched++;
        else if (strict) {
          const expected = next === undefined ? "no more calls" : repr(next);
          return fail(`tool call ${at + 1} is ${repr(call.name)}, expected ${expected}; ${toolsCalled(trace)}`);
        }
      }
      if (matched === wanted.length) return pass(toolsCalled(trace));
      const after = matched > 0 ? ` after ${repr(wanted[matched - 1])}` : "";
      return missing(wanted, `no call to ${repr(wanted[matched])}${after}; ${toolsCalled(trace)}`);
    },
  };
  return ofAgent(agent, strict ? needingEveryToolCall(grader) : grader);
}

/** Whether a call's name or kind matches one of some globs. */
export function toolMatcher(
  globs: readonly string[],
): (call: Pick<ToolCall, "name" | "kind" | "namespace">) => boolean {
  const matchers = globs.map((glob) => globMatcher(glob));
  return (call) =>
    matchers.some((matches) => [call.name, fullToolName(call), call.kind ?? call.name].some((name) => matches(name)));
}

/** No tool but these was called. Names may be globs. */
export function onlyToolsCalled(names: readonly string[], options: AgentOption = {}): Grader {
  const { agent } = readOptions("onlyToolsCalled", AGENT_OPTION, options);
  const allowed = argument("onlyToolsCalled", "the tools", NAMES, names);
  const isAllowed = toolMatcher(allowed);
  return onEveryCall(agent, {
    name: callName("only_tools_called", [allowed], { agent }),
    grade(trace) {
      const others = new Set(trace.tool_calls.filter((call) => !isAllowed(call)).map((call) => call.name));
      return others.size === 0 ? pass(toolsCalled(trace)) : fail(`also called: ${listed([...others])}`);
    },
  });
}

/** No tool call ended in an error, or had arguments that were not JSON. */
export function noToolErrors(options: AgentOption = {}): Grader {
  const { agent } = readOptions("noToolErrors", AGENT_OPTION, options);
  const isBroken = (call: ToolCall): boolean => call.error !== null || call.invalid_arguments === true;
  return onEveryCall(agent, {
    name: callName("no_tool_errors", [], { agent }),
    grade(trace, { masked }) {
      const broken = trace.tool_calls.filter(isBroken).length;
      if (broken === 0) return pass(`no error in ${plural(trace.tool_calls.length, "tool call")}`);
      const first = masked.tool_calls.find(isBroken);
      const cause = first?.error == null ? "its arguments are not JSON" : excerpt(first.error, 200);
      return fail(`${plural(broken, "tool call")} failed, first ${repr(first?.name)}: ${cause}`);
    },
  });
}

/** No call, with the same arguments, was made more than `maxRepeats` times (3 by default), in a row or not. */
export function noLoops(options: { maxRepeats?: number } & AgentOption = {}): Grader {
  const { maxRepeats = 3, agent } = readOptions("noLoops", { maxRepeats: wholeNumber(1), ...AGENT_OPTION }, options);
  return onEveryCall(agent, {
    name: callName("no_loops", [], { max_repeats: maxRepeats, agent }),
    grade(trace, { masked, ignore }) {
      // The unmasked calls are counted, since calls that differ only in a masked value are not a loop.
      const counts = new Map<string, number>();
      let worst = { count: 0, at: 0 };
      for (const [at, call] of comparedCalls(trace, ignore).entries()) {
        const key = canonicalJson([call.name, call.arguments]);
        const count = (counts.get(key) ?? 0) + 1;
        counts.set(key, count);
        if (count > worst.count) worst = { count, at };
      }
      if (worst.count <= maxRepeats) return pass(`no call was made more than ${plural(maxRepeats, "time")}`);
      const call = comparedCalls(masked, ignore)[worst.at];
      return fail(`${repr(call?.name)} was called ${worst.count} times with ${excerpt(call?.arguments)}`);
    },
  });
}
