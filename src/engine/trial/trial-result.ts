import type { Scope } from "../../capture/current-trial.js";
import { priceCalls } from "../../capture/providers/prices.js";
import type { TrialRecorder } from "../../capture/recorder.js";
import { outageOfHostedTools } from "../../capture/requests/outage.js";
import { wireCallsOf } from "../../capture/tree/shared-calls.js";
import type { TrialValues } from "../../capture/volatile/trial-values.js";
import type { Grade } from "../../core/grader.js";
import type { Masking } from "../../core/mask.js";
import { expectationOf, type Trial } from "../../core/run.js";
import { summedLatency, type Trace } from "../../core/trace.js";
import type { ReplayMode, ReplayReport } from "../../core/transport.js";
import { type Json, jsonEqual } from "../../platform/json.js";
import type { RunContext } from "../context.js";
import type { PlannedCase } from "../planned-case.js";
import type { AgentRun } from "./agent-run.js";
import type { Findings } from "./findings.js";
import type { Grading } from "./grade.js";
import { type JudgeLedger, maskJudgement } from "./judging.js";
import type { TrialLog } from "./log.js";
import { maskedArgumentNotes } from "./masked-arguments.js";
import { missedBySwap } from "./model-swap.js";
import { alignPrices } from "./prices.js";
import { markQuotedResponses } from "./quoted-responses.js";
import { completeSight } from "./trace-sight.js";
import { gradeTrial } from "./trial-grades.js";
import { traceSoFar } from "./trial-trace.js";

/** These are the parts of a running trial that its result is made from. */
export interface TrialParts {
  planned: PlannedCase;
  context: RunContext;
  index: number;
  mode: ReplayMode;
  agent: AgentRun;
  recorder: TrialRecorder;
  values: TrialValues;
  ledger: JudgeLedger;
  log: TrialLog;
  findings: Findings;
  /** Hooks and graders run in this scope. */
  scope: Scope;
  /** Lists the addresses that code of no case has sent requests to since the agent began. */
  requestsOfNoCase?(): string[];
  masking(trace: Trace): Masking;
}

/** Takes the trace of an agent that is done, and prices, masks and grades it. */
export async function gradedResult(
  parts: TrialParts,
  replay: ReplayReport | undefined,
): Promise<{ trial: Trial; masking: Masking }> {
  const { planned, context, agent, recorder, ledger, findings, scope } = parts;
  if (recorder.llmCalls.some((call) => call.cost_usd === null)) await priceCalls(recorder.llmCalls);
  const raw = traceSoFar(planned, recorder, agent);
  completeSight(raw, parts);
  if (!agent.ending) watchForLateCalls(parts);
  if (raw.llm_calls.some((call) => call.cost_estimated)) await alignPrices(planned, raw);
  const replayed = (replay?.replayed_calls ?? 0) > 0;
  // Replayed calls keep their recorded latency, so that a baseline made from this trial holds no false speed-up.
  if (replayed) raw.total_latency_ms = Math.max(raw.total_latency_ms, summedLatency(raw));
  const masking = parts.masking(raw);
  const expected = expectationOf(planned.run);
  parts.values.describe(masking, expected?.trace);
  markQuotedResponses(masking, parts.values.answers);
  if (expected) findings.notes.push(...maskedArgumentNotes(masking.trace, planned.suite.mask ?? []));
  if (
    expected &&
    planned.graders.some(({ name }) => name.endsWith("same_output()")) &&
    !jsonEqual(raw.output, masking.trace.output)
  )
    findings.notes.push("A part of the output is hidden, so sameOutput() did not compare it.");
  if ((!replayed || replay?.live_calls) && !planned.allowsOutage)
    findings.fault ??= outageOfHostedTools(masking.trace.tool_calls);
  if (findings.fault?.code === "outage" && planned.mayRepeatOutage && hasSameResults(expected?.trace, masking.trace))
    findings.fault = undefined;
  if (!agent.ending) noteWhatWasMissed(parts, masking.trace);
  ledger.mask = masking.text;
  const isBroken = findings.fault !== undefined || replay?.miss !== undefined || context.signal.aborted;
  const grading: Grading = {
    trace: raw,
    masking,
    replayed,
    workspace: agent.session?.workspace,
    judging: ledger,
    sight: context.sight,
    log: scope.log,
    network: scope.network,
    signal: context.signal,
    onFatal: (fatal) => (findings.stopCause ??= fatal.message),
  };
  const trial = resultOf(parts, masking, await gradeTrial(planned, grading, isBroken));
  if (masking.trace !== raw) trial.masked = true;
  if (replay) trial.replay = masking.json(replay) as typeof replay;
  return { trial, masking };
}

export function resultOf({ planned, index, log, ledger }: TrialParts, masking: Masking, grades: Grade[]): Trial {
  return {
    index,
    trace: masking.trace,
    grades,
    logs: log.masked(masking, planned.suite.mask ?? []),
    judgements: ledger.kept.map((kept) => maskJudgement(kept, masking)),
    judge_cost_usd: ledger.costUsd,
  };
}

function hasSameResults(recorded: Trace | undefined, trace: Trace): boolean {
  const resultsOf = ({ tool_calls: calls, output }: Trace): Json =>
    calls.length > 0 ? calls.map(({ name, result, error }) => [name, result, error]) : output;
  return recorded !== undefined && jsonEqual(resultsOf(recorded), resultsOf(trace));
}

function noteWhatWasMissed({ planned, recorder, findings }: TrialParts, trace: Trace): void {
  const { model } = planned.settings;
  const { fault, note } = model ? missedBySwap(model, trace, wireCallsOf(recorder.log).length > 0) : {};
  if (fault) findings.fault ??= { message: fault };
  if (note) findings.notes.push(note);
}

/** No grader can see a call that comes after the trace was taken, so it fails the run. */
function watchForLateCalls({ context, recorder, scope }: TrialParts): void {
  const { problems, finishedTrials } = context;
  finishedTrials.add(recorder.log);
  recorder.onLateCall = (what) => {
    const problem = `${scope.name}: ${what} after the agent had returned. Await all the work that the agent starts.`;
    if (!problems.includes(problem)) problems.push(problem);
  };
}
