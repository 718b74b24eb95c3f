import { isInstrumented } from "../../capture/instrumented-names.js";
import type { TrialRecorder } from "../../capture/recorder.js";
import { isLoopback } from "../../core/network.js";
import { blindnessOf, unconfirmedTools } from "../../core/sight.js";
import type { Trace } from "../../core/trace.js";
import type { PlannedCase } from "../planned-case.js";

type Parts = { planned: PlannedCase; recorder: TrialRecorder; requestsOfNoCase?(): string[] };

/** Adds to a finished trace what we know of its gaps, so that it can be graded again with no trial at hand. */
export function completeSight(trace: Trace, { planned, recorder, requestsOfNoCase }: Parts): void {
  const { http_calls: requests } = trace;
  // A server in this process works outside the case, though it may work for the agent.
  if (requests?.some(({ url }) => URL.canParse(url) && isLoopback(new URL(url).hostname))) {
    for (const url of new Set(requestsOfNoCase?.()))
      requests.push({
        method: "CONNECT",
        url,
        body: null,
        status: null,
        latency_ms: 0,
        shared: true,
        unreadable: true,
      });
  }
  const reportsModels = recorder.reports.has("llm_calls") && blindnessOf(trace, { of: "models" });
  if (!reportsModels && !blindnessOf(trace, { of: "tools" })) return;
  const graded = planned.graders.flatMap(({ grader }) => grader.tools ?? []);
  const named = planned.agent.kind === "function" ? [...graded, ...unconfirmedTools(trace)] : [];
  const watched = [...new Set(named)].filter(isInstrumented).map((name) => `tool ${name}`);
  const reported = recorder.reports.size > 0 ? [...recorder.reports] : watched;
  if (reported.length > 0) trace.reported = reported.sort();
}
