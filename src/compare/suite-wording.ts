// The trials of one case may agree by chance on what the other cases of its suite word anew each time.
import { allowedValues, type Baseline, type BehaviourPart } from "../core/baseline.js";
import type { Trace } from "../core/trace.js";
import { isObject, type Json, jsonEqual } from "../platform/json.js";
import { excuseRewording } from "./echoes.js";
import { isFreeText, readRulesOf, writesOf } from "./writes.js";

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

/** Gives the later trace's reads the earlier one's arguments, where they are only reworded and the suite's model does that. */
export function withoutRewordedReads(baseline: Baseline, [before, after]: [Trace, Trace]): [Trace, Trace] {
  if (!baseline.suite_varies?.includes("arguments")) return [before, after];
  const rules = readRulesOf([before], [after], allowedValues(baseline.allowances, "reads"));
  const writes = new Set(Array.from(writesOf(after, rules).values(), ({ step }) => step));
  const tool_calls = after.tool_calls.map((call, at) => {
    if (writes.has(`tool ${at}`)) return call;
    const alike = before.tool_calls.filter(
      (old) => old.name === call.name && isReworded(old.arguments, call.arguments),
    );
    const old = alike[after.tool_calls.slice(0, at).filter(({ name }) => name === call.name).length] ?? alike[0];
    return old ? { ...call, arguments: old.arguments } : call;
  });
  return [before, { ...after, tool_calls }];
}

function isReworded(old: Json | undefined, now: Json | undefined): boolean {
  if (Array.isArray(old) && Array.isArray(now))
    return old.length === now.length && old.every((item, at) => isReworded(item, now[at]));
  if (isObject(old) && isObject(now))
    return Object.keys({ ...old, ...now }).every((key) => isReworded(old[key], now[key]));
  return old === now || (isFreeText(old) && isFreeText(now));
}
