import type { JsonObject } from "../../core/json.js";
import { roundUsd } from "../../core/trace.js";
import { contentText, countAt, objectAt, objectsAt, textAt } from "./events.js";
import { kindsOf, modelFailure, type StreamFormat, type Transcript } from "./transcript.js";

const kindOf = kindsOf({ bash: "shell", powershell: "shell", read: "read", write: "write", edit: "edit" });

/** Only `message_end` is read: the other events repeat it. */
export const piStream: StreamFormat = {
  agent: "pi",
  recognises: (event) => event.type === "agent_start" || event.type === "message_end",
  reader: (transcript) => (event) => {
    const message = objectAt(event.message);
    if (event.type === "session") transcript.session = textAt(event.id) || undefined;
    else if (event.type === "agent_start") transcript.finished = false;
    else if (event.type === "turn_start") transcript.awaitModel();
    else if (event.type === "turn_end") transcript.stepsDone = transcript.llmCalls.length;
    else if (event.type === "agent_end" && event.willRetry !== true) {
      transcript.finished = true;
      transcript.failure = transcript.retrying;
    }
    if (event.type !== "message_end") return;
    if (message.role === "user") transcript.input ??= contentText(message.content);
    else if (message.role === "assistant") readReply(transcript, message);
    else if (message.role === "toolResult") readResult(transcript, message);
  },
};

function readReply(transcript: Transcript, message: JsonObject): void {
  if (message.stopReason === "error" || message.stopReason === "aborted") {
    transcript.retrying = modelFailure(textAt(message.errorMessage) || textAt(message.stopReason));
    return;
  }
  const call = transcript.startCall(textAt(message.provider), textAt(message.model));
  const usage = objectAt(message.usage);
  const [cached, cacheWrite] = [countAt(usage.cacheRead), countAt(usage.cacheWrite)];
  const prompt = countAt(usage.input) + cached + cacheWrite;
  // Pi writes 0 for tokens that the server didn't report, and for the cost of a model that it has no price for.
  const [completion, reasoning] = [countAt(usage.output), countAt(usage.reasoning)];
  if (prompt > 0) transcript.count(call, { prompt, completion, cached, cacheWrite, reasoning });
  call.cost_usd = roundUsd(countAt(objectAt(usage.cost).total)) || null;
  for (const part of objectsAt(message.content)) {
    const name = textAt(part.name);
    if (part.type === "text") transcript.say(call, textAt(part.text));
    if (part.type === "toolCall") transcript.ask(call, textAt(part.id), name, part.arguments, kindOf(name));
  }
}

function readResult(transcript: Transcript, message: JsonObject): void {
  const [id, text] = [textAt(message.toolCallId), contentText(message.content)];
  const exit = message.isError === true ? /(?:\n\n)?Command exited with code (\d+)$/.exec(text) : null;
  if (exit) transcript.answer(id, text.slice(0, exit.index), Number(exit[1]));
  else transcript.answer(id, text, message.isError === true ? text : undefined);
}
