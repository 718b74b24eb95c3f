import { areParallel } from "../../core/branches.js";
import type { HttpCall, ToolCall } from "../../core/trace.js";
import type { Order, Step } from "./step.js";

type Write = HttpCall | ToolCall;

/**
 * Finds the writes whose code had waited for the write before them. One that begins or follows a fork is left out, since
 * code remembers only the last few steps that it joined.
 */
export function waitedWrites(order: Order): Set<Write> {
  const ofHttp = (step: Step) => (step.kind === "http" && !step.call.read && !step.call.shared ? step.call : undefined);
  const ofMcp = (step: Step) => (step.kind === "tool" && step.call.server && !step.call.read ? step.call : undefined);
  return new Set([...waitedAmong(order, ofHttp), ...waitedAmong(order, ofMcp)]);
}

function waitedAmong({ steps, branches }: Order, writeOf: (step: Step) => Write | undefined): Set<Write> {
  const waited = new Set<Write>();
  let last: Write | undefined;
  let lastBranch: string | undefined;
  /** These are the last write's tries, and all the steps that waited for one. */
  let followers = new Set<Step>();
  for (const step of steps) {
    const follows = last !== undefined && step.after.some((cause) => followers.has(cause));
    const call = writeOf(step);
    if (call && call !== last) {
      const branch = branches.get(step);
      if (follows && (branch === lastBranch || areParallel(branch, lastBranch))) waited.add(call);
      [last, lastBranch, followers] = [call, branch, new Set([step])];
    } else if (follows || call) followers.add(step);
  }
  return waited;
}
