import { type LlmCall, roundUsd } from "../../../core/trace.js";
import type { JsonObject } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { countAt } from "../streams/events.js";
import { kindsOf, modelFailure, type StreamFormat, type Transcript } from "../streams/transcript.js";

const kindOf = kindsOf({
  shell: ["bash"],
  read: ["read"],
  write: ["write"],
  edit: ["edit", "multiedit", "apply_patch"],
});

const CONTINUE_REASONS = ["tool-calls", "unknown"];

/** OpenCode's stream names no model and has no final event. A run is over when a step asks for no tools. */
export const opencodeStream: StreamFormat = {
  recognises: (event) => typeof event.sessionID === "string" && ("part" in event || event.type === "error"),
  reader(transcript) {
    let open: LlmCall | undefined;
    const current = (): LlmCall => (open ??= transcript.startCall(""));
    return (event) => {
      const part = objectOf(event.part);
      transcript.session ??= stringOf(event.sessionID) || undefined;
      // After an error such as a context overflow, OpenCode may compact the session, prompt itself, and go on.
      if (event.type === "step_start") transcript.resume();
      else if (event.type === "text" && part.synthetic !== true) transcript.addText(current(), stringOf(part.text));
      else if (event.type === "tool_use") readTool(transcript, current(), part);
      else if (event.type === "error") readError(transcript, objectOf(event.error));
      else if (event.type === "step_finish") {
        readUsage(transcript, current(), part);
        transcript.finished = current().tool_calls.length === 0 && !CONTINUE_REASONS.includes(stringOf(part.reason));
        transcript.stepsDone++;
        open = undefined;
      }
    };
  },
};

function readTool(transcript: Transcript, call: LlmCall, part: JsonObject): void {
  const [id, name, state] = [stringOf(part.callID), stringOf(part.tool), objectOf(part.state)];
  const tool = transcript.startTool(call, id, name, state.input, kindOf(name));
  if (state.status === "error") transcript.endTool(id, stringOf(state.error), stringOf(state.error));
  else transcript.endTool(id, stringOf(state.output), countAt(objectOf(state.metadata).exit));
  const time = objectOf(state.time);
  tool.latency_ms = Math.max(0, countAt(time.end) - countAt(time.start));
}

function readUsage(transcript: Transcript, call: LlmCall, step: JsonObject): void {
  // A subagent's session is left out of the stream, so the step that ran one has spent an unknown amount.
  const part = call.tool_calls.some(({ name }) => name === "task") ? {} : step;
  const tokens = objectOf(part.tokens);
  const cache = objectOf(tokens.cache);
  const [cached, cacheWrite, reasoning] = [countAt(cache.read), countAt(cache.write), countAt(tokens.reasoning)];
  const prompt = countAt(tokens.input) + cached + cacheWrite;
  const completion = countAt(tokens.output) + reasoning;
  transcript.setUsage(call, { prompt, completion, cached, cacheWrite, reasoning });
  // OpenCode writes 0 for a model that it has no price for.
  call.cost_usd = roundUsd(countAt(part.cost)) || null;
}

function readError(transcript: Transcript, error: JsonObject): void {
  const data = objectOf(error.data);
  const message = stringOf(data.message) || stringOf(error.name);
  const isOwn = /^(?:ContextOverflow|MessageOutputLength)Error$/.test(stringOf(error.name));
  const status = error.name === "ProviderAuthError" ? 401 : countAt(data.statusCode);
  transcript.failure = isOwn ? { cause: "agent", message } : modelFailure(message, status);
  transcript.finished = true;
}
