// Traffic that could not be read never counts as "nothing happened".
import type { Grader, Verdict } from "../core/grader.js";
import { connectionsHidingModelCalls } from "../core/timeline.js";
import type { HttpCall } from "../core/trace.js";
import { cannotGrade, listed } from "./verdict.js";

/** The verdict where these connections may have carried `what`. Give it masked ones. */
export function ifUnreadable(connections: readonly HttpCall[], what: string): Verdict | undefined {
  if (connections.length === 0) return undefined;
  const names = listed([...new Set(connections.map(({ url }) => url))]);
  return cannotGrade(
    `the traffic to ${names} could not be read, and may hold ${what}. Assert on what the agent returned, or use a client that speaks HTTP/1.1.`,
  );
}

/** Makes a grader that passes when tool calls are absent give an error where they may only be unseen. */
export function needingEveryToolCall(grader: Grader): Grader {
  return {
    ...grader,
    grade(trace, context) {
      const verdict = grader.grade(trace, context);
      const unknown = ifUnreadable(connectionsHidingModelCalls(context.masked), "model calls and their tool calls");
      return unknown && (verdict as Verdict).status === "pass" ? unknown : verdict;
    },
  };
}
