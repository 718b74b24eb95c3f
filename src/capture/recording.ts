import type { Recording } from "../core/baseline.js";
import { jsonEqual } from "../core/json.js";
import { type Mask, maskTrace } from "../core/masks.js";
import { toolCallsCarriedBy } from "../core/tool-calls.js";
import type { Trace } from "../core/trace.js";
import { Gaps } from "./gaps.js";
import { asCompared, promptOf, traceOfRecording } from "./matching.js";
import { fromRecording, providerOf, type Recorded, type RecordedCall } from "./recording-format.js";

export { checkRecording } from "./recording-format.js";

/** Whether a saved recording can stay: it would answer the fresh trial, and holds nothing that the masks remove. */
export function wouldReplay(
  saved: Recording | undefined,
  fresh: Recording,
  trace: Trace,
  masks: readonly Mask[],
  ignore: readonly string[],
): boolean {
  if (!saved) return false;
  const [old, now] = [sideOf(saved, trace), sideOf(fresh, trace)];
  // Where the masks find something in the fresh one too, a rewrite would be churn and no cure.
  if (holdsMasked(old.trace, masks) && !holdsMasked(now.trace, masks)) return false;
  if (old.calls.length > 0 && now.calls.length === 0) return false;
  const rules = { masks, ignore, credentials: [] };
  return answers(
    { ...old, trace: asCompared(old.trace, rules) },
    { ...now, trace: asCompared(now.trace, rules) },
    new Gaps(masks, ["input"]),
  );
}

type Side = Recorded & { trace: Trace };

function sideOf(recording: Recording, { input, output, metadata }: Trace): Side {
  const recorded = fromRecording(recording);
  const requests = traceOfRecording(recorded);
  const llm_calls = requests.llm_calls.map((call, at) => {
    const { format, response } = recorded.calls[at] as RecordedCall;
    return { ...call, ...(response && providerOf(format)?.parseReply(response)) };
  });
  return { ...recorded, trace: { ...requests, input, output, metadata, llm_calls } };
}

function holdsMasked(trace: Trace, masks: readonly Mask[]): boolean {
  const whole = { ...trace, tool_calls: [...toolCallsCarriedBy(trace.llm_calls), ...trace.tool_calls] };
  return maskTrace(whole, masks, []).trace !== whole;
}

/** Follows the fresh trial until it gets another answer than the saved one. What it asked after that proves nothing. */
function answers(old: Side, now: Side, gaps: Gaps): boolean {
  const unusedCalls = new Set(old.calls.keys());
  const unusedTools = new Set(old.tools.keys());
  const promptAt = (side: Side, at: number): unknown => {
    const call = side.trace.llm_calls[at];
    return call && promptOf(call, side.calls[at] as RecordedCall);
  };
  const replyAt = ({ trace }: Side, at: number): unknown => [
    trace.llm_calls[at]?.output_text,
    trace.llm_calls[at]?.tool_calls,
  ];
  for (let step = 0; step <= now.calls.length; step++) {
    for (const [at, tool] of now.trace.tool_calls.entries()) {
      if (now.tools[at]?.after_calls !== step) continue;
      const found = [...unusedTools].find((index) => {
        const kept = old.trace.tool_calls[index];
        return kept?.name === tool.name && gaps.fits(kept.arguments, tool.arguments);
      });
      if (found === undefined) return false;
      if (!jsonEqual(old.trace.tool_calls[found], tool)) return true;
      unusedTools.delete(found);
    }
    if (step === now.calls.length) break;
    const prompt = promptAt(now, step);
    const found = [...unusedCalls].find((index) => gaps.fits(promptAt(old, index), prompt));
    if (found === undefined) return false;
    if (!jsonEqual(replyAt(old, found), replyAt(now, step))) return true;
    unusedCalls.delete(found);
  }
  return true;
}
