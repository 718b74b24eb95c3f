import { type LlmCall, type ToolCall, totalsOf } from "../../core/trace.js";
import { claudeCodeStream } from "./claude-code.js";
import { codexStream } from "./codex.js";
import { codexLog } from "./codex-log.js";
import { eventOn, eventSplitter, timeOf } from "./events.js";
import { geminiLog, geminiStream } from "./gemini.js";
import { opencodeStream } from "./opencode.js";
import { piStream } from "./pi.js";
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

/** Reads what one of the five agents printed, or a session log of Codex or Gemini CLI. `undefined` for other text. */
export function readAgentStream(text: string): AgentRun | undefined {
  const format = formatOf(text);
  if (!format) return undefined;
  const transcript = new Transcript();
  const read = format.reader(transcript);
  eventSplitter((event) => {
    transcript.now = timeOf(event) ?? transcript.now;
    read(event);
  })(`${text}\n`);
  const failure = transcript.failure ?? transcript.retrying;
  return {
    agent: format.agent,
    agent_version: transcript.version,
    model: transcript.model,
    input: transcript.input,
    output: transcript.output,
    llm_calls: transcript.llmCalls,
    tool_calls: transcript.toolCalls,
    skills_used: skillsUsed(transcript.toolCalls),
    error: failure ? `${ERROR_TYPES[failure.cause]}: ${failure.message}` : null,
    incomplete: !transcript.finished,
    calls_summed: transcript.summed,
  };
}

function formatOf(text: string): StreamFormat | undefined {
  for (const line of text.split(/\n\s*/, LINES_TO_RECOGNISE)) {
    const event = eventOn(line);
    const format = event && FORMATS.find((candidate) => candidate.recognises(event));
    if (format) return format;
  }
  return undefined;
}

/** What some calls cost: as the agent reported, else by the price list. Null if that is unknown. */
export async function costOf(calls: readonly LlmCall[]): Promise<number | null> {
  await (await import("../../providers/prices.js")).priceCalls(calls);
  return calls.length === 0 ? null : totalsOf(calls).total_cost_usd;
}
