// Reads the session logs that Claude Code keeps under ~/.claude/projects, and joins subagents to their sessions.

import { claudeCodeSpec } from "../../../agents/coding/claude-code/index.js";
import { contentText } from "../../../agents/coding/streams/events.js";
import { skillsUsed } from "../../../agents/coding/streams/skills-used.js";
import { ERROR_TYPES } from "../../../agents/coding/streams/transcript.js";
import type { LlmCall, ToolCall } from "../../../core/trace.js";
import { groupBy } from "../../../platform/group-by.js";
import type { Json, JsonObject } from "../../../platform/json.js";
import { objectOf, objectsOf, stringOf } from "../../../platform/json-fields.js";
import { plural } from "../../../platform/text.js";
import { conversation } from "../conversation.js";
import {
  incomplete,
  isoTime,
  type Parsed,
  type ReadResult,
  requireWithinLimit,
  tryRead,
  UnusableTraceError,
} from "../imported.js";
import { readThread, type Thread } from "./thread.js";

const SHORT_ID = 8;

/** The lines of one conversation. `id` is empty for the user's own. */
type Lines = { file: string; session: string; id: string; lines: JsonObject[] };

/** The event stream has lines of the same types, but spells `session_id` so. */
export function isClaudeLog(values: readonly Json[]): boolean {
  return values.some((value) => {
    const { type, sessionId, uuid, message } = objectOf(value);
    return (
      (type === "user" || type === "assistant") && [sessionId, uuid].every((id) => typeof id === "string") && !!message
    );
  });
}

/** Older versions log subagents in the session's own file, with no id, so there each chain of parents is one. */
function conversationsIn(file: string, values: Json[]): Lines[] {
  const lines = [...new Map(objectsOf(values).map((line) => [line.uuid, line])).values()].filter(({ uuid }) => uuid);
  const chains = new Map<Json | undefined, string>();
  const byId = groupBy(lines, ({ isSidechain, agentId, uuid, parentUuid }) => {
    const id = isSidechain ? stringOf(agentId) || chains.get(parentUuid) || stringOf(uuid) : "";
    chains.set(uuid, id);
    return id;
  });
  return [...byId].map(([id, own]) => ({ file, session: stringOf(own.at(-1)?.sessionId), id, lines: own }));
}

/** Some versions start subagents ahead of time, to fill the cache. They are no part of what the user asked for. */
function isWarmUp([first]: readonly JsonObject[]): boolean {
  return first?.type === "assistant" || contentText(objectOf(first?.message).content) === "Warmup";
}

export function* readClaudeLogs(logs: readonly { file: string; values: Json[] }[]): Generator<ReadResult> {
  const all = logs.flatMap(({ file, values }) => conversationsIn(file, values));
  const subagents = groupBy(
    all.filter(({ id }) => id !== ""),
    ({ session }) => session,
  );
  const joined = new Set<Lines>();
  for (const main of all.filter(({ id }) => id === "")) {
    // A session that was resumed starts with the lines of the earlier one, under that one's id.
    const sessions = new Set(main.lines.map(({ sessionId }) => stringOf(sessionId)));
    const own = [...sessions].flatMap((session) => subagents.get(session) ?? []);
    for (const one of own) joined.add(one);
    yield tryRead({ file: main.file }, () =>
      readSession(
        main,
        own.filter(({ lines }) => !isWarmUp(lines)),
      ),
    );
  }
  for (const { file, ...one } of all.filter((one) => one.id && !joined.has(one))) {
    if (isWarmUp(one.lines)) yield { file, reason: "it is a subagent that Claude Code ran by itself, with no task" };
    else yield tryRead({ file }, () => readSession({ file, ...one }, []));
  }
}

