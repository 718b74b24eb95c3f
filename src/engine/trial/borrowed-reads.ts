import { requestName } from "../../compare/requests.js";
import { fullName } from "../../core/baseline.js";
import { type CaseRun, expectationOf } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";

/** Names each read that replay answered from another recording than the case's own. */
export function borrowedReadNotes(run: CaseRun, { http_calls = [] }: Trace): string[] {
  const recorded = new Set(expectationOf(run)?.trace.http_calls?.map(requestName));
  const borrowed = http_calls.filter(
    (call) => call.shared && call.method === "GET" && !recorded.has(requestName(call)),
  );
  return borrowed.map(
    (call) =>
      `${fullName(run)} made ${requestName(call)}, which was recorded elsewhere. It was taken for a cache's read, and not compared.`,
  );
}
