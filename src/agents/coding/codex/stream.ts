import type { LlmCall } from "../../../core/trace.js";
import type { JsonObject } from "../../../platform/json.js";
import { objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { contentText, countAt } from "../streams/events.js";
import { modelFailure, type StreamFormat, type Transcript, type Usage } from "../streams/transcript.js";

/** Reads what `codex exec --json` prints. Model calls and failed patches are only in Codex's log. */
export const codexStream: StreamFormat = {
  recognises: (event) => /^(thread|turn|item)\.(started|completed|failed)$/.test(stringOf(event.type)),
  reader: (transcript) => (event) => {
    const { type } = event;
    if (type === "thread.started") transcript.session = stringOf(event.thread_id) || undefined;
    else if (type === "turn.started") transcript.resume();
    else if (type === "error") transcript.retrying = modelFailure(stringOf(event.message));
    else if (type === "item.completed") readItem(transcript, objectOf(event.item));
    else if (type === "turn.failed") {
      transcript.finished = true;
      transcript.failure = modelFailure(stringOf(objectOf(event.error).message));
    } else if (type === "turn.completed") {
      transcript.finished = true;
      transcript.retrying = undefined;
      transcript.setUsage(transcript.totalsCall("openai"), codexUsage(objectOf(event.usage)));
    }
  },
};

export function codexUsage(usage: JsonObject): Usage {
  return {
    prompt: countAt(usage.input_tokens),
    completion: countAt(usage.output_tokens),
    cached: countAt(usage.cached_input_tokens),
    cacheWrite: countAt(usage.cache_write_input_tokens),
    reasoning: countAt(usage.reasoning_output_tokens),
  };
}

function readItem(transcript: Transcript, item: JsonObject): void {
  if (item.type === "error" || item.type === "reasoning" || item.type === "todo_list") return;
  transcript.retrying = undefined;
  const call = transcript.totalsCall("openai");
  const id = stringOf(item.id);
  const failure = item.status === "failed" || item.status === "declined" ? stringOf(item.status) : undefined;
  if (item.type === "agent_message") {
    call.output_text = "";
    transcript.addText(call, stringOf(item.text));
  } else if (item.type === "command_execution") {
    transcript.startTool(call, id, "exec_command", { command: unwrapShell(stringOf(item.command)) }, "shell");
    transcript.endTool(id, stringOf(item.aggregated_output), Number(item.exit_code) || failure);
  } else if (item.type === "file_change") {
    const changes = objectsOf(item.changes).map(({ path, kind }) => ({ path: stringOf(path), kind: stringOf(kind) }));
    addFileChange(transcript, call, id, changes);
    transcript.endTool(id, "", failure);
  } else if (item.type === "mcp_tool_call") addMcpCall(transcript, call, item, failure);
  else if (item.type === "web_search") addSearch(transcript, call, item);
}

export function addMcpCall(transcript: Transcript, call: LlmCall, item: JsonObject, failure: string | undefined): void {
  const id = stringOf(item.id);
  transcript.startTool(call, id, `mcp__${stringOf(item.server)}__${stringOf(item.tool)}`, item.arguments);
  transcript.endTool(id, contentText(objectOf(item.result).content), stringOf(objectOf(item.error).message) || failure);
}

/** The search runs at OpenAI, which does not show its result. */
export function addSearch(transcript: Transcript, call: LlmCall, { query }: JsonObject): void {
  transcript.startTool(call, "search", "web_search", { query: stringOf(query) });
  transcript.endTool("search", "");
}

export function addFileChange(
  transcript: Transcript,
  call: LlmCall,
  id: string,
  changes: { path: string; kind: string }[],
): void {
  transcript.startTool(
    call,
    id,
    "apply_patch",
    { changes },
    changes.every(({ kind }) => kind === "add") ? "write" : "edit",
  );
}

/** Takes the model's own command out of `/bin/bash -lc '…'` or `pwsh.exe -Command '…'`. Codex quotes both alike. */
function unwrapShell(line: string): string {
  const quoted =
    /^(?:\S*sh -l?c|(?:"[^"]*|'[^']*|\S*)(?:pwsh|powershell)(?:\.exe)?["']? (?:-NoProfile )?-Command) (.*)$/s.exec(
      line,
    )?.[1];
  if (quoted === undefined) return line;
  return quoted.replace(
    /'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)/gs,
    (_, single?: string, double?: string, escaped?: string) =>
      single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? "",
  );
}
