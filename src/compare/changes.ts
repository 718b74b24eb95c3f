import { toolAgentsOf } from "../core/agent-names.js";
import type { Baseline, BehaviourPart, ToolPath } from "../core/baseline.js";
import { distinctMessages, promptMapper } from "../core/prompts.js";
import { type CodingRecord, type LlmCall, type Message, type Trace, toolSequenceOf } from "../core/trace.js";
import { inputName } from "../core/tracked-inputs.js";
import { canonicalJson, fingerprint, jsonEqual } from "../platform/json.js";
import { comparableBoth, comparablePair } from "./behaviour.js";
import { reordered } from "./branch-order.js";
import { inputText } from "./changed-inputs.js";
import { writeChangedByCode } from "./code-writes.js";
import { isMcpWrite } from "./mcp-calls.js";
import { areSameRequests, pairRequests, requestKeys } from "./requests.js";
import { areSameCalls, isSameTrace } from "./same-trace.js";
import { excuseWording } from "./suite-wording.js";
import { writeOutsideNoise } from "./write-changes.js";

/** Whether a trace behaves otherwise than its baseline, beyond what already varied between the recorded trials. */
export function differsFrom(baseline: Baseline, trace: Trace, ignore: readonly string[]): boolean {
  if (isSameTrace(baseline.trace, trace)) return false;
  const [before, after] = comparablePair(baseline, trace, ignore);
  if (!jsonEqual(before.input, after.input) && !before.simulated_user) return true;
  const varied = [...(baseline.noise?.varied ?? [])];
  if (before.coding && after.coding) {
    const filesDiffer = !jsonEqual(changedFiles(before.coding), changedFiles(after.coding));
    return !jsonEqual(setupOf(before.coding), setupOf(after.coding)) || (filesDiffer && !varied.includes("files"));
  }
  if (baseline.noise) varied.push(...excuseWording([before, after], baseline.suite_varies));
  const paths = baseline.noise?.paths ?? [];
  // How MCP writes wait for each other is no part of a comparable trace.
  if (trace.tool_calls.some(isMcpWrite) && writeChangedByCode(baseline, trace, ignore) !== undefined) return true;
  if (varied.length === 0 && paths.length <= 1)
    return !isSameBehaviour(before, after, hasKnownOrder(baseline.trace) && hasKnownOrder(trace));
  if (before.error === null && after.error !== null) return true;
  if (writeChangedByCode(baseline, trace, ignore) !== undefined) return true;
  // Reads that vary must not excuse a write that was steady.
  if (writeOutsideNoise(baseline, trace, baseline.allowances, ignore) !== undefined) return true;

  // If some tool path occurred only once, the recorded trials were too few to have shown every path.
  const expectsNewPaths = paths.length > 1 && paths.some((path) => path.trials === 1);
  const tools = toolSequenceOf(after);
  const agents = toolAgentsOf(after);
  const isPath = (path: Pick<ToolPath, "tools" | "agents">): boolean =>
    jsonEqual(path.tools, tools) && (!path.agents || !agents || jsonEqual(path.agents, agents));
  // The typical path may be stored in another order of its parallel steps.
  const typical = { tools: toolSequenceOf(before), agents: toolAgentsOf(before) };
  if (!expectsNewPaths && ![...paths, typical].some(isPath)) return true;
  // A model whose wording varies at all may vary it in any reply.
  return differingParts(before, after).some((part) => part !== "replies" && !varied.includes(part));
}

/** Whether chance may explain a difference: nothing that the model is given was edited, and it answered otherwise. */
export function mayBeChance(baseline: Baseline, trace: Trace, ignore: readonly string[]): boolean {
  const [before, after] = comparablePair(baseline, trace, ignore);
  if (!jsonEqual(before.input, after.input) && !before.simulated_user) return false;
  if (before.coding && after.coding)
    return jsonEqual(setupOf({ ...before.coding, skills_used: [] }), setupOf({ ...after.coding, skills_used: [] }));
  const parts = differingParts(before, after);
  if (parts.includes("model") || parts.includes("system")) return false;
  for (const [at, call] of after.llm_calls.entries()) {
    const old = before.llm_calls[at];
    if (!old || !jsonEqual(old.input_messages, call.input_messages)) return before.simulated_user !== undefined;
    if (!jsonEqual([old.output_text, old.tool_calls], [call.output_text, call.tool_calls])) return true;
  }
  return false;
}