/** Finds the tool call that started each subagent, by its id or else by its prompt. Subagents may start their own. */
function attachSubagents(
  main: Thread,
  given: readonly Lines[],
): { threads: Map<Thread, ToolCall | undefined>; missing: number } {
  const waiting = new Map(given.map(({ id, lines }) => [id, readThread(lines)]));
  const threads = new Map<Thread, ToolCall | undefined>([[main, undefined]]);
  let missing = 0;
  for (const { transcript, launches } of threads.keys()) {
    const ids = new Map([...launches].map(([id, tool]) => [tool, id]));
    for (const tool of transcript.toolCalls.filter((one) => ids.has(one) || /^(Agent|Task)$/.test(one.name))) {
      const { prompt } = objectOf(tool.arguments);
      const id = ids.get(tool) ?? [...waiting].find(([, { turns }]) => turns[0]?.input === prompt)?.[0] ?? "";
      const thread = waiting.get(id);
      waiting.delete(id);
      if (thread) threads.set(thread, tool);
      else if (tool.error === null) missing++;
    }
  }
  return { threads, missing: missing + waiting.size };
}

function readSession({ lines, session, id }: Lines, subagents: readonly Lines[]): Parsed {
  const main = readThread(lines);
  const { retrying: failure } = main.transcript;
  if (failure?.cause === "login")
    throw new UnusableTraceError("the agent could not log in, so the run says nothing about it");
  if (main.turns.length === 0) throw incomplete("no model call was answered");
  if (main.isBusy) throw incomplete("the log ends while the agent is at work. Import it when the agent has answered");

  const { threads, missing } = attachSubagents(main, subagents);
  const starts = new Map([...threads.keys()].flatMap((thread) => [...thread.starts]));
  const startOf = (step: LlmCall | ToolCall): number => starts.get(step) ?? 0;
  // A subagent's calls follow the call that started it, so parallel subagents keep one order, whatever their timing.
  const started = new Map([...threads].map(([thread, tool]) => [tool, thread]));
  const calls: LlmCall[] = [];
  const tools: ToolCall[] = [];
  const origin = startOf(main.transcript.llmCalls[0] as LlmCall);
  const add = ({ transcript }: Thread, place: { parent?: string; agent?: string }): void => {
    const placeOf = (step: LlmCall | ToolCall): object => ({
      ...place,
      ...(origin > 0 && { start_ms: Math.max(0, startOf(step) - origin) }),
    });
    const asked = groupBy(transcript.toolCalls, (tool) => tool.llm_call);
    for (const [at, call] of transcript.llmCalls.entries()) {
      const llm_call = calls.push(Object.assign(call, { timestamp: isoTime(startOf(call)) }, placeOf(call))) - 1;
      requireWithinLimit(Math.max(calls.length, tools.length), "calls");
      const own = asked.get(at) ?? [];
      const first = tools.length;
      for (const tool of own) tools.push(Object.assign(tool, { llm_call }, placeOf(tool)));
      for (const [offset, tool] of own.entries()) {
        const [subagent, agent] = [started.get(tool), stringOf(objectOf(tool.arguments).subagent_type) || tool.name];
        if (subagent) add(subagent, { parent: `tool_calls.${first + offset}`, agent });
      }
    }
  };
  add(main, {});

  const turnStarts = main.turns.map(({ input, first, last }) => ({
    input,
    at: calls.indexOf(first),
    output: last.output_text || undefined,
  }));
  const version = stringOf(lines.findLast((line) => line.version)?.version);
  const trace = {
    ...conversation(turnStarts, calls, tools),
    // The time that the user took between turns is not the agent's.
    total_latency_ms: main.turns.reduce(
      (sum, { first, last }) => sum + Math.max(0, startOf(last) + last.latency_ms - startOf(first)),
      0,
    ),
    error: failure ? `${ERROR_TYPES[failure.cause]}: ${failure.message}` : null,
    metadata: { ...(version && { agent_version: version }), skills_used: skillsUsed(tools) },
    created_at: isoTime(origin),
    ...(missing > 0 && { total_prompt_tokens: null, total_completion_tokens: null, total_cost_usd: null }),
  };
  const notes = [
    ...(missing > 0
      ? [
          `it lacks the calls of ${plural(missing, "subagent")}, with no log or no call that started it, so its totals are unknown`,
        ]
      : []),
    ...(main.wasInterrupted ? ["the user interrupted the agent"] : []),
  ];
  const stem = id ? `agent-${id}` : `session-${session}`;
  return { format: claudeCodeSpec.name, names: [stem.slice(0, stem.indexOf("-") + 1 + SHORT_ID), stem], trace, notes };
}
