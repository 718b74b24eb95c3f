import { unhookedFetch } from "../../capture/fetch-hook.js";
import { openChannel } from "../../capture/open-channel.js";
import { priceCalls, priceOf } from "../../capture/providers/prices.js";
import { replayState } from "../../capture/replay-setup.js";
import { type Baseline, isForeign } from "../../core/baseline.js";
import type { CaseRun } from "../../core/run.js";
import { roundUsd, type Trace, totalsOf } from "../../core/trace.js";
import { toJsonValue } from "../../platform/json.js";
import { credentialsIn } from "../../redact/secrets.js";
import type { TrialOptions } from "../options.js";
import type { TrialServices } from "../plan.js";
import { Throttle } from "../throttle.js";

/** Call it once `.env` and the suites have loaded, since they may set credentials. */
export function createServices({ rpm }: Pick<TrialOptions, "rpm">): TrialServices {
  const credentials = [...credentialsIn(process.env), ...replayState.hiddenKeys];
  return {
    openChannel: ({ plan, mode }, { recorder, signal, throttle, crashed }) =>
      openChannel({
        recorder,
        signal,
        throttle,
        crashed,
        mode,
        recording: mode === "live" ? undefined : plan.recording,
        keepRecording: plan.isRecorded,
        masks: plan.suite.mask ?? [],
        ignore: plan.run.ignore,
        input: mode === "live" || plan.isConversation ? undefined : toJsonValue(plan.inputs[0]),
        credentials,
        model: plan.settings.model,
      }),
    priceCalls,
    alignPrices,
    fetch: unhookedFetch,
    throttle: new Throttle(rpm),
    credentials,
    rereadCredentials: () =>
      credentials.push(...credentialsIn(process.env).filter((value) => !credentials.includes(value))),
    asked: new Map(),
  };
}

/** Baselines whose costs were worked out again, and came out otherwise than their files say. */
export const repriced: WeakSet<Baseline> = new WeakSet();

/** Puts a case's baseline on the price list that priced its new trace, so that a newer list alone changes nothing. */
async function alignPrices(run: CaseRun, trace: Trace): Promise<void> {
  const listed = new Set(
    trace.llm_calls.filter((call) => call.cost_estimated).flatMap((call) => [call.model, call.response_model]),
  );
  for (const baseline of [run.baseline, run.accepted?.baseline]) {
    if (!baseline) continue;
    const calls = [];
    for (const call of baseline.trace.llm_calls) {
      // The Python tool priced calls from a list of its own, and didn't say so.
      const fromList = call.cost_estimated || call.cost_usd === null || (isForeign(baseline) && listed.has(call.model));
      const cost = (fromList && call.prompt_tokens ? await priceOf(call) : null) ?? call.cost_usd;
      calls.push(cost === call.cost_usd ? call : { ...call, cost_usd: cost, cost_estimated: true as const });
    }
    const [was, now] = [baseline.trace.total_cost_usd, totalsOf(calls).total_cost_usd];
    if (calls.every((call, at) => call.cost_usd === baseline.trace.llm_calls[at]?.cost_usd)) continue;
    baseline.trace = { ...baseline.trace, llm_calls: calls, total_cost_usd: now };
    const spread = baseline.noise?.spread.cost_usd;
    if (spread && was && now !== null)
      for (const key of ["min", "mean", "max"] as const) spread[key] = roundUsd((spread[key] * now) / was);
    repriced.add(baseline);
  }
}
