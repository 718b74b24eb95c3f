import { shortPrint } from "../../compare/history/actions.js";
import { fullToolName, type LlmCall, toolSequenceOf } from "../../core/trace.js";
import { isObject, type JsonObject } from "../../platform/json.js";
import type { KnownCase } from "./case-health.js";

/** The tools that a model was offered, and that no known trial called. It is null if no baseline lists any. */
export function uncalledTools(cases: readonly KnownCase[]): string[] | null {
  const calls = cases.flatMap(({ baseline }) => baseline.trace.llm_calls);
  const offered = new Set(calls.flatMap(offeredNames));
  if (offered.size === 0) return null;
  const called = new Set([
    // A handoff is asked for by the model, and may never run as a tool.
    ...calls.flatMap(({ tool_calls }) => tool_calls.map(fullToolName)),
    ...cases.flatMap(({ baseline: { trace, noise } }) => [
      ...toolSequenceOf(trace),
      ...(noise?.paths ?? []).flatMap(({ tools }) => tools),
    ]),
  ]);
  const calledLater = new Set(cases.flatMap(({ history }) => history.flatMap(({ tools }) => tools)));
  return [...offered].filter((name) => !called.has(name) && !calledLater.has(shortPrint(name))).sort();
}

function offeredNames({ tools = [] }: LlmCall): string[] {
  return tools.flatMap((tool) => {
    if (tool.type !== "namespace" || !Array.isArray(tool.tools)) return isAgents(tool) ? String(tool.name) : [];
    return tool.tools.filter(isObject).map(({ name }) => fullToolName({ name: `${name}`, namespace: `${tool.name}` }));
  });
}

/** A provider's own tool, such as a web search, has neither. The history doesn't say whether it ran. */
function isAgents({ description, parameters }: JsonObject): boolean {
  return description !== undefined || parameters !== undefined;
}
