import type { Recording } from "../core/baseline.js";
import type { Mask } from "../core/mask.js";
import { toolCallsCarriedBy } from "../core/tool-calls.js";
import type { Trace } from "../core/trace.js";
import { jsonEqual } from "../platform/json.js";
import { maskTrace } from "../redact/masks.js";
import { withoutVolatilePair } from "../redact/volatile-trace.js";
import { MaskWildcards } from "./mask-wildcards.js";
import { asCompared, promptOf, traceOfRecording } from "./matching.js";
import { providerNamed } from "./providers/formats.js";
import { fromRecording, type Recorded, type RecordedCall } from "./recording-format.js";
import { answersAll } from "./requests/matcher.js";
import type { RecordedRequest } from "./requests/recorded-request.js";
import { holdsMaskedRequest } from "./requests/to-recording.js";

export { checkRecording } from "./recording-format.js";

/** A saved recording can stay if it would answer the fresh trial, and holds nothing that the masks remove. */
export function wouldReplay(
  saved: Recording | undefined,
  fresh: Recording,
  trace: Trace,
  masks: readonly Mask[],
  ignore: readonly string[],
): boolean {
  if (!saved) return false;
  const [before = [], requests = []] = [saved.http_calls, fresh.http_calls] as (RecordedRequest[] | undefined)[];
  // Any case may be the one that connects a shared MCP client, so only a list that has changed makes a recording stale.
  if (requests.some((one) => one.shared && hasOtherAnswer(before, one))) return false;
  const own = requests.filter(({ shared }) => !shared);
  if (!answersAll(before, own, { masks, ignore, input: trace.input }) || holdsMaskedRequest(before, trace, masks))
    return false;
  const [old, now] = [sideOf(saved, trace), sideOf(fresh, trace)];
  // If the masks also find something in the fresh recording, rewriting the saved one would fix nothing.
  if (holdsMasked(old.trace, masks) && !holdsMasked(now.trace, masks)) return false;
  if (old.calls.length > 0 && now.calls.length === 0) return false;
  const wildcards = new MaskWildcards(masks, ["input"]);
  [old.trace, now.trace] = withoutVolatilePair(old.trace, now.trace);
  const unused = requestsOf(old, masks, ignore);
  return requestsOf(now, masks, ignore).every((request) => {
    const at = unused.findIndex((recorded) => wildcards.fits(recorded, request));
    if (at >= 0) unused.splice(at, 1);
    return at >= 0;
  });
}

function hasOtherAnswer(saved: readonly RecordedRequest[], { url, body, text }: RecordedRequest): boolean {
  const same = saved.filter((one) => one.url === url && url.endsWith("/list") && jsonEqual(one.body, body));
  return same.length > 0 && same.every((one) => one.text !== text);
}

type Side = Recorded & { trace: Trace };

function sideOf(recording: Recording, { input, output, metadata }: Trace): Side {
  const recorded = fromRecording(recording);
  const requests = traceOfRecording(recorded);
  const llm_calls = requests.llm_calls.map((call, at) => {
    const { format, response } = recorded.calls[at] as RecordedCall;
    return { ...call, ...(response && providerNamed(format)?.parseReply(response)) };
  });
  return { ...recorded, trace: { ...requests, input, output, metadata, llm_calls, volatile: recorded.volatile } };
}

function holdsMasked(trace: Trace, masks: readonly Mask[]): boolean {
  const whole = { ...trace, tool_calls: [...toolCallsCarriedBy(trace.llm_calls), ...trace.tool_calls] };
  return maskTrace(whole, masks, []).trace !== whole;
}

/** Lists the requests to models and to replayed tools. */
function requestsOf({ calls, trace }: Side, masks: readonly Mask[], ignore: readonly string[]): unknown[] {
  const { llm_calls, tool_calls } = asCompared(trace, { masks, ignore, credentials: [] });
  return [
    ...llm_calls.map((call, at) => promptOf(call, calls[at] as RecordedCall)),
    ...tool_calls.map((call) => [call.name, call.arguments]),
  ];
}
