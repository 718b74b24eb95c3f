import type { LlmCall } from "../../../core/trace.js";
import type { JsonObject } from "../../../platform/json.js";
import { objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { contentText, countAt } from "../streams/events.js";
import { kindsOf, modelFailure, type StreamFormat, type Transcript } from "../streams/transcript.js";

const kindOf = kindsOf({
  shell: ["run_shell_command"],
  read: ["read_file", "read_many_files"],
  write: ["write_file"],
  edit: ["replace"],
});

/** Reads what `gemini -o stream-json` prints. Model calls, exit codes and the results of reads are only in its log. */
export const geminiStream: StreamFormat = {
  recognises: (event) =>
    (event.type === "init" && "session_id" in event) || (event.type === "tool_use" && "tool_name" in event),
  reader(transcript) {
    let isInMessage = false;
    let lastError = "it ended with an error";
    return (event) => {
      const [id, name] = [stringOf(event.tool_id), stringOf(event.tool_name)];
      const isMessage = event.type === "message" && event.role === "assistant";
      if (event.type === "init") {
        transcript.model = stringOf(event.model);
        transcript.session = stringOf(event.session_id) || undefined;
      } else if (isMessage) {
        transcript.output = (isInMessage ? transcript.output : "") + stringOf(event.content);
        transcript.totalsCall("google").output_text = transcript.output;
      } else if (event.type === "message") transcript.input ??= stringOf(event.content);
      else if (event.type === "tool_use") {
        transcript.startTool(transcript.totalsCall("google"), id, name, event.parameters, kindOf(name));
      } else if (event.type === "tool_result") {
        const failure = event.status === "error" ? stringOf(objectOf(event.error).message) : undefined;
        transcript.endTool(id, stringOf(event.output), failure);
      } else if (event.type === "error" && event.severity === "error") lastError = stringOf(event.message);
      else if (event.type === "result") readEnd(transcript, event, lastError);
      isInMessage = isMessage;
    };
  },
};

/** A reply that was empty or blocked is explained by an event before the result. */
function readEnd(transcript: Transcript, event: JsonObject, lastError: string): void {
  transcript.finished = true;
  const stats = objectOf(event.stats);
  const prompt = countAt(stats.input_tokens);
  // Only the total includes the model's thoughts.
  const completion = Math.max(countAt(stats.output_tokens), countAt(stats.total_tokens) - prompt);
  const usage = { prompt, completion, cached: countAt(stats.cached) };
  if (prompt > 0) transcript.setUsage(transcript.totalsCall("google"), usage);
  if (event.status === "success") return;
  const error = objectOf(event.error);
  const message = stringOf(error.message) || lastError;
  if (error.type === "FatalTurnLimitedError") transcript.failure = { cause: "turns", message };
  else if (error.type === "FatalAuthenticationError") transcript.failure = { cause: "login", message };
  else if (prompt === 0 || /API Error|Quota/i.test(message + stringOf(error.type))) {
    transcript.failure = modelFailure(message);
  } else transcript.failure = { cause: "agent", message };
}

/** Reads a file of `~/.gemini/tmp/…/chats`. Gemini CLI writes a whole message again each time that it changes. */
export const geminiLog: StreamFormat = {
  recognises: (event) => "projectHash" in event || (event.type === "gemini" && "id" in event),
  reader(transcript) {
    const calls = new Map<string, LlmCall>();
    const answered = new Set<string>();
    return (event) => {
      const said = event.type === "user" ? contentText(event.content) : "";
      // Gemini CLI sends context about the session before the user's words, so the last such message is the input.
      if (said && calls.size === 0) transcript.input = said;
      else if (said && transcript.finished) transcript.addInput(said);
      if (said) transcript.startWaiting();
      if (event.type !== "gemini") return;
      const call = calls.get(stringOf(event.id)) ?? transcript.startCall("google", stringOf(event.model) || undefined);
      calls.set(stringOf(event.id), call);
      if (call.output_text === "") transcript.addText(call, contentText(event.content));
      if (event.tokens) transcript.setUsage(call, usageOf(objectOf(event.tokens)));
      const tools = objectsOf(event.toolCalls);
      for (const tool of tools) {
        const [id, name] = [stringOf(tool.id), stringOf(tool.name)];
        if (!transcript.hasToolCall(id)) transcript.startTool(call, id, name, tool.args, kindOf(name));
        if (!tool.result || answered.has(id)) continue;
        answered.add(id);
        readToolResult(transcript, id, tool);
      }
      transcript.finished = tools.length === 0;
    };
  },
};

function usageOf(tokens: JsonObject): Parameters<Transcript["setUsage"]>[1] {
  const reasoning = countAt(tokens.thoughts);
  const prompt = countAt(tokens.input) + countAt(tokens.tool);
  return { prompt, completion: countAt(tokens.output) + reasoning, cached: countAt(tokens.cached), reasoning };
}

function readToolResult(transcript: Transcript, id: string, tool: JsonObject): void {
  const response = objectOf(objectOf(objectsOf(tool.result)[0]?.functionResponse).response);
  const text = (stringOf(response.output) || stringOf(response.error)).replace(
    /^<untrusted_context>\n|\n<\/untrusted_context>$/g,
    "",
  );
  const failure = tool.status === "success" ? undefined : text;
  if (tool.name === "run_shell_command") readCommandResult(transcript, id, text, failure);
  else transcript.endTool(id, text, failure);
}

function readCommandResult(transcript: Transcript, id: string, text: string, failure: string | undefined): void {
  // The lines after the output hold process ids, which differ in every run.
  const lines = text.replace(/^Output: /, "").split("\n");
  const trailer = lines.splice(
    lines.findLastIndex((line) => !/^(?:Exit Code|Signal|Background PIDs|Process Group PGID): /.test(line)) + 1,
  );
  transcript.endTool(id, lines.join("\n"), Number(/^Exit Code: (\d+)/m.exec(trailer.join("\n"))?.[1]) || failure);
}
