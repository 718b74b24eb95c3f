import { join } from "node:path";
import type { RecordedRequest } from "../../capture/requests/recorded-request.js";
import {
  readSuiteRecording,
  type SuiteRecording,
  updateSuiteRecording,
} from "../../capture/requests/suite-recording.js";
import { maskSavedRequests } from "../../capture/requests/to-recording.js";
import type { Recording } from "../../core/baseline.js";
import type { Mask } from "../../core/mask.js";
import { matchesRequest, type RequestPattern } from "../../core/network.js";
import type { Suite } from "../../core/suite.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { type JsonObject, jsonEqual } from "../../platform/json.js";
import { maskPatterns } from "../../redact/masks.js";
import { markRecordingsGenerated } from "../../store/root.js";
import { runFolder } from "../../store/runs.js";
import { ConflictError, NewerFormatError } from "../../store/stored-json.js";
import { writeSuiteFile } from "../../store/suite-recordings.js";

/** Takes a suite's own recording, or that of the saved run with this id, into the root, and returns the hosts that are new in it. */
export function adoptSuiteRecording(
  root: string,
  from: string | SuiteRecording,
  suite: Suite | Pick<Suite, "name">,
  rewritten: "none" | "some" | "all",
): string[] {
  const suiteName = suite.name;
  const folder = join(root, "recordings");
  const read = catchHarnessError(() => readSuiteRecording(folder, suiteName));
  if (read instanceof NewerFormatError || read instanceof ConflictError) throw read;
  // A damaged file is about to be replaced.
  let saved = isHarnessError(read) ? undefined : read;
  let fresh = typeof from === "string" ? readSuiteRecording(runFolder(root, from), suiteName) : from;
  if ("cases" in suite) {
    fresh &&= withMasks(fresh, suite.mask);
    const current = saved && withMasks(withoutUnlisted(saved, fresh, suite.network?.passThrough), suite.mask);
    if (current && !jsonEqual(current, saved)) writeSuiteFile(folder, suiteName, current as JsonObject);
    saved = current;
  }
  if (!fresh || !updateSuiteRecording(folder, suiteName, { saved, fresh }, rewritten)) return [];
  markRecordingsGenerated(root);
  return hostsIn(fresh).filter((host) => !hostsIn(saved).includes(host));
}

/** What a run did not request again stays in the file, so a new mask must reach it there. */
function withMasks(recording: SuiteRecording, masks: readonly Mask[] = []): SuiteRecording {
  if (masks.length === 0) return recording;
  const addresses = Object.entries(recording.addresses).filter(([, url]) => maskPatterns(url, masks) === url);
  const http_calls = maskSavedRequests(recording.http_calls, masks);
  return { ...recording, addresses: Object.fromEntries(addresses), http_calls };
}

/** A file loads before its `passThrough` is known, so the recording says what stays real, and must follow that list. */
function withoutUnlisted(
  saved: SuiteRecording,
  fresh: SuiteRecording | undefined,
  listed: readonly RequestPattern[] = [],
): SuiteRecording {
  const isCurrent = (one: RecordedRequest): boolean => {
    const again = fresh?.http_calls.find(({ method, url }) => method === one.method && url === one.url);
    if (again) return again.pass_through === one.pass_through;
    return !one.pass_through || listed.some((pattern) => matchesRequest(pattern, one));
  };
  return { ...saved, http_calls: saved.http_calls.filter(isCurrent) };
}

/** Lists the hosts whose responses a recording holds. */
export function hostsIn(recording: Recording | SuiteRecording | undefined): string[] {
  const requests = (recording?.http_calls ?? []) as RecordedRequest[];
  return [...new Set(requests.flatMap(({ url, status }) => (status === 0 ? [] : (url.split("/")[2] ?? []))))];
}
