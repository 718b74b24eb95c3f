import type { Trace, VolatileValue } from "../../core/trace.js";
import { asText } from "../../platform/json.js";
import { isToday } from "../../redact/volatile.js";

/** Names the dates that count as the same as the recorded ones, although they may not be. */
export function dateNotes(name: string, recorded: Trace, trace: Trace): string[] {
  const [before = [], after = []] = [recorded.volatile, trace.volatile];
  const partnerOf = (old: VolatileValue): VolatileValue | undefined =>
    after.find(({ kind, value }) => kind === old.kind && value !== old.value);
  return before.flatMap((old) => {
    const now = isToday(old.kind) || old.layout ? partnerOf(old) : undefined;
    if (!now) return [];
    const unclear = [old, now].find(({ layout }) => layout?.includes("?"));
    if (unclear) {
      const advice = unclear === old ? "Run 'agentprdiff record --force' on it" : "Check again on another day";
      return `${name}: ${unclear.value} doesn't show whether the day or the month comes first, so that was not compared. ${advice}.`;
    }
    return mayHaveBeenFixed(old, recorded, trace)
      ? `${name}: ${old.value} was both a fixed date and the day of the recording, so where ${now.value} now stands for it, that may be wrong. Check it, and run 'agentprdiff record --force' on the case.`
      : [];
  });
}

/** The trial still has the recorded day, which is no longer today, but its actions have it in fewer places. */
function mayHaveBeenFixed({ value }: VolatileValue, recorded: Trace, trace: Trace): boolean {
  if (trace.volatile?.some((one) => one.value === value)) return false;
  const inActions = ({ tool_calls, http_calls = [] }: Trace): number =>
    asText([tool_calls.map((call) => call.arguments), http_calls.map(({ url, body }) => [url, body])]).split(value)
      .length - 1;
  const given = asText([trace.input, trace.turns?.map(({ input }) => input) ?? null]);
  const prompt = asText(trace.llm_calls[0]?.input_messages.map(({ content }) => content ?? null) ?? null);
  const count = inActions(trace);
  return count < inActions(recorded) && (count > 0 || given.includes(value) || prompt.includes(value));
}
