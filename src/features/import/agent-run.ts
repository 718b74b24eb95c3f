import type { AgentSpec } from "../../agents/coding/spec.js";
import { eventsIn, timeOf } from "../../agents/coding/streams/events.js";
import { skillsUsed } from "../../agents/coding/streams/skills-used.js";
import { ERROR_TYPES, type StreamFormat, Transcript } from "../../agents/coding/streams/transcript.js";
import { AGENT_SPECS } from "../../agents/coding/table.js";
import { isObject, type Json } from "../../platform/json.js";
import { conversation } from "./conversation.js";
import { incomplete, type ReadResult, requireWithinLimit, tryRead, UnusableTraceError } from "./imported.js";

/** A stream must show its format within this many lines, so that any other big file is turned down at once. */
const LINES_TO_RECOGNISE = 20;

const FORMATS = AGENT_SPECS.flatMap((agent) =>
  [agent.stream, agent.log?.format ?? []].flat().map((format) => ({ agent, format })),
);

export function detectStream(events: Iterable<Json>): { agent: AgentSpec; format: StreamFormat } | undefined {
  let seen = 0;
  for (const event of events) {
    const found = isObject(event) ? FORMATS.find(({ format }) => format.recognises(event)) : undefined;
    if (found || ++seen === LINES_TO_RECOGNISE) return found;
  }
  return undefined;
}

export function readTranscript(events: Iterable<Json>, format: StreamFormat): Transcript {
  const transcript = new Transcript();
  const read = format.reader(transcript);
  for (const event of events) {
    if (!isObject(event)) continue;
    transcript.now = timeOf(event) ?? transcript.now;
    read(event);
    requireWithinLimit(Math.max(transcript.llmCalls.length, transcript.toolCalls.length), "calls");
  }
  // A stream that ends while the agent is retrying has failed.
  transcript.failure ??= transcript.retrying;
  return transcript;
}

function refuseLine(number: number): never {
  throw incomplete(`line ${number} is cut short, or is not JSON`);
}

/** Reads a coding agent's event stream or session log. `values` is empty where the text has warnings among its events. */
export function readAgentRun(file: string, text: string, values: readonly Json[]): ReadResult | undefined {
  const stream = detectStream(values.length > 0 ? values : eventsIn(text));
  if (!stream) return undefined;
  return tryRead({ file }, () => {
    const run = readTranscript(values.length > 0 ? values : eventsIn(text, refuseLine), stream.format);
    const { llmCalls, toolCalls, failure } = run;
    if (failure?.cause === "login")
      throw new UnusableTraceError("the agent could not log in, so the run says nothing about it");
    if (!run.finished) throw incomplete("the stream ends before the run did");
    if (llmCalls.length === 0) throw incomplete("no model call was answered");
    // A stream shows at most the user's words, which are not the prompt that the model got.
    for (const call of llmCalls) call.input_messages = [];
    const turnStarts = [{ input: run.input ?? null, at: 0 }, ...run.followUps.filter(({ at }) => at < llmCalls.length)];
    Object.assign(turnStarts.at(-1) ?? {}, { output: run.output || undefined });
    const trace = {
      ...conversation(turnStarts, llmCalls, toolCalls),
      error: failure ? `${ERROR_TYPES[failure.cause]}: ${failure.message}` : null,
      metadata: { ...(run.version && { agent_version: run.version }), skills_used: skillsUsed(toolCalls) },
    };
    const notes = run.hasOnlyTotals ? ["the stream has only totals, so one model call stands for all"] : [];
    return { format: stream.agent.name, trace, notes };
  });
}
