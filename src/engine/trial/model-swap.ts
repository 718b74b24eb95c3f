// `--model` reaches only the calls that capture can read. A trial must not pass as that model's if none was swapped.
import { requestName } from "../../compare/requests.js";
import { isPrompt } from "../../core/sight.js";
import type { Trace } from "../../core/trace.js";

/** Says what the swap did not reach. It is a `fault` if no call went to `model`, and else a `note`. */
export function missedBySwap(model: string, trace: Trace, hasSwapped: boolean): { fault?: string; note?: string } {
  if (trace.coding) return {};
  const names = [...new Set((trace.http_calls ?? []).filter(isPrompt).map(requestName))].join(", ");
  const unread = names && `${names} is in no format that can be read, so it kept its own model`;
  if (hasSwapped || trace.llm_calls.some((call) => call.model === model))
    return unread ? { note: `Not every call went to ${model}: ${unread}.` } : {};
  const cause =
    unread ||
    (trace.llm_calls.length > 0 && "its calls are recorded by hand, and were not seen as they left") ||
    (!trace.http_calls && "this kind of agent's calls can't be seen");
  return cause ? { fault: `no call went to ${model}: ${cause}. Choose the model in the agent itself.` } : {};
}
