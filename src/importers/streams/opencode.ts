import type { JsonObject } from "../../core/json.js";
import { type LlmCall, roundUsd } from "../../core/trace.js";
import { countAt, objectAt, textAt } from "./events.js";
import { kindsOf, modelFailure, type StreamFormat, type Transcript } from "./transcript.js";

const kindOf = kindsOf({
  bash: "shell",
  read: "read",
  write: "write",
  edit: "edit",
  multiedit: "edit",
  apply_patch: "edit",
});

/** It names no model, and has no final event: a run is over when a step ends without asking for tools. */
export const opencodeStream: StreamFormat = {
  agent: "opencode",
  recognises: (event) => typeof event.sessionID === "string" && ("part" in event || event.type === "error"),
  reader(transcript) {
    let open: LlmCall | undefined;
    const current = (): LlmCall => (open ??= transcript.startCall(""));
    return (event) => {
      const part = objectAt(event.part);
      transcript.session ??= textAt(event.sessionID) || undefined;
      if (event.type === "step_start") {
        transcript.finished = false;
        transcript.awaitModel();
      } else if (event.type === "text") transcript.say(current(), textAt(part.text));
      else if (event.type === "tool_use") readTool(transcript, current(), part);
      else if (event.type === "error") readError(transcript, objectAt(event.error));
      else if (event.type === "step_finish") {
        readUsage(transcript, current(), part);
        transcript.finished = part.reason !== "tool-calls";
        transcript.stepsDone++;
        open = undefined;
      }
    };
  },
};

function readTool(transcript: Transcript, call: LlmCall, part: JsonObject): void {
  const [id, name, state] = [textAt(part.callID), textAt(part.tool), objectAt(part.state)];
  const tool = transcript.ask(call, id, name, state.input, kindOf(name));
  if (state.status === "error") transcript.answer(id, textAt(state.error), textAt(state.error));
  else transcript.answer(id, textAt(state.output), countAt(objectAt(state.metadata).exit));
  const time = objectAt(state.time);
  tool.latency_ms = Math.max(0, countAt(time.end) - countAt(time.start));
}

function readUsage(transcript: Transcript, call: LlmCall, part: JsonObject): void {
  const tokens = objectAt(part.tokens);
  const cache = objectAt(tokens.cache);
  const [cached, cacheWrite, reasoning] = [countAt(cache.read), countAt(cache.write), countAt(tokens.reasoning)];
  const prompt = countAt(tokens.input) + cached + cacheWrite;
  const completion = countAt(tokens.output) + reasoning;
  // OpenCode writes 0 for tokens that the server didn't report, and for the cost of a model that it has no price for.
  if (prompt > 0) transcript.count(call, { prompt, completion, cached, cacheWrite, reasoning });
  call.cost_usd = roundUsd(countAt(part.cost)) || null;
}

function readError(transcript: Transcript, error: JsonObject): void {
  const data = objectAt(error.data);
  const message = textAt(data.message) || textAt(error.name);
  const isOwn = /^(?:ContextOverflow|MessageOutputLength)Error$/.test(textAt(error.name));
  const status = error.name === "ProviderAuthError" ? 401 : countAt(data.statusCode);
  transcript.failure = isOwn ? { cause: "agent", message } : modelFailure(message, status);
  transcript.finished = true;
}
