import { eventsIn } from "../../src/agents/coding/streams/events.js";
import { skillsUsed } from "../../src/agents/coding/streams/skills-used.js";
import { ERROR_TYPES } from "../../src/agents/coding/streams/transcript.js";
import { detectStream, readTranscript } from "../../src/features/import/agent-run.js";

/** Reads the text of a coding agent's stream, and names its parts as a trace does. Undefined for any other text. */
export function readStream(text) {
  const stream = detectStream(eventsIn(text));
  if (!stream) return undefined;
  const run = readTranscript(eventsIn(text), stream.format);
  return {
    agent: stream.agent.name,
    agent_version: run.version,
    model: run.model,
    input: run.input,
    follow_ups: run.followUps,
    output: run.output,
    llm_calls: run.llmCalls,
    tool_calls: run.toolCalls,
    skills_used: skillsUsed(run.toolCalls),
    error: run.failure ? `${ERROR_TYPES[run.failure.cause]}: ${run.failure.message}` : null,
    incomplete: !run.finished,
    calls_summed: run.hasOnlyTotals,
  };
}
