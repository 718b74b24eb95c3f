import type { JsonObject } from "../../core/json.js";
import type { LlmCall } from "../../core/trace.js";
import { contentText, countAt, objectAt, objectsAt, textAt } from "./events.js";
import { modelFailure, type StreamFormat, type Transcript, type Usage } from "./transcript.js";

/** What `codex exec --json` prints. It has no model calls and no failed patches: those are in its log. */
export const codexStream: StreamFormat = {
  agent: "codex",
  recognises: (event) => /^(thread|turn|item)\.(started|completed|failed)$/.test(textAt(event.type)),
  reader: (transcript) => (event) => {
    const { type } = event;
    if (type === "thread.started") transcript.session = textAt(event.thread_id) || undefined;
    else if (type === "turn.started") transcript.finished = false;
    else if (type === "error") transcript.retrying = modelFailure(textAt(event.message));
    else if (type === "item.completed") readItem(transcript, objectAt(event.item));
    else if (type === "turn.failed") {
      transcript.finished = true;
      transcript.failure = modelFailure(textAt(objectAt(event.error).message));
    } else if (type === "turn.completed") {
      transcript.finished = true;
      transcript.retrying = undefined;
      transcript.count(transcript.summedCall("openai"), codexUsage(objectAt(event.usage)));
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
  const call = transcript.summedCall("openai");
  const id = textAt(item.id);
  const failure = item.status === "failed" || item.status === "declined" ? textAt(item.status) : undefined;
  if (item.type === "agent_message") {
    call.output_text = "";
    transcript.say(call, textAt(item.text));
  } else if (item.type === "command_execution") {
    transcript.ask(call, id, "exec_command", { command: unwrapShell(textAt(item.command)) }, "shell");
    transcript.answer(id, textAt(item.aggregated_output), Number(item.exit_code) || failure);
  } else if (item.type === "file_change") {
    const changes = objectsAt(item.changes).map(({ path, kind }) => ({ path: textAt(path), kind: textAt(kind) }));
    askFileChange(transcript, call, id, changes);
    transcript.answer(id, "", failure);
  } else if (item.type === "mcp_tool_call") {
    transcript.ask(call, id, `mcp__${textAt(item.server)}__${textAt(item.tool)}`, item.arguments, undefined);
    transcript.answer(id, contentText(objectAt(item.result).content), textAt(objectAt(item.error).message) || failure);
  } else if (item.type === "web_search") {
    transcript.ask(call, id, "web_search", { query: textAt(item.query) }, undefined);
    transcript.answer(id, "");
  }
}

export function askFileChange(
  transcript: Transcript,
  call: LlmCall,
  id: string,
  changes: { path: string; kind: string }[],
): void {
  transcript.ask(call, id, "apply_patch", { changes }, changes.every(({ kind }) => kind === "add") ? "write" : "edit");
}

/** The command that the model asked for, out of `/bin/bash -lc '…'` or `pwsh.exe -Command '…'`, which it quotes alike. */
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
