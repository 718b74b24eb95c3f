import { agentsOf, isWithinAgent } from "../core/agent-names.js";
import type { Grader, Verdict } from "../core/grader.js";
import type { Trace } from "../core/trace.js";
import { NOT_EMPTY } from "../platform/schema.js";
import { repr } from "./names.js";
import { listed } from "./verdict.js";

export interface AgentOption {
  /** Only the calls that this agent, graph node or `span()` made count. */
  agent?: string;
}

export const AGENT_OPTION = { agent: NOT_EMPTY };

export function showsAgent(trace: Trace, name: string): boolean {
  return agentsOf(trace).some((agent) => isWithinAgent(agent, name));
}

/** Says that a trace lacks an agent. Give it the masked trace. */
export function missingAgent(masked: Trace, name: string): string {
  const agents = agentsOf(masked);
  const seen = agents.length > 0 ? `its agents are ${listed(agents)}` : "it names none. Name one with span(name, fn)";
  return `the trace has no agent ${repr(name)}; ${seen}`;
}

/** Makes a grader see one agent's tool calls alone. A name that the trace lacks may be a typo, so it never passes. */
export function ofAgent(name: string | undefined, grader: Grader): Grader {
  if (name === undefined) return grader;
  return {
    ...grader,
    grade(trace, context) {
      const isOwn = (_: unknown, at: number): boolean => isWithinAgent(trace.tool_calls[at]?.agent, name);
      const own = (whole: Trace): Trace => ({ ...whole, tool_calls: whole.tool_calls.filter(isOwn) });
      const { status, reason, restsOn } = grader.grade(own(trace), {
        ...context,
        masked: own(context.masked),
      }) as Verdict;
      if (showsAgent(trace, name)) return { status, reason: `in ${repr(name)}: ${reason}`, restsOn };
      const missing = missingAgent(context.masked, name);
      return { status: status === "fail" ? status : "error", reason: missing, restsOn };
    },
  };
}
