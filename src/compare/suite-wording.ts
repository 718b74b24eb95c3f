// The trials of one case may agree by chance on what the other cases of its suite word anew each time.
import type { BehaviourPart } from "../core/baseline.js";
import type { Trace } from "../core/trace.js";
import { isObject, type Json, jsonEqual } from "../platform/json.js";
import { excuseRewording } from "./echoes.js";
import { isFreeText } from "./writes.js";

/**
 * Excuses reworded replies in the earlier of two comparable traces, and returns the parts that may differ because the model
 * reworded an argument, such as a search's query. Writes are held to their own noise all the same.
 */
export function excuseWording(pair: [Trace, Trace], suiteVaries: readonly BehaviourPart[] = []): BehaviourPart[] {
  if (suiteVaries.includes("replies")) excuseRewording(pair);
  if (!suiteVaries.includes("arguments")) return [];
  const [before, after] = pair.map(({ llm_calls }) =>
    llm_calls.map(({ tool_calls }) => tool_calls.map((call) => [call.name, call.arguments])),
  );
  return !jsonEqual(before, after) && isReworded(before, after) ? ["arguments", "results", "requests"] : [];
}

function isReworded(old: Json | undefined, now: Json | undefined): boolean {
  if (Array.isArray(old) && Array.isArray(now))
    return old.length === now.length && old.every((item, at) => isReworded(item, now[at]));
  if (isObject(old) && isObject(now))
    return Object.keys({ ...old, ...now }).every((key) => isReworded(old[key], now[key]));
  return old === now || (isFreeText(old) && isFreeText(now));
}
