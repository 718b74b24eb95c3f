import { requestedToolCall } from "../../../core/tool-calls.js";
import type { LlmCall } from "../../../core/trace.js";
import { isObject, type JsonObject } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { contentText, countAt } from "../streams/events.js";
import { modelFailure, type StreamFormat, type Transcript } from "../streams/transcript.js";
import { addFileChange, addMcpCall, addSearch, codexUsage } from "./stream.js";

/** Newer models call their tools from a script. The trace shows the tools that the script ran. */
type Script = { id: string; code: string; ranTools: boolean };

/** Reads a `rollout-*.jsonl` file under `~/.codex/sessions`. */
export const codexLog: StreamFormat = {
  recognises: (event) =>
    /^(session_meta|response_item|event_msg)$/.test(stringOf(event.type)) && isObject(event.payload),
  reader(transcript) {
    let open: LlmCall | undefined;
    let script: Script | undefined;
    let countedTokens = 0;
    const current = (): LlmCall => (open ??= transcript.startCall("openai"));

    const readResponseItem = (item: JsonObject): void => {
      const id = stringOf(item.call_id);
      if (item.type === "message" && item.role === "assistant")
        transcript.addText(current(), contentText(item.content));
      else if (item.type === "custom_tool_call" && item.name === "exec") {
        current();
        script = { id, code: stringOf(item.input), ranTools: false };
      } else if (item.type === "function_call" || item.type === "custom_tool_call")
        readToolCall(transcript, current(), item);
      else if (item.type === "web_search_call") addSearch(transcript, current(), objectOf(item.action));
      else if (stringOf(item.type).endsWith("call_output") && script?.id === id) {
        endScript(transcript, current(), script, contentText(item.output));
        script = undefined;
      } else if (stringOf(item.type).endsWith("call_output")) readToolResult(transcript, id, contentText(item.output));
    };
    const readNotice = (notice: JsonObject): void => {
      const item = objectOf(notice.item);
      if (notice.type === "task_started") transcript.resume();
      else if (notice.type === "task_complete") {
        transcript.finished = true;
        if (notice.error) transcript.failure = modelFailure(stringOf(objectOf(notice.error).message));
      } else if (item.type === "UserMessage") transcript.addInput(contentText(item.content));
      // A log has the user's words in one of these two forms.
      else if (notice.type === "user_message") transcript.addInput(stringOf(notice.message));
      else if (notice.type === "item_completed" && script) {
        script.ranTools = readScriptTool(transcript, current(), item) || script.ranTools;
      } else if (notice.type === "token_count") {
        // This event ends a model call, but Codex also repeats it whenever the rate limits change.
        const { total_token_usage: total, last_token_usage: last } = objectOf(notice.info);
        const tokens = countAt(objectOf(total).total_tokens);
        if (!last || (tokens === countedTokens && !open)) return;
        countedTokens = tokens;
        transcript.setUsage(current(), codexUsage(objectOf(last)));
        transcript.stepsDone++;
        open = undefined;
      }
    };
    return (event) => {
      const payload = objectOf(event.payload);
      if (event.type === "session_meta") transcript.version = stringOf(payload.cli_version) || undefined;
      else if (event.type === "turn_context") transcript.model = stringOf(payload.model);
      else if (event.type === "token_usage_record") transcript.setUsage(current(), codexUsage(objectOf(payload.usage)));
      else if (event.type === "response_item") readResponseItem(payload);
      else if (event.type === "event_msg") readNotice(payload);
    };
  },
};

function readToolCall(transcript: Transcript, call: LlmCall, item: JsonObject): void {
  const id = stringOf(item.call_id);
  const name = stringOf(item.namespace).startsWith("mcp__")
    ? `${stringOf(item.namespace).replace(/_+$/, "")}__${stringOf(item.name)}`
    : stringOf(item.name);
  const args = item.type === "function_call" ? requestedToolCall(id, name, item.arguments).arguments : item.input;
  if (name === "exec_command" || name === "shell_command") {
    // Every other agent calls `cmd` `command`, and one suite should serve them all.
    const { cmd, ...rest } = objectOf(args);
    transcript.startTool(call, id, name, { command: stringOf(cmd), ...rest }, "shell");
  } else if (name === "apply_patch") {
    const patch = stringOf(args) || stringOf(objectOf(args).input);
    transcript.startTool(call, id, name, { patch }, /^\*\*\* (Update|Delete) File/m.test(patch) ? "edit" : "write");
  } else transcript.startTool(call, id, name, args);
}

/** A command's output comes under a header of ids and times. */
function readToolResult(transcript: Transcript, id: string, text: string): void {
  const header = /^(?:Chunk ID|Exit code|Wall time)\b.*\n(?:.+\n){0,5}?Output:\n?/.exec(text)?.[0] ?? "";
  const exitCode = Number(/(?:exited with code|Exit code:) (-?\d+)/.exec(header)?.[1]);
  const isRefused = /^(?:apply_patch verification failed|patch rejected|unsupported |failed to |\w+ failed)/.test(text);
  transcript.endTool(id, text.slice(header.length), isRefused ? text : exitCode);
}

function readScriptTool(transcript: Transcript, call: LlmCall, item: JsonObject): boolean {
  const id = stringOf(item.id);
  const failure = item.status === "failed" ? stringOf(item.stderr) : undefined;
  if (item.type === "CommandExecution") {
    const command = stringOf(Array.isArray(item.command) ? item.command.at(-1) : item.command);
    transcript.startTool(call, id, "exec_command", { command }, "shell");
    transcript.endTool(id, stringOf(item.aggregated_output), Number(item.exit_code) || failure);
  } else if (item.type === "FileChange") {
    const changes = Object.entries(objectOf(item.changes)).map(([path, change]) => ({
      path,
      kind: stringOf(objectOf(change).type),
    }));
    addFileChange(transcript, call, id, changes);
    transcript.endTool(id, stringOf(item.stdout), failure);
  } else if (item.type === "McpToolCall") addMcpCall(transcript, call, item, failure);
  else return false;
  return true;
}

/** A patch that doesn't apply leaves no event of its own, only the script's error. */
function endScript(transcript: Transcript, call: LlmCall, { id, code, ranTools }: Script, text: string): void {
  const failed = text.startsWith("Script failed");
  if (ranTools && !failed) return;
  const output = text.replace(/^Script .*\nWall time.*\nOutput:\n+(?:Script error:\n)?/, "");
  const isPatch = failed && output.includes("apply_patch");
  transcript.startTool(call, id, isPatch ? "apply_patch" : "exec", { code }, isPatch ? "edit" : undefined);
  transcript.endTool(id, output, failed ? output : undefined);
}
