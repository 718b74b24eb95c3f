import { areParallel } from "../../core/branches.js";
import type { HttpCall, ToolCall } from "../../core/trace.js";
import type { Order, Step } from "./step.js";

type Write = HttpCall | ToolCall;

function writeOf(step: Step): Write | undefined {
  if (step.kind === "http") return step.call.read || step.call.shared ? undefined : step.call;
  return step.kind === "tool" && step.call.server && !step.call.read ? step.call : undefined;
}

/** MCP writes are listed apart from requests, and in the model's order. So a trace that has one numbers all its writes. */
export function numberedWrites({ steps }: Order): Map<Write, number> {
  if (!steps.some((step) => step.kind === "tool" && writeOf(step))) return new Map();
  return new Map([...new Set(steps.flatMap((step) => writeOf(step) ?? []))].map((call, at) => [call, at]));
}

/**
 * Finds the writes whose code had waited for the write before them. One that begins or follows a fork is left out, since
 * code remembers only the last few steps that it joined.
 */
export function waitedWrites({ steps, branches }: Order): Set<Write> {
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
