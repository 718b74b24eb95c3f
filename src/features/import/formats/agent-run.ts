import { eventsIn } from "../../../agents/coding/streams/events.js";
import { ERROR_TYPES, readAgentStream, streamFormatOf } from "../../../agents/coding/streams/read.js";
import type { Json } from "../../../platform/json.js";
import { attempt, conversation, type Finding, incomplete, Unusable } from "./imported.js";

function refuseLine(number: number): never {
  throw incomplete(`line ${number} is cut short, or is not JSON`);
}

/** A coding agent's event stream or session log. `values` are the text's, or none where it has warnings among them. */
export function readAgentRun(file: string, text: string, values: readonly Json[]): Finding | undefined {
  const format = streamFormatOf(values.length > 0 ? values : eventsIn(text));
  if (!format) return undefined;
  return attempt({ file }, () => {
    const run = readAgentStream(values.length > 0 ? values : eventsIn(text, refuseLine), format);
    const { llm_calls: calls, tool_calls: tools, error } = run;
    if (error?.startsWith(ERROR_TYPES.login)) {
      throw new Unusable("the agent could not log in, so the run says nothing about it");
    }
    if (run.incomplete) throw incomplete("the stream ends before the run did");
    if (calls.length === 0) throw incomplete("no model call was answered");
    // A stream shows at most the user's words, which are not the prompt that the model got.
    for (const call of calls) call.input_messages = [];
    const openings = [{ input: run.input ?? null, at: 0 }, ...run.follow_ups];
    const answered = openings.map((one) =>
      one === openings.at(-1) ? { ...one, output: run.output || undefined } : one,
    );
    const trace = {
      ...conversation(answered, calls, tools),
      error,
      metadata: { ...(run.agent_version && { agent_version: run.agent_version }), skills_used: run.skills_used },
    };
    const notes = run.calls_summed ? ["the stream has only totals, so one model call stands for all"] : [];
    return { format: run.agent, trace, notes };
  });
}
