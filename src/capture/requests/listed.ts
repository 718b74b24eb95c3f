// Applies what a suite lists in `reads`, `passThrough` and `stubs`.
import { isToolName, matchesRequest, type StubResponse } from "../../core/network.js";
import type { Recorder } from "../../core/recorder.js";
import { asText } from "../../platform/json.js";
import { rounded } from "../../platform/long-numbers.js";
import { isOwnServer } from "../clients/own-servers.js";
import { responseFrom } from "../responses.js";
import type { RequestRules } from "./outside-options.js";
import type { DescribedRequest } from "./recorded-request.js";

/** A request with its real address, before any credential or port is taken out. */
type Real = Parameters<typeof matchesRequest>[1];

export const JSON_TYPE: Record<string, string> = { "content-type": "application/json" };

export function isPassedThrough({ network }: RequestRules, real: Real): boolean {
  return network?.passThrough?.some((pattern) => matchesRequest(pattern, real)) ?? false;
}

export function isKeptReal(rules: RequestRules, url: string | undefined): boolean {
  if (url === undefined) return false;
  return isOwnServer(new URL(url)) || isPassedThrough(rules, { method: "POST", url, isExact: true });
}

/** Where it can't be told which tool made a request, all that may have must be listed. */
export function isListedRead({ reads = [] }: RequestRules, real: Real, recorder: Recorder | undefined): boolean {
  if (reads.length === 0) return false;
  const tools = recorder?.runningTools(real.url) ?? [];
  const isOfReadTool = tools.length > 0 && tools.every((name) => reads.includes(name));
  return isOfReadTool || reads.some((pattern) => !isToolName(pattern) && matchesRequest(pattern, real));
}

/** Returns the function that answers a request from its stub, if it has one. */
export function stubFor(
  { network }: RequestRules,
  real: Real,
): ((url: string, request: DescribedRequest) => Promise<Response>) | undefined {
  const [, stub] = Object.entries(network?.stubs ?? {}).find(([key]) => matchesRequest(key, real)) ?? [];
  return (
    stub &&
    (async (url, request) => stubResponse(url, typeof stub === "function" ? await stub(rounded(request)) : stub))
  );
}

function stubResponse(url: string, { status = 200, headers, body }: StubResponse): Response {
  const type = body === undefined || typeof body === "string" ? {} : JSON_TYPE;
  const named = Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  return responseFrom(url, body === undefined ? "" : asText(body), {
    status,
    headers: { ...type, ...Object.fromEntries(named) },
  });
}
