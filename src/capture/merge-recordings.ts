import type { Recording } from "../core/baseline.js";
import { fromRecording, type Recorded, toRecording } from "./recording-format.js";
import type { RecordedRequest } from "./requests/recorded-request.js";

/** Joins the recordings of a merge's sides into one, which answers all that any of them would. It is never stored. */
export function mergeRecordings(recordings: readonly Recording[]): Recording {
  const merged: Recorded = { calls: [], tools: [], failedTools: [] };
  const requests: RecordedRequest[] = [];
  for (const recording of recordings) {
    const { calls, tools, failedTools, volatile } = fromRecording(recording);
    const [callsBefore, toolsBefore] = [merged.calls.length, merged.tools.length];
    const shifted = <Step extends { in_tool?: number }>(step: Step): Step =>
      step.in_tool === undefined ? step : { ...step, in_tool: step.in_tool + toolsBefore };
    for (const call of calls.map(shifted))
      merged.calls.push(call.follows ? { ...call, follows: call.follows.map((at) => at + callsBefore) } : call);
    for (const request of (recording.http_calls ?? []) as RecordedRequest[]) requests.push(shifted(request));
    merged.tools = merged.tools.concat(tools);
    merged.failedTools.push(...failedTools);
    if (volatile) merged.volatile = [...(merged.volatile ?? []), ...volatile];
  }
  // With no list of requests it would count as a first record, which sends its writes.
  const areUnknown = recordings.length > 0 && recordings.every(({ http_calls }) => !http_calls);
  return { ...toRecording(merged), ...(!areUnknown && { http_calls: requests }), merged: true } as Recording;
}
