// Each imported format leaves things out. Those are unknown, so they count neither as changed nor as failed.
import type { Baseline } from "../core/baseline.js";
import { type CodingRecord, type LlmCall, type Trace, UNKNOWN_MODEL } from "../core/trace.js";

const hasNoReply = (call: LlmCall): boolean => call.output_text === "" && call.tool_calls.length === 0;

/** The parts of an imported trace that no assertion can be judged by. */
export function unrecordedParts(trace: Trace): (keyof Trace)[] {
  const { llm_calls: calls } = trace;
  const parts: (keyof Trace)[] = [];
  if (trace.output === null && trace.error === null) parts.push("output");
  if (trace.tool_calls.length === 0 && calls.length > 0 && calls.every(hasNoReply)) parts.push("tool_calls");
  if (trace.total_latency_ms === 0) parts.push("total_latency_ms");
  return parts;
}

/** A trace that was exported without content has its tools' names, but not their arguments. */
export function lacksArguments({ llm_calls: calls, tool_calls: tools }: Trace): boolean {
  return calls.every(hasNoReply) && tools.length > 0 && tools.every((call) => JSON.stringify(call.arguments) === "{}");
}

/** Removes from the current trace whatever the imported one could not record. `raw` is the current trace as it was run. */
export function importedPair(baseline: Baseline, before: Trace, current: Trace, raw: Trace): [Trace, Trace] {
  const unrecorded = unrecordedParts(baseline.trace);
  // Turns that came from a prompt's history have no calls.
  const history = (before.turns ?? []).findLastIndex((turn) => turn.llm_calls + turn.tool_calls === 0);
  const skipped = current.turns?.[history] ?? { llm_calls: 0, tool_calls: 0 };
  const calls = before.llm_calls.length === 0 ? [] : current.llm_calls.slice(skipped.llm_calls);
  const tools = unrecorded.includes("tool_calls") ? [] : current.tool_calls.slice(skipped.tool_calls);
  const hasArguments = !before.llm_calls.every(hasNoReply);
  const coding = current.coding && codingOf(baseline, current.coding);
  const after: Trace = {
    ...current,
    input: before.input === null ? null : current.input,
    output: unrecorded.includes("output") ? null : current.output,
    turns: current.turns?.map((turn, at) => {
      const old = before.turns?.[at];
      return { ...turn, ...(old?.input === null && { input: null }), ...(old?.output === null && { output: null }) };
    }),
    llm_calls: calls.map((call, at) =>
      knownOf(call, before.llm_calls[at], raw.llm_calls[at + skipped.llm_calls]?.response_model),
    ),
    tool_calls: tools.map((call, at) => {
      const old = before.tool_calls[at]?.name === call.name ? before.tool_calls[at] : undefined;
      const isBare = old && !hasArguments && JSON.stringify(old.arguments) === "{}";
      return {
        ...call,
        ...(old?.result === null && { result: null }),
        ...(isBare && { arguments: {} }),
        llm_call: call.llm_call === undefined ? undefined : call.llm_call - skipped.llm_calls,
      };
    }),
    coding: coding && current.coding,
  };
  return [{ ...before, coding }, after];
}

function knownOf(call: LlmCall, old: LlmCall | undefined, answeredBy: string | undefined): LlmCall {
  const known = { ...call, parameters: undefined, tools: undefined, provider_tools: undefined };
  if (!old) return known;
  return {
    ...known,
    provider: old.provider,
    // Some formats have only the version that answered, and some put the vendor before the name.
    ...(([UNKNOWN_MODEL, answeredBy].includes(old.model) || old.model.endsWith(`/${call.model}`)) && {
      model: old.model,
    }),
    ...(hasNoReply(old) && { output_text: "", tool_calls: [] }),
    ...(old.input_messages.length === 0 && { input_messages: [] }),
  };
}

/** A coding agent's stream names the agent, the skills that it used and maybe its version, but holds no changed files. */
function codingOf({ imported_from: agent = "", trace }: Baseline, current: CodingRecord): CodingRecord | undefined {
  const { agent_version: version, skills_used: skills } = trace.metadata;
  if (!Array.isArray(skills)) return undefined;
  const agent_version = typeof version === "string" ? version : current.agent_version;
  return { ...current, agent, agent_version, skills_used: skills.map(String) };
}
