// What we could not see is unknown, and never counts as "nothing happened".
import type { Grader, Verdict } from "../core/grader.js";
import type { Blindness, Need } from "../core/sight.js";
import type { HttpCall, Trace } from "../core/trace.js";
import { cannotGrade, listed } from "./verdict.js";

export const EVERY_TOOL: Need = { of: "tools" };

export function restingOn(need: Need, verdict: Verdict): Verdict {
  return { ...verdict, restsOn: [need] };
}

/** Wraps a grader that an unseen call could make fail. What the visible calls already break still fails. */
export function needingEveryToolCall(grader: Grader): Grader {
  return {
    ...grader,
    grade(trace, context) {
      const verdict = grader.grade(trace, context) as Verdict;
      return verdict.status === "fail" ? verdict : restingOn({ of: "tools", tools: grader.tools }, verdict);
    },
  };
}

const namesOf = (traffic: readonly HttpCall[]): string =>
  listed([...new Set(traffic.map(({ url }) => url.replace(/\?.*/, "")))]);

/** The verdict where these connections may have carried `what`. Give it masked ones. */
export function ifUnreadable(connections: readonly HttpCall[], what: string): Verdict | undefined {
  if (connections.length === 0) return undefined;
  return cannotGrade(
    `the traffic to ${namesOf(connections)} could not be read, and may hold ${what}. ` +
      "Make the request from the agent's own code with an HTTP client, or assert on the tool that makes it.",
  );
}

/** Says why a verdict can't be had from a masked trace, and how to give it sight. */
export function explainBlindness({ traffic, unconfirmed, isMcpBatch }: Blindness, { of }: Need, masked: Trace): string {
  if (masked.coding?.unseen_calls) return `${masked.coding.unseen_calls}.`;
  const what = of === "tools" ? "tool calls" : of === "models" ? "model calls" : "calls";
  const report =
    of === "tools" || unconfirmed
      ? "Wrap its tools with instrumentTools(), or report its calls with trace.recordCalls({ tool_calls })."
      : "Report its calls with trace.recordLlmCall({ model, prompt_tokens, completion_tokens }).";
  if (isMcpBatch)
    return `the tool calls in a JSON-RPC batch to ${namesOf(traffic)} are not in the trace. Send one message at a time, as MCP now requires, or report them with trace.recordCalls({ tool_calls }).`;
  if (unconfirmed)
    return `a later choice of the model asked for ${listed(unconfirmed)}, and no prompt shows which choice the agent took. ${report}`;
  if (traffic.length > 0)
    return `the agent's ${what} can't be seen: its model may be behind ${namesOf(traffic)}, which we can't read. ${report}`;
  if (!masked.http_calls && !masked.coding)
    return `the agent's ${what} can't be seen from outside. Start the server with service(), or have it list them in its reply and say where: http(url, { trace: "trace" }).`;
  return (
    `no ${of === "models" ? "model call" : "call"} was seen, and no other case of the suite shows that one would be. ` +
    `A server or a fetch stub may hide the agent's ${what}. ${report} If it truly makes none, say so with trace.recordCalls({}).`
  );
}
