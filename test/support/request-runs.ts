import { computeVerdict } from "../../src/compare/verdict.js";
import { baselineOf } from "../../src/compare/write-policy.js";
import { aCase, aRun, aTrace, aTrial } from "./runs.js";

/** By default, the refund that the tool `refund` of `paying` sends. */
export function aRequest(fields = {}) {
  const sent = { method: "POST", url: "https://pay.example.com/refunds", body: { order: "A1", amount: 70.5 } };
  return { ...sent, status: 200, latency_ms: 20, llm_call: 0, parent: "tool_calls.0", ...fields };
}

export const refundOf = (amount, more = {}) => aRequest({ body: { order: "A1", amount, ...more } });

/** A trace in which the model asks to refund 70.5, and the code sends these requests. */
export function paying(http_calls, { args = {}, ...fields } = {}) {
  return aTrace({ tools: [["refund", { order: "A1", amount: 70.5, ...args }, { ok: true }]], http_calls, ...fields });
}

export const asTrials = (traces) => traces.map((trace, index) => aTrial({ index, trace }));

/** The baseline of these trials. The first is the stored one. */
export function recorded(...traces) {
  const trials = asTrials(traces);
  return baselineOf(trials, trials[0], []);
}

export function checked(baseline, traces, fields = {}, run = {}) {
  return computeVerdict(aRun([aCase("refund", { baseline, trials: asTrials(traces), ...fields })], run));
}

export function aHeldTrial(miss = {}, fields = {}) {
  const held = {
    summary: "POST pay.example.com/refunds is not in the recording",
    recorded: "",
    requested: "POST https://pay.example.com/refunds\namount: 99",
    held: true,
    ...miss,
  };
  const replay = { replayed_calls: 0, live_calls: 2, saved_usd: 0, miss: held };
  return aTrial({ trace: paying([]), grades: [], replay, ...fields });
}
