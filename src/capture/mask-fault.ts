import type { Mask } from "../core/mask.js";
import type { ToolCall } from "../core/trace.js";
import type { Fault } from "../core/transport.js";
import { asText, type Json, jsonEqual } from "../platform/json.js";
import type { ChannelOptions } from "./channel-options.js";
import type { Exchange } from "./exchange.js";
import { replacementOf } from "./mask-wildcards.js";
import { firstChangedMessage, type Miss } from "./matching.js";
import type { Recorded } from "./recording-format.js";

/** Names the masks whose replacement appears in a value, for use in a message. */
export function maskIn(value: Json, masks: readonly Mask[]): string | undefined {
  const text = JSON.stringify(value);
  const found = masks.filter((mask) => {
    const replacement = asText([replacementOf(mask)]).slice(2, -2);
    return replacement !== "" && text.includes(replacement);
  });
  const named = found.map(({ field, pattern }) => `'${field}'${pattern === undefined ? "" : ` (${pattern})`}`);
  return named.join(" or ") || undefined;
}

/**
 * A recorded answer holds replacements where the model had real values. If a real tool got one and then threw or gave
 * another result, or if the agent threw on one, the mask has failed the trial and the agent has not.
 */
export function maskFault(
  { masks, recorder, crashed }: ChannelOptions,
  recorded: Recorded,
  replayed: readonly Exchange[],
  miss: Miss | undefined,
): Fault | undefined {
  const last = replayed.at(-1)?.call;
  if (masks.length === 0 || !last || miss?.kind === "tool") return undefined;
  const calls = recorder.toolCalls();
  const lastIndex = recorder.llmCalls.indexOf(last);
  const hasFailed = (call: ToolCall): boolean => {
    if (call.error !== null && !recorded.failedTools.includes(call.name)) return true;
    if (call.llm_call !== lastIndex) return false;
    if (miss) return missesOnResultOf(call, miss);
    return call.result === null && call.error === null && (crashed?.() ?? replayed.length < recorded.calls.length);
  };
  for (const call of calls) {
    const mask = maskIn(call.arguments, masks);
    if (!mask || recorded.tools.some((tool) => tool.name === call.name) || !hasFailed(call)) continue;
    return {
      message:
        `the mask on ${mask} removed a value that the tool '${call.name}' needs, so under replay it got the ` +
        `replacement. Answer the tool from the recording, with instrumentTools(tools, { replay: ["${call.name}"] }), ` +
        "or narrow the mask. Then record the case again.",
    };
  }
  const mask = !miss && crashed?.() && maskIn(last.output_text, masks);
  if (!mask) return undefined;
  return {
    message:
      `the agent threw on a replayed answer from which the mask on ${mask} had removed a value. ` +
      "If it needs that value, narrow the mask or give it a replacement that the agent accepts, and record the " +
      "case again. A live check tells whether the agent itself is at fault.",
  };
}

function missesOnResultOf(call: ToolCall, { recorded, requested }: Miss & { kind: "call" }): boolean {
  const messages = requested.input_messages;
  const at = recorded ? firstChangedMessage(recorded, requested) : -1;
  if (
    messages[at]?.role !== "tool" ||
    !jsonEqual({ ...recorded, input_messages: [] }, { ...requested, input_messages: [] })
  )
    return false;
  const askedAt = messages.findLastIndex((message, index) => index < at && message.role !== "tool");
  const isLatest = !messages.slice(at).some((message) => message.tool_calls);
  return isLatest && messages[askedAt]?.tool_calls?.[at - askedAt - 1]?.name === call.name;
}
