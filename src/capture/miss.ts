// This file is loaded only after a miss, since it needs the diff libraries.
import { diffTraces } from "../compare/diff.js";
import { readableText } from "../compare/text-diff.js";
import { llmCall, type Message } from "../core/trace.js";
import type { ReplayReport } from "../core/transport.js";
import type { Json } from "../platform/json.js";
import { truncate } from "../platform/text.js";
import { firstChangedMessage, type Miss, type Prompt, partialTrace } from "./matching.js";

type Report = NonNullable<ReplayReport["miss"]>;

export function describeMiss(miss: Miss, hasRecording: boolean): Report {
  if (!hasRecording) return { summary: "this case has no recording", recorded: "", requested: "" };
  const texts =
    miss.kind === "call"
      ? { recorded: miss.recorded ? promptText(miss.recorded) : "", requested: promptText(miss.requested) }
      : {
          recorded: miss.recorded === undefined ? "" : readableText(miss.recorded),
          requested: readableText(miss.requested),
        };
  if (miss.kind === "call") return { summary: `call ${miss.number}: ${whatDiffers(miss)}`, ...texts };
  const cause = miss.recorded === undefined ? "the recording has no such call left" : "its arguments differ";
  return { summary: `tool \`${miss.name}\`: ${cause}`, ...texts };
}

function whatDiffers({ recorded, requested, isExtra, followsAnother }: Miss & { kind: "call" }): string {
  if (!recorded || isExtra) return "the recording has no call left for it";
  if (followsAnother) return "it continues another history at the provider than the recorded call did";
  if (recorded.format !== requested.format) return `API ${recorded.format} → ${requested.format}`;
  if (recorded.streamed !== requested.streamed) return requested.streamed ? "it now streams" : "it no longer streams";
  const [before, after] = [recorded, requested].map(({ model, parameters, tools, input_messages }) =>
    partialTrace({ llm_calls: [llmCall({ model, parameters, tools: tools as [], input_messages })] }),
  );
  const divergence = before && after && diffTraces(before, after).first_divergence;
  if (divergence) return divergence.replace(/^call 1: /, "");
  const at = firstChangedMessage(recorded, requested);
  return at < 0
    ? "the request differs"
    : `message ${at + 1} (${truncate(requested.input_messages[at]?.role ?? "", 20)})`;
}

/** Formats a request as lines that diff well. Text stays text, and keys are sorted. */
function promptText({ format, streamed, model, parameters, tools, input_messages }: Prompt): string {
  return [
    `model: ${model} (${format}${streamed ? ", streamed" : ""})`,
    ...(Object.keys(parameters).length > 0 ? [`parameters: ${readableText(parameters)}`] : []),
    ...tools.map((tool) => `tool definition: ${readableText(tool)}`),
    ...input_messages.map(messageText),
  ].join("\n");
}

function messageText({ role, name, is_error, content = "", tool_calls = [] }: Message): string {
  const parts = Array.isArray(content) && role !== "tool" ? content : [content];
  return [
    `[${[role, name, is_error && "error"].filter(Boolean).join(", ")}]`,
    ...parts.map(partText).filter(Boolean),
    ...tool_calls.map((call) => `calls ${call.name} ${readableText(call.arguments)}`),
  ].join("\n");
}

function partText(part: Json): string {
  const { type, text, ...rest } = Object(part) as Record<string, Json>;
  if (type === "text" && typeof text === "string" && Object.keys(rest).length === 0) return text;
  return readableText(part);
}
