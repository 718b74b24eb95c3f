import { type LlmCall, type ToolCall, totalsOf } from "../../../core/trace.js";
import { type Opening, requireWithinLimit } from "../../../features/import/formats/imported.js";
import { isObject, type Json } from "../../../platform/json.js";
import { claudeCodeStream } from "../claude-code/stream.js";
import { codexLog } from "../codex/log.js";
import { codexStream } from "../codex/stream.js";
import { geminiLog, geminiStream } from "../gemini/stream.js";
import { opencodeStream } from "../opencode/stream.js";
import { piStream } from "../pi/stream.js";
import { timeOf } from "./events.js";
import { skillsUsed } from "./skills-used.js";
import { type AgentName, type Failure, type StreamFormat, Transcript } from "./transcript.js";

const FORMATS = [claudeCodeStream, codexStream, codexLog, piStream, opencodeStream, geminiStream, geminiLog];

/** Lines in which a stream must show whose it is, so that another big file is turned down at once. */
const LINES_TO_RECOGNISE = 20;

/** What a coding agent's event stream tells of one run. */
export interface AgentRun {
  agent: AgentName;
  agent_version?: string;
  /** Empty where the stream doesn't name it; the calls then have the model `unknown`. */
  model: string;
  /** The prompt, which only some streams repeat. */
  input?: string;
  /** The user's later messages that got an answer. */
  follow_ups: Opening[];
  output: string;
  llm_calls: LlmCall[];
  tool_calls: ToolCall[];
  skills_used: string[];
  /** `Type: message`, if the run failed. */
  error: string | null;
  /** The stream ends before the run did. */
  incomplete: boolean;
  /** The stream has totals only, so one model call stands for all of them. */
  calls_summed: boolean;
}

export const ERROR_TYPES: Record<Failure["cause"], string> = {
  login: "AuthenticationError",
  model: "ModelError",
  turns: "MaxTurnsError",
  agent: "AgentError",
};

export function readAgentStream(events: Iterable<Json>, format: StreamFormat): AgentRun {
  const transcript = new Transcript();
  const read = format.reader(transcript);
  for (const event of events) {
    if (!isObject(event)) continue;
    transcript.now = timeOf(event) ?? transcript.now;
    read(event);
    requireWithinLimit(Math.max(transcript.llmCalls.length, transcript.toolCalls.length), "calls");
  }
  const failure = transcript.failure ?? transcript.retrying;
  return {
    agent: format.agent,
    agent_version: transcript.version,
    model: transcript.model,
    input: transcript.input,
    follow_ups: transcript.followUps.filter(({ at }) => at < transcript.llmCalls.length),
    output: transcript.output,
    llm_calls: transcript.llmCalls,
    tool_calls: transcript.toolCalls,
    skills_used: skillsUsed(transcript.toolCalls),
    error: failure ? `${ERROR_TYPES[failure.cause]}: ${failure.message}` : null,
    incomplete: !transcript.finished,
    calls_summed: transcript.summed,
  };
}

/** Knows what the five agents print, and the session logs of Codex and Gemini CLI. */
export function streamFormatOf(events: Iterable<Json>): StreamFormat | undefined {
  let seen = 0;
  for (const event of events) {
    const format = isObject(event) ? FORMATS.find((candidate) => candidate.recognises(event)) : undefined;
    if (format || ++seen === LINES_TO_RECOGNISE) return format;
  }
  return undefined;
}

/** What some calls cost: as the agent reported, else by the price list. Null if that is unknown. */
export async function costOf(calls: readonly LlmCall[]): Promise<number | null> {
  await (await import("../../../capture/providers/prices.js")).priceCalls(calls);
  return calls.length === 0 ? null : totalsOf(calls).total_cost_usd;
}
