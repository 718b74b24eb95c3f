import type { Trace, VolatileValue } from "../../core/trace.js";
import { asText } from "../../platform/json.js";
import { isToday } from "../../redact/volatile.js";
import { spotsOfToday, stoodStill } from "../../redact/volatile-trace.js";

/** With `isError`, an action may hold a wrong date. */
export type Doubt = { message: string; isError: boolean };

const RECORD_AGAIN = "Check it, and run 'agentprdiff record --force' on the case.";

/** Names the dates that count as the same as the recorded ones, although they may not be. */
export function dateDoubts(recorded: Trace, trace: Trace): Doubt[] {
  const [before = [], after = []] = [recorded.volatile, trace.volatile];
  const partnerOf = (old: VolatileValue): VolatileValue | undefined =>
    after.find(({ kind, value }) => kind === old.kind && value !== old.value);
  return before.flatMap((old): Doubt[] => {
    const now = isToday(old.kind) || old.layout ? partnerOf(old) : undefined;
    if (!now) return [];
    const unclear = [old, now].find(({ layout }) => layout?.includes("?"));
    if (unclear) {
      // On such a day both layouts give the same text, so this run sent nothing wrong.
      const advice = unclear === old ? RECORD_AGAIN : "Check again on another day.";
      const message = `${unclear.value} doesn't show whether the day or the month comes first, so that was not compared. ${advice}`;
      return [{ message, isError: !now.layout?.includes("?") && mentionsInActions(trace, now.value) > 0 }];
    }
    if (!mayHaveBeenFixed(old, recorded, trace) || isSettled(old, now, trace)) return [];
    const message = `${old.value} was both a fixed date and the day of the recording, so where ${now.value} now stands for it, that may be wrong. ${RECORD_AGAIN}`;
    return [{ message, isError: true }];
  });
}

function mentionsInActions({ tool_calls, http_calls = [] }: Trace, value: string): number {
  const actions = [tool_calls.map((call) => call.arguments), http_calls.map(({ url, body }) => [url, body])];
  return asText(actions).split(value).length - 1;
}

/** The trial still has the recorded day, which is no longer today, but its actions have it in fewer places. */
function mayHaveBeenFixed({ value }: VolatileValue, recorded: Trace, trace: Trace): boolean {
  if (trace.volatile?.some((one) => one.value === value)) return false;
  const given = asText([trace.input, trace.turns?.map(({ input }) => input) ?? null]);
  const prompt = asText(trace.llm_calls[0]?.input_messages.map(({ content }) => content ?? null) ?? null);
  const count = mentionsInActions(trace, value);
  return count < mentionsInActions(recorded, value) && (count > 0 || given.includes(value) || prompt.includes(value));
}

/** Each action that has today's date either followed the clock when it was recorded, or shows as a difference. */
function isSettled(old: VolatileValue, now: VolatileValue, trace: Trace): boolean {
  const calls = { ...trace, input: null, output: null, turns: undefined, llm_calls: [] };
  const spots = spotsOfToday({ ...calls, tool_calls: trace.tool_calls.map((call) => ({ ...call, result: null })) });
  const isKnown = (spot: string) => old.moving?.includes(spot) || (stoodStill(old, spot) && now.moving?.includes(spot));
  return spots.get(now)?.every(isKnown) ?? true;
}
