import * as v from "valibot";
import { comparable, comparablePair } from "../compare/behaviour.js";
import { mcpRequestOf } from "../compare/mcp-calls.js";
import { pairRequests, requestName, requestParts, sentFingerprint, sentKey } from "../compare/requests.js";
import type { Grader, Verdict } from "../core/grader.js";
import { matchesRequest, mayCarryRequest, REQUEST_PATTERN, type RequestPattern } from "../core/network.js";
import type { HttpCall, Trace } from "../core/trace.js";
import { jsonEqual, toJsonValue } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { argument, readOptions, wholeNumber } from "../platform/schema.js";
import { plural } from "../platform/text.js";
import { readingsOf } from "./compared.js";
import { firstDifference } from "./difference.js";
import { callName, repr } from "./names.js";
import { ifUnreadable } from "./sight.js";
import { leastTimes, signatureOf, valueTest, type Wanted, wantedValue } from "./subset.js";
import { cannotGrade, excerpt, fail, listed, NO_BASELINE, notMeasured, pass } from "./verdict.js";

export interface HttpCalledOptions<Body> {
  /** Default: 1, or 0 where `maxTimes` is 0. */
  minTimes?: number;
  maxTimes?: number;
  /** Only requests with this body count: a subset of it, or a predicate. */
  body?: Wanted<Body>;
}

const HTTP_CALLED_OPTIONS = { minTimes: wholeNumber(0), maxTimes: wholeNumber(0), body: v.unknown() };
const A_PATTERN = "a pattern such as 'POST api.example.com/refunds/*', or a regular expression";

const UNKNOWN = cannotGrade(
  "this trace's requests are unknown. They are not seen for an http() agent, a coding agent or an imported trace, and older versions did not record them. Run the agent as a function or with command(), or assert on its tool calls.",
);

/** The trace lists an MCP call as a tool call, but it was a request all the same. */
function allRequests({ http_calls = [], tool_calls }: Trace): HttpCall[] {
  return [...http_calls, ...tool_calls.flatMap(mcpRequestOf)];
}

/** Returns indexes into `allRequests`. */
function requestsTo(pattern: RequestPattern, requests: readonly HttpCall[]): number[] {
  return requests.flatMap((call, at) => (!call.unreadable && matchesRequest(pattern, call) ? at : []));
}

/** The unmasked address decides, and the masked one is named. */
function ifHidden(pattern: RequestPattern, trace: Trace, masked: Trace): Verdict | undefined {
  const hiding = (trace.http_calls ?? []).flatMap((call, at) =>
    call.unreadable && mayCarryRequest(pattern, call.url) ? (masked.http_calls?.[at] ?? []) : [],
  );
  return ifUnreadable(hiding, "such a request");
}

/** A request that fits the pattern was sent: at least once, or as often as the options say. */
export function httpCalled<Body = Record<string, unknown>>(
  pattern: RequestPattern,
  options: HttpCalledOptions<Body> = {},
): Grader {
  argument("httpCalled", A_PATTERN, REQUEST_PATTERN, pattern);
  readOptions("httpCalled", HTTP_CALLED_OPTIONS, options);
  const { maxTimes, body } = options;
  const minTimes = leastTimes("httpCalled", options);
  const hasBody = valueTest("httpCalled", "body", body);
  const name = callName("http_called", [String(pattern)], { min_times: minTimes, max_times: maxTimes });
  return {
    name,
    signature: body ? `${name} body=${signatureOf(body)}` : name,
    wanted: wantedValue(body),
    runsUserCode: typeof body === "function",
    grade(trace, { masked }) {
      if (!trace.http_calls) return UNKNOWN;
      const requests = allRequests(trace);
      const calls = requestsTo(pattern, requests);
      // A predicate that reads a field would throw on a request with no body.
      const count = calls
        .map((at) => requests[at]?.body ?? null)
        .filter((sent) => !body || (sent !== null && hasBody(sent))).length;
      const seen = `${repr(String(pattern))} was requested ${plural(count, "time")}${body ? " with a matching body" : ""}`;
      if (count > (maxTimes ?? count)) return fail(`${seen}, and the most allowed is ${maxTimes}`);
      const hidden = ifHidden(pattern, trace, masked);
      if (count >= minTimes) return (maxTimes !== undefined && hidden) || pass(seen);
      if (hidden) return hidden;
      const all = allRequests(masked);
      const tooFew = `${seen}, not ${minTimes} or more`;
      if (calls.length === count) return fail(`${tooFew}; requests: ${listed(all.map(requestName))}`);
      const given = calls.map((at) => excerpt(all[at]?.body));
      const subset = typeof body === "object" ? `wanted ${stringifyJson(toJsonValue(body))}, ` : "";
      return fail(`${tooFew}; ${subset}got ${listed(given)}`);
    },
  };
}

/** No request that fits the pattern was sent. */
export function noHttpCalled(pattern: RequestPattern): Grader {
  argument("noHttpCalled", A_PATTERN, REQUEST_PATTERN, pattern);
  return {
    name: callName("no_http_called", [String(pattern)]),
    grade(trace, { masked }) {
      if (!trace.http_calls) return UNKNOWN;
      const count = requestsTo(pattern, allRequests(trace)).length;
      const seen = `${repr(String(pattern))} was requested ${plural(count, "time")}`;
      return count > 0 ? fail(seen) : (ifHidden(pattern, trace, masked) ?? pass(seen));
    },
  };
}

/** The same requests were sent, in any order, as in the baseline or in another recorded trial that passed. */
export function sameRequests(): Grader {
  return {
    name: "same_requests()",
    relative: true,
    grade(_, { masked, baseline, ignore }) {
      if (!masked.http_calls) return UNKNOWN;
      if (baseline && !baseline.trace.http_calls) return notMeasured("the baseline did not record its requests");
      const hidden = ifUnreadable(
        masked.http_calls.filter(({ unreadable }) => unreadable),
        "other requests",
      );
      if (!baseline) return hidden ?? NO_BASELINE;
      const [before, after] = comparablePair(baseline, masked, ignore);
      const [sent, count] = [sentFingerprint(after), plural(after.http_calls?.length ?? 0, "request")];
      if (sent === sentFingerprint(before)) return hidden ?? pass(`${count}, as in the baseline`);
      const isRecorded = (trace: Trace): boolean =>
        baseline.noise?.requests?.includes(sentFingerprint(comparable(trace, ignore))) ?? false;
      if (readingsOf(masked, baseline).some(isRecorded)) return hidden ?? pass(`${count}, as in a recorded trial`);
      return fail(listed(describeChanges(before, after)));
    },
  };
}

function describeChanges(before: Trace, after: Trace): string[] {
  return pairRequests(before, after).flatMap((pair) => {
    const [was, is] = [before.http_calls?.[pair.before ?? -1], after.http_calls?.[pair.after ?? -1]];
    if (!was || !is) return `${was ? "removed" : "added"} ${requestName((was ?? is) as HttpCall)}`;
    if (sentKey(was) === sentKey(is)) return [];
    const [old, now] = [requestParts(was), requestParts(is)];
    const part = (["method", "address", "query", "body"] as const).find((key) => !jsonEqual(old[key], now[key]));
    const change = part ? firstDifference(old[part], now[part], part) : firstDifference(was.url, is.url, "address");
    return `${requestName(was)} ${change}`;
  });
}
