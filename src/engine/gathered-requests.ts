import type { OutsideRequests } from "../capture/requests/outside-requests.js";
import type { RecordedRequest } from "../capture/requests/recorded-request.js";
import { type SuiteRecording, withOthers } from "../capture/requests/suite-recording.js";
import { matchesRequest } from "../core/network.js";
import type { Suite } from "../core/suite.js";
import { buildTrace } from "../core/trace.js";
import { maskPatterns, maskTrace } from "../redact/masks.js";
import { scrub } from "./environment.js";
import { ToolVariables } from "./tool-variables.js";

/** Gathers what one run adds to a suite's own recording. */
export class GatheredRequests {
  readonly #suite: Suite;
  readonly variables: ToolVariables = new ToolVariables();
  /** These were made within trials, such as a login, and are masked already. */
  #fromTrials: RecordedRequest[] = [];

  constructor(suite: Suite) {
    this.#suite = suite;
  }

  get fromTrials(): readonly RecordedRequest[] {
    return this.#fromTrials;
  }

  keep(requests: readonly RecordedRequest[], from: OutsideRequests): void {
    this.#fromTrials = withOthers(this.#fromTrials, requests);
    this.variables.note(from, (address) => maskPatterns(scrub(address), this.#suite.mask ?? []));
  }

  /** There is no recording if the suite needs none. */
  toRecording(
    file: string | undefined,
    { ofFile, hooks }: { ofFile: OutsideRequests | undefined; hooks: OutsideRequests },
    credentials: readonly string[],
  ): SuiteRecording | undefined {
    const own = [ofFile, hooks].flatMap((one) => (one ? this.#requestsOf(one, one === ofFile, credentials) : []));
    const recording = { file, ...this.variables.toRecording(), http_calls: withOthers(own, this.#fromTrials) };
    const parts = [recording.variables, Object.keys(recording.addresses), recording.http_calls];
    return parts.some(({ length }) => length > 0) ? recording : undefined;
  }

  /** A file loads before its `passThrough` is known, so the recording must say which of its requests stay real. */
  #requestsOf(outside: OutsideRequests, isOfFile: boolean, credentials: readonly string[]): RecordedRequest[] {
    const { mask = [], network } = this.#suite;
    this.keep([], outside);
    const masking = maskTrace(buildTrace({ suite_name: "", case_name: "" }), [], credentials);
    const kept = outside.exchanges.filter(({ isToOwnServer, staysReal }) => !isToOwnServer && (isOfFile || !staysReal));
    return outside.toRecording(kept, masking, mask).flatMap((one, at): RecordedRequest[] => {
      const { method, url, body } = one;
      const real = { method, url: kept[at]?.url.href ?? "" };
      if (kept[at]?.staysReal || network?.passThrough?.some((pattern) => matchesRequest(pattern, real)))
        return [{ method, url, body, latency_ms: 0, status: 0, pass_through: true }];
      return method === "CONNECT" ? [] : [one];
    });
  }
}
