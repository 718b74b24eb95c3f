import { attempt, conversation, type Finding, incomplete, requireWithinLimit, Unusable } from "./imported.js";
import { ERROR_TYPES, readAgentStream } from "./streams/read.js";

/** A coding agent's event stream or session log. `undefined` for other text. */
export function readAgentRun(file: string, text: string): Finding | undefined {
  const run = readAgentStream(text);
  if (!run) return undefined;
  return attempt({ file }, () => {
    const { llm_calls: calls, tool_calls: tools, error } = run;
    if (error?.startsWith(ERROR_TYPES.login)) {
      throw new Unusable("the agent could not log in, so the run says nothing about it");
    }
    if (run.incomplete) throw incomplete("the stream ends before the run did");
    if (calls.length === 0) throw incomplete("no model call was answered");
    requireWithinLimit(Math.max(calls.length, tools.length), "calls");
    // A stream shows at most the user's words, which are not the prompt that the model got.
    for (const call of calls) call.input_messages = [];
    const trace = {
      ...conversation([{ input: run.input ?? null, at: 0, output: run.output || undefined }], calls, tools),
      error,
      metadata: { ...(run.agent_version && { agent_version: run.agent_version }), skills_used: run.skills_used },
    };
    const notes = run.calls_summed ? ["the stream has only totals, so one model call stands for all"] : [];
    return { format: run.agent, trace, notes };
  });
}
