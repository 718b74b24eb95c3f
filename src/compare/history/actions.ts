// Lists what a trial did, tool by tool and argument by argument, and sums that up over trials as fingerprints.
import type { Baseline } from "../../core/baseline.js";
import type { ActionTally } from "../../core/evidence.js";
import { fullToolName, type Trace } from "../../core/trace.js";
import { cached } from "../../platform/cached.js";
import { groupBy } from "../../platform/group-by.js";
import { canonicalJson, fingerprint, isObject, type Json } from "../../platform/json.js";
import { sum } from "../../stats/index.js";
import { leavesOf } from "../asks.js";
import { comparable } from "../behaviour.js";
import { endpointOf, requestParts } from "../requests.js";

/** For each tool, endpoint or changed file, its fields. A field has the distinct values of all the calls, as JSON. */
export type Actions = Map<string, Map<string, string>>;

/** Two fields that every action has beside its arguments. */
export const CALLS = "(calls)";
export const NAMES = "(arguments)";

export const NO_ACTIONS: ActionTally = { trials: 0, made: {} };

/** `trace` is a comparable one, so it holds nothing that is masked, ignored or new in each run. */
export function actionsOf(trace: Trace): Actions {
  const byName = groupBy(callsOf(trace), ([name]) => name);
  return new Map([...byName].map(([name, calls]) => [name, fieldsOf(calls.map(([, given]) => given))]));
}

/** A coding agent's commands always vary, so its actions are the files that it changed. */
function callsOf({ coding, tool_calls, http_calls = [] }: Trace): [string, Json][] {
  // An ignored item is null.
  if (coding) return (coding.changes ?? []).flatMap((one) => (one?.path ? [[`the file ${one.path}`, {}]] : []));
  return [
    ...tool_calls.map((call): [string, Json] => [fullToolName(call), call.arguments]),
    // A cache may spare a read its request, and the tool's arguments already say what was asked for.
    ...http_calls.filter(({ read }) => !read).map((call): [string, Json] => [endpointOf(call), requestParts(call)]),
  ];
}

/** An argument counts whole, which shows an item that was added, and leaf by leaf, so that one leaf excuses no other. */
function fieldsOf(calls: readonly Json[]): Map<string, string> {
  const values = calls.flatMap((given): [string, Json][] => {
    const named = isObject(given) ? given : { input: given };
    return [[NAMES, Object.keys(named).sort()], ...Object.entries(named), ...leavesOf(named)];
  });
  const fields = [...groupBy(values, ([path]) => path)]
    .filter(([path]) => path !== "")
    .map(
      ([path, all]) => [path, [...new Set(all.map(([, value]) => canonicalJson(value)))].sort().join(", ")] as const,
    );
  return new Map([...fields, [CALLS, String(calls.length)]]);
}

/** A history has thousands of these, and a collision costs only one comparison, so they are short. */
export function shortPrint(text: string): string {
  return fingerprint(text).slice(0, 8);
}

const baselinePrints = new WeakMap<Trace, string>();

/** Once `record` has taken other actions, what earlier runs did must not make the new ones look as if they varied. */
export function actionsPrint({ trace }: Baseline): string {
  return cached(baselinePrints, trace, () => shortPrint(canonicalJson(tallyOf(actionsOf(comparable(trace, []))))));
}

export function tallyOf(actions: Actions): ActionTally {
  const made = [...actions].map(([name, fields]) => [
    shortPrint(name),
    { trials: 1, fields: Object.fromEntries([...fields].map((field) => field.map(shortPrint))) },
  ]);
  return { trials: 1, made: Object.fromEntries(made) };
}

/** An argument that some calls lacked has varied too. */
export function addTallies(tallies: readonly ActionTally[]): ActionTally {
  const byName = groupBy(
    tallies.flatMap(({ made }) => Object.entries(made)),
    ([name]) => name,
  );
  const made = [...byName].map(([name, all]) => {
    const fields: Record<string, string | null> = { ...all[0][1].fields };
    for (const [, other] of all.slice(1)) {
      for (const path in fields) if (fields[path] !== other.fields[path]) fields[path] = null;
      for (const path in other.fields) fields[path] ??= null;
    }
    return [name, { trials: sum(all.map(([, { trials }]) => trials)), fields }];
  });
  return { trials: sum(tallies.map(({ trials }) => trials)), made: Object.fromEntries(made) };
}
