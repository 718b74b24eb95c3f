// Reads one conversation of a Claude Code session: the user's own, or a subagent's.

import { claudeCodeStream } from "../../../agents/coding/claude-code/stream.js";
import { contentText, timeOf } from "../../../agents/coding/streams/events.js";
import { Transcript } from "../../../agents/coding/streams/transcript.js";
import type { LlmCall, ToolCall } from "../../../core/trace.js";
import type { JsonObject } from "../../../platform/json.js";
import { objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { joinInputs } from "../conversation.js";
import { requireWithinLimit } from "../imported.js";

export interface Thread {
  transcript: Transcript;
  turns: { input: string | null; first: LlmCall; last: LlmCall }[];
  /** When each step began, in milliseconds since 1970, or 0 if the log doesn't say. */
  starts: Map<LlmCall | ToolCall, number>;
  /** These tool calls started the subagents with these ids. */
  launches: Map<string, ToolCall>;
  /** The log ends where the agent was still at work. */
  isBusy: boolean;
  wasInterrupted: boolean;
}

/** Claude Code writes these in the user's name. */
const NOT_TYPED =
  /^\s*<(local-command-\w+|bash-\w+|system-reminder|ide_\w+|task-notification|user-prompt-submit-hook)>/;
const INTERRUPTION = /^\[Request interrupted by user/;

/** Returns what the user typed, if the line is a prompt. A slash command is logged as tags. */
function typedIn(line: JsonObject): string {
  const { content } = objectOf(line.message);
  const isResult = objectsOf(content).some(({ type }) => type === "tool_result");
  if (line.type !== "user" || line.isMeta || line.isCompactSummary || isResult) return "";
  const texts = typeof content === "string" ? [content] : objectsOf(content).map((block) => contentText([block]));
  return texts.filter((text) => text && !NOT_TYPED.test(text) && !INTERRUPTION.test(text)).join("\n");
}

/** A prompt that is typed while the agent works is logged as an attachment, as are notices and other agents' messages. */
function withQueuedPrompt(line: JsonObject): JsonObject {
  const { type, prompt = "", commandMode, origin, isMeta } = objectOf(line.attachment);
  const isTyped = (commandMode ?? "prompt") === "prompt" && (objectOf(origin).kind ?? "human") === "human" && !isMeta;
  if (type !== "queued_command" || !isTyped) return line;
  // Its time may be when it was typed, which says nothing of when the next model call began.
  return { ...line, type: "user", message: { content: prompt }, timestamp: null };
}

function commandIn(text: string): string | undefined {
  const inTag = (tag: string): string => text.split(`<${tag}>`)[1]?.split(`</${tag}>`)[0] ?? "";
  return /^\s*<command-/.test(text) ? `${inTag("command-name")} ${inTag("command-args")}`.trim() : undefined;
}

/** A user who rewinds, or edits a prompt, starts a new branch. The old one stays in the log, and is dropped here. */
function withoutRewound(lines: readonly JsonObject[]): JsonObject[] {
  const prompts = lines.filter((line) => line.parentUuid && typedIn(line));
  const latest = new Map(prompts.map((line) => [line.parentUuid, line]));
  const dropped = new Set(prompts.filter((line) => latest.get(line.parentUuid) !== line).map(({ uuid }) => uuid));
  for (const line of lines) if (dropped.has(line.parentUuid ?? line.logicalParentUuid)) dropped.add(line.uuid);
  return lines.filter(({ uuid }) => !dropped.has(uuid));
}

export function readThread(lines: readonly JsonObject[]): Thread {
  const transcript = new Transcript();
  const { llmCalls, toolCalls } = transcript;
  const read = claudeCodeStream.reader(transcript);
  const thread: Thread = {
    transcript,
    turns: [],
    starts: new Map(),
    launches: new Map(),
    isBusy: false,
    wasInterrupted: false,
  };
  const tools = new Map<string, ToolCall>();
  const calls = new Map<string, LlmCall>();
  const ended = new Set<LlmCall>();
  let typed: string[] = [];
  let command: string | undefined;
  let askedAt = 0;

  const readUser = (line: JsonObject, { content }: JsonObject): void => {
    const text = typedIn(line);
    const result = objectsOf(content).find(({ type }) => type === "tool_result");
    const tool = tools.get(stringOf(result?.tool_use_id));
    const subagent = stringOf(objectOf(line.toolUseResult).agentId);
    if (tool && subagent && !thread.launches.has(subagent)) thread.launches.set(subagent, tool);
    if (result) read(line);
    // A command that Claude Code answers itself, such as /model, prints its output and is no turn.
    if (text || /^<local-command-std/.test(contentText(content))) command = commandIn(text);
    if (text && command === undefined) typed.push(text);
    thread.wasInterrupted ||= INTERRUPTION.test(contentText(content));
    thread.isBusy = !INTERRUPTION.test(contentText(content)) && (thread.isBusy || result !== undefined);
    askedAt = transcript.now;
  };

  const readReply = (line: JsonObject, message: JsonObject): void => {
    const [callsBefore, toolsBefore] = [llmCalls.length, toolCalls.length];
    read({ ...line, error: line.error ?? line.isApiErrorMessage ?? null });
    requireWithinLimit(Math.max(llmCalls.length, toolCalls.length), "calls");
    const call = llmCalls[callsBefore] ?? calls.get(stringOf(message.id));
    const blocks = objectsOf(message.content).filter(({ type }) => type === "tool_use");
    thread.isBusy =
      call !== undefined &&
      (call.tool_calls.length > 0 || call.output_text === "") &&
      message.stop_reason !== "end_turn";
    if (!call) return;
    calls.set(stringOf(message.id), call);
    if (!thread.starts.has(call)) thread.starts.set(call, askedAt || transcript.now);
    call.latency_ms = Math.max(0, transcript.now - (thread.starts.get(call) ?? 0));
    if (message.stop_reason) ended.add(call);
    for (const [at, tool] of toolCalls.slice(toolsBefore).entries()) {
      tools.set(stringOf(blocks[at]?.id), tool);
      thread.starts.set(tool, transcript.now);
    }
    const inputs = [...typed, ...(command ? [command] : [])];
    const turn = thread.turns.at(-1);
    if (turn && (inputs.length === 0 || llmCalls.length === callsBefore)) turn.last = call;
    else {
      thread.turns.push({ input: joinInputs(inputs) as string | null, first: call, last: call });
      [typed, command] = [[], undefined];
    }
  };

  for (const line of withoutRewound(lines.map(withQueuedPrompt))) {
    transcript.now = timeOf(line) ?? transcript.now;
    if (line.type === "user") readUser(line, objectOf(line.message));
    else if (line.type === "assistant") readReply(line, objectOf(line.message));
    else if (objectOf(line.attachment).type === "max_turns_reached") {
      transcript.retrying = { cause: "turns", message: "it reached its limit of turns" };
      thread.isBusy = false;
    }
  }
  for (const call of llmCalls) {
    call.input_messages = [];
    // Some versions log a reply before its end, when its count of tokens is still the opening one.
    if (!ended.has(call)) call.completion_tokens = null;
  }
  return thread;
}
