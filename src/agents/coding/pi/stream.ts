import { type LlmCall, roundUsd } from "../../../core/trace.js";
import type { JsonObject } from "../../../platform/json.js";
import { objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { contentText, countAt } from "../streams/events.js";
import { kindsOf, modelFailure, type StreamFormat, type Transcript } from "../streams/transcript.js";

const kindOf = kindsOf({ shell: ["bash", "powershell"], read: ["read"], write: ["write"], edit: ["edit"] });

/** Messages are read from `message_end` alone: the other events repeat it. */
export const piStream: StreamFormat = {
  recognises: (event) => event.type === "agent_start" || event.type === "message_end",
  reader: (transcript) => (event) => {
    const message = objectOf(event.message);
    if (event.type === "session") transcript.session = stringOf(event.id) || undefined;
    else if (event.type === "agent_start") transcript.resume();
    else if (event.type === "compaction_end") readCompaction(transcript, objectOf(event.result));
    else if (event.type === "turn_start") transcript.startWaiting();
    else if (event.type === "turn_end") transcript.stepsDone = transcript.llmCalls.length;
    else if (event.type === "agent_end" && event.willRetry !== true) {
      transcript.finished = true;
      transcript.failure = transcript.retrying;
    }
    if (event.type !== "message_end") return;
    if (message.role === "user") transcript.addInput(contentText(message.content));
    else if (message.role === "assistant") readReply(transcript, message);
    else if (message.role === "toolResult") readResult(transcript, message);
  },
};

function readReply(transcript: Transcript, message: JsonObject): void {
  if (message.stopReason === "error" || message.stopReason === "aborted") {
    transcript.retrying = modelFailure(stringOf(message.errorMessage) || stringOf(message.stopReason));
    return;
  }
  const call = transcript.startCall(stringOf(message.provider), stringOf(message.model));
  readUsage(transcript, call, objectOf(message.usage));
  for (const part of objectsOf(message.content)) {
    const name = stringOf(part.name);
    if (part.type === "text") transcript.addText(call, stringOf(part.text));
    if (part.type === "toolCall") transcript.startTool(call, stringOf(part.id), name, part.arguments, kindOf(name));
  }
}

/** The model call that summarises a session has no message event, so it is counted here. */
function readCompaction(transcript: Transcript, { usage }: JsonObject): void {
  const provider = transcript.llmCalls.at(-1)?.provider ?? "";
  if (usage) readUsage(transcript, transcript.startCall(provider), objectOf(usage));
}

function readUsage(transcript: Transcript, call: LlmCall, usage: JsonObject): void {
  const [cached, cacheWrite] = [countAt(usage.cacheRead), countAt(usage.cacheWrite)];
  const prompt = countAt(usage.input) + cached + cacheWrite;
  const [completion, reasoning] = [countAt(usage.output), countAt(usage.reasoning)];
  transcript.setUsage(call, { prompt, completion, cached, cacheWrite, reasoning });
  // Pi writes 0 for a model that it has no price for.
  call.cost_usd = roundUsd(countAt(objectOf(usage.cost).total)) || null;
}

function readResult(transcript: Transcript, message: JsonObject): void {
  const [id, text] = [stringOf(message.toolCallId), contentText(message.content)];
  const exit = message.isError === true ? /(?:\n\n)?Command exited with code (\d+)$/.exec(text) : null;
  if (exit) transcript.endTool(id, text.slice(0, exit.index), Number(exit[1]));
  else transcript.endTool(id, text, message.isError === true ? text : undefined);
}
