// A fixed date that is the day of the run looks like today's, and 3/3 hides whether the day comes first. A replay of
// the trial on another day tells both.
import { dateDoubts } from "../../capture/volatile/doubts.js";
import { fullName } from "../../core/baseline.js";
import { expectationOf, type Trial } from "../../core/run.js";
import type { Trace, VolatileValue } from "../../core/trace.js";
import { asText } from "../../platform/json.js";
import { spotsOfToday, stoodStill } from "../../redact/volatile-trace.js";
import type { PlannedCase } from "../planned-case.js";

/** It returns nothing if the trial can't be replayed without a write that stays real. */
type ReplayOnOtherDay = () => Promise<Trial> | undefined;
type Spots = Map<VolatileValue, string[]>;

/** The trials of a case share a second run if they have today's date in the same spots. */
const secondRuns = new WeakMap<PlannedCase, Map<string, ReturnType<ReplayOnOtherDay>>>();

/** Notes in a trial's dates of today where they follow the clock. It returns a new trial if it had to find that out. */
export async function withFixedDates(
  planned: PlannedCase,
  trial: Trial,
  isRecord: boolean,
  replay: ReplayOnOtherDay,
): Promise<Trial> {
  const { trace } = trial;
  if (trial.fault || trial.replay?.miss || !trace.volatile?.some(({ source }) => source === "clock")) return trial;
  const spots = spotsOfToday(trace);
  const recorded = expectationOf(planned.run)?.trace.volatile ?? [];
  const moving = new Set(recorded.flatMap((old) => old.moving ?? []));
  const needsSecondRun = ([{ value, kind, layout }, own]: [VolatileValue, string[]]): boolean => {
    if (layout?.includes("?")) return true;
    if (isRecord && own.some((spot) => !moving.has(spot)) && mayBeFixed(value, trace)) return true;
    return recorded.some(
      (old) => old.kind === kind && old.value !== value && own.some((spot) => stoodStill(old, spot)),
    );
  };
  if (![...spots].some(needsSecondRun)) {
    for (const [entry, own] of spots) if (own.some((spot) => moving.has(spot))) entry.moving = only(own, moving);
    return trial;
  }
  const runs = secondRuns.get(planned) ?? new Map<string, ReturnType<ReplayOnOtherDay>>();
  const key = [...spots.values()].join();
  if (!runs.has(key)) secondRuns.set(planned, runs.set(key, replay()));
  const second = await runs.get(key);
  if (!second || second.fault || second.replay?.miss || second.trace.error !== trace.error) return trial;
  const later = spotsOfToday(second.trace);
  const volatile = trace.volatile.map((entry) => (spots.has(entry) ? settled(entry, spots, later) : entry));
  return { ...trial, trace: { ...trace, volatile } };
}

function only(spots: readonly string[], among: ReadonlySet<string>): string[] {
  return [...new Set(spots)].filter((spot) => among.has(spot)).sort();
}

/** A date that only the model put into an action, or that the prompt has once, is taken to be the one that was read. */
function mayBeFixed(value: string, { llm_calls, tool_calls, http_calls = [] }: Trace): boolean {
  const count = (parts: unknown[]): number => asText(parts as never).split(value).length - 1;
  const asked = count(llm_calls.map((call) => call.tool_calls));
  const actions = [tool_calls.map((call) => call.arguments), http_calls.map(({ url, body }) => [url, body])];
  return actions.some((parts) => count(parts) > asked) || count(llm_calls[0]?.input_messages ?? []) > 1;
}

function settled(entry: VolatileValue, spots: Spots, later: Spots): VolatileValue {
  const own = spots.get(entry) ?? [];
  const todays = new Set([...spots.keys()].map(({ value }) => value));
  const moved = [...later].filter(([{ value }, where]) => !todays.has(value) && where.some((one) => own.includes(one)));
  const movedTo = new Set(moved.flatMap(([, where]) => where));
  const stayed = new Set([...later].flatMap(([{ value }, where]) => (value === entry.value ? where : [])));
  // A spot that has dates of both kinds, as a list may, stays unknown.
  const moving = only(own, movedTo).filter((spot) => !stayed.has(spot));
  const fixed = only(own, stayed).filter((spot) => !movedTo.has(spot));
  const layouts = new Set(moved.map(([{ layout }]) => layout));
  const layout = entry.layout?.includes("?") && layouts.size === 1 && [...layouts][0];
  return {
    ...entry,
    ...(layout && { layout }),
    ...(moving.length > 0 && { moving }),
    ...(fixed.length > 0 && { fixed }),
  };
}

/** A date in an action that may be wrong is an error. `record` is the way out of it, and so only names it. */
export function withDateDoubts({ run }: PlannedCase, trial: Trial, isRecord: boolean): Trial {
  const expected = expectationOf(run);
  const doubts = expected && !trial.fault && !trial.replay?.miss ? dateDoubts(expected.trace, trial.trace) : [];
  const error = doubts.find(({ isError }) => isError && !isRecord);
  if (error) return { ...trial, fault: { message: error.message } };
  const notes = doubts.map(({ message }) => `${fullName(run)}: ${message}`);
  return notes.length > 0 ? { ...trial, notes: [...(trial.notes ?? []), ...notes] } : trial;
}
