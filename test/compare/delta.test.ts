import { expect, test } from "vitest";
import { metricsDelta } from "../../src/compare/delta.js";
import { convertBaseline } from "../../src/store/old-formats.js";
import { aBaseline, aTrace, aTrial, LOOKUP } from "../support/runs.js";

const python = (trace) => convertBaseline(aBaseline({ trace, format_version: null }));

test("a trial's figures are set against its baseline's", () => {
  expect(metricsDelta(aBaseline(), aTrial({ trace: aTrace({ tools: [LOOKUP] }) }))).toEqual({
    cost_usd: -0.001,
    latency_ms: -200,
    prompt_tokens: -100,
    completion_tokens: -20,
    steps: -2,
  });
});

test("what is unknown on either side has no delta", () => {
  expect(Object.values(metricsDelta(undefined, aTrial()))).toEqual([null, null, null, null, null]);
  const unpriced = aTrial({ trace: aTrace({ call: { cost_usd: null } }) });
  expect(metricsDelta(aBaseline(), unpriced)).toMatchObject({ cost_usd: null, prompt_tokens: 0 });
});

test("a replay, even in part, is not reported as a speed-up", () => {
  const trial = (replayed_calls) =>
    aTrial({ trace: aTrace({ total_latency_ms: 5 }), replay: { replayed_calls, live_calls: 2, saved_usd: 0 } });
  expect(metricsDelta(aBaseline(), trial(1)).latency_ms).toBeNull();
  expect(metricsDelta(aBaseline(), trial(0)).latency_ms).toBe(-595);
});

test("against the Python tool's file, latencies are compared as sums", () => {
  expect(metricsDelta(python(aTrace()), aTrial({ trace: aTrace({ total_latency_ms: 9000 }) })).latency_ms).toBe(0);
});

test("calls and streamed tokens that the Python tool missed are unknown, not 0", () => {
  const streamed = aTrace({ call: { prompt_tokens: 0, completion_tokens: 0, cost_usd: 0, output_text: "" } });
  expect(metricsDelta(python(streamed), aTrial())).toMatchObject({ cost_usd: null, prompt_tokens: null, steps: 0 });
  expect(Object.values(metricsDelta(python(aTrace({ llm_calls: [] })), aTrial()))).toEqual(Array(5).fill(null));
});

test("a baseline of several trials is compared by its means", () => {
  const around = (mean) => ({ min: 0, mean, max: 2 * mean });
  const noise = { spread: { cost_usd: around(0.002), latency_ms: around(1000), steps: around(4.5) } };
  expect(metricsDelta(aBaseline({ noise }), aTrial())).toMatchObject({ cost_usd: 0.001, latency_ms: -400, steps: 0.5 });
});