/** The parts of behaviour in which the trials of one `record` differ from its typical one. */
export function variedParts(typical: Trace, others: readonly Trace[], ignore: readonly string[]): BehaviourPart[] {
  const pairs = others.map((other) => comparableBoth(reordered(typical, other).trace, other, ignore));
  const varied = new Set(pairs.flatMap((pair) => differingParts(...pair)));
  // No other trial took the typical path, so nothing shows that its arguments and results are steady.
  if (pairs.length > 0 && !pairs.some((pair) => isSamePath(...pair))) {
    varied.add("arguments").add("results");
    if (pairs[0]?.[0].http_calls?.length) varied.add("requests");
  }
  if (typical.simulated_user) varied.add("messages").add("opening");
  return [...varied].sort();
}

/** Model calls from another process, from an older file or recorded by hand may be in the order of their timing. */
function hasKnownOrder({ llm_calls: calls }: Trace): boolean {
  return calls.every((call) => call.start_ms !== undefined && !call.by_arrival);
}

function isSameBehaviour(before: Trace, after: Trace, isOrdered: boolean): boolean {
  const whole = (trace: Trace): unknown[] => [
    trace.output,
    trace.error,
    trace.coding && changedFiles(trace.coding),
    trace.turns?.map((turn) => [turn.input, turn.output]),
    trace.tool_calls.map((call) => [call.name, call.server, call.arguments, call.result, call.error, call.agent]),
  ];
  if (!jsonEqual(whole(before), whole(after)) || before.llm_calls.length !== after.llm_calls.length) return false;
  if (!areSameRequests(before, after)) return false;
  if (areSameCalls(before.llm_calls, after.llm_calls)) return !pairRequests(before, after).some(({ moved }) => moved);
  return !isOrdered && jsonEqual(inAnyOrder(before.llm_calls), inAnyOrder(after.llm_calls));
}

function inAnyOrder(calls: readonly LlmCall[]): string[] {
  const hashesOf = promptMapper<Message, string>(fingerprint);
  return calls.map((call) => fingerprint({ ...call, input_messages: hashesOf(call.input_messages).join() })).sort();
}

function isSamePath(before: Trace, after: Trace): boolean {
  return before.llm_calls.length === after.llm_calls.length && jsonEqual(toolSequenceOf(before), toolSequenceOf(after));
}

/** Two traces on different paths have only their first call and their output in common. */
function differingParts(before: Trace, after: Trace): BehaviourPart[] {
  const samePath = isSamePath(before, after);
  const [left, right] = [before, after].map((trace) => partsOf(trace, samePath)) as [Parts, Parts];
  if (!before.http_calls || !after.http_calls) left.requests = right.requests;
  return (Object.keys(left) as BehaviourPart[]).filter((part) => !jsonEqual(left[part], right[part]));
}

type Parts = Record<BehaviourPart, unknown>;

export function partsOf(trace: Trace, inFull: boolean): Parts {
  const calls = inFull ? trace.llm_calls : trace.llm_calls.slice(0, 1);
  const tools = inFull ? trace.tool_calls : [];
  const messages = distinctMessages(calls.map((call) => call.input_messages));
  const distinct = (values: unknown[]): string[] => [...new Set(values.map(canonicalJson))].sort();
  const isSystem = ({ role }: Message): boolean => role === "system" || role === "developer";
  return {
    opening: calls[0]?.input_messages,
    model: distinct(calls.map((call) => [call.provider, call.model, call.parameters, call.tools])),
    system: distinct(messages.filter(isSystem)),
    messages: distinct(messages.filter(({ role }) => role === "user")),
    replies: calls.map((call) => call.output_text),
    arguments: tools.map((call) => [call.server, call.arguments]),
    results: tools.map((call) => [call.result, call.error]),
    requests: requestKeys((trace.http_calls ?? []).filter((call) => inFull || call.llm_call === undefined)),
    output: [trace.output, trace.turns?.map((turn) => turn.output)],
    files: trace.coding && changedFiles(trace.coding),
  };
}

function setupOf(coding: CodingRecord): unknown[] {
  const { agent, agent_version, model, options, skills_installed, skills_used, inputs = [] } = coding;
  const texts = inputs.map((input) => [inputName(input), inputText(input)]);
  return [agent, agent_version, model, options, skills_installed, skills_used?.toSorted(), texts];
}

function changedFiles(coding: CodingRecord): string[] {
  // An ignored item is null.
  return (coding.changes ?? []).flatMap((change) => change?.path ?? []).sort();
}
