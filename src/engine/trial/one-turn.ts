// What the assertions of one turn of a conversation see.
import type { Workspace } from "../../core/agent.js";
import { toolOfRequest } from "../../core/timeline.js";
import { type CodingRecord, type HttpCall, summedLatency, type Trace, type Turn, totalsOf } from "../../core/trace.js";
import { HarnessError } from "../../platform/errors.js";

/** Returns one turn of a conversation as a trace of its own. */
export function turnOf(trace: Trace, index: number): Trace | undefined {
  const turn = trace.turns?.[index];
  if (!turn) return undefined;
  const start = trace.turns?.[index - 1] ?? { llm_calls: 0, tool_calls: 0 };
  const calls = {
    llm_calls: trace.llm_calls.slice(start.llm_calls, turn.llm_calls),
    tool_calls: trace.tool_calls
      .slice(start.tool_calls, turn.tool_calls)
      .map((call) => (call.llm_call === undefined ? call : { ...call, llm_call: call.llm_call - start.llm_calls })),
    http_calls: requestsOfTurn(trace, start, turn),
  };
  const totals = { ...totalsOf(calls.llm_calls), total_latency_ms: summedLatency(calls) };
  const coding = trace.coding && codingOfTurn(trace.coding, index);
  return { ...trace, input: turn.input, output: turn.output, ...calls, ...totals, turns: undefined, coding };
}

/** A record with no `turns` is that of the first turn alone. A turn in which the agent never started has no entry. */
function codingOfTurn(coding: CodingRecord, index: number): CodingRecord {
  const { turns, ignored_changes, unseen_calls, incomplete, ...shared } = coding;
  if (!turns && index === 0) return coding;
  return { ...shared, ...(turns?.[index] ?? { skills_used: [], changes: [] }) };
}

/** Graders run when the conversation is over, so only the last turn's may look at the workspace. */
export function workspaceOfTurn(workspace: Workspace | undefined, trace: Trace, index: number): Workspace | undefined {
  if (!workspace || index + 1 === trace.turns?.length) return workspace;
  const refuse = (): never => {
    throw new HarnessError(
      "later turns may have changed the workspace. Move this assertion to the last turn or to the case, or read trace.coding.changes.",
    );
  };
  return Object.defineProperty({ path: "", run: refuse }, "path", { get: refuse });
}

type Counts = Omit<Turn, "input" | "output">;

/** An unreadable connection that an earlier turn opened may still be in use, so it is kept, as is one of no turn. */
function requestsOfTurn(trace: Trace, start: Counts, end: Counts): HttpCall[] | undefined {
  const [from, to] = [start.http_calls ?? 0, end.http_calls ?? 0];
  const last = trace.turns?.at(-1)?.http_calls ?? 0;
  const calls = trace.http_calls?.filter((call, at) =>
    call.unreadable ? at < to || at >= last : at >= from && at < to,
  );
  return calls?.map((call) => {
    const tool = (toolOfRequest(call, trace) ?? -1) - start.tool_calls;
    const asked = (call.llm_call ?? -1) - start.llm_calls;
    return { ...call, parent: tool < 0 ? undefined : `tool_calls.${tool}`, llm_call: asked < 0 ? undefined : asked };
  });
}
