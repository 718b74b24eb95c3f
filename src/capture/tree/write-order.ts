import { areParallel } from "../../core/branches.js";
import type { HttpCall } from "../../core/trace.js";
import type { Order, Step } from "./step.js";

/**
 * Finds the writes whose code had waited for the write before them. One that begins or follows a fork is left out, since
 * code remembers only the last few steps that it joined.
 */
export function waitedWrites({ steps, branches }: Order): Set<HttpCall> {
  const waited = new Set<HttpCall>();
  let last: HttpCall | undefined;
  let lastBranch: string | undefined;
  /** These are the last write's tries, and all the steps that waited for one. */
  let followers = new Set<Step>();
  for (const step of steps) {
    const follows = last !== undefined && step.after.some((cause) => followers.has(cause));
    const call = step.kind === "http" && !step.call.read && !step.call.shared ? step.call : undefined;
    if (call && call !== last) {
      const branch = branches.get(step);
      if (follows && (branch === lastBranch || areParallel(branch, lastBranch))) waited.add(call);
      [last, lastBranch, followers] = [call, branch, new Set([step])];
    } else if (follows || call) followers.add(step);
  }
  return waited;
}
