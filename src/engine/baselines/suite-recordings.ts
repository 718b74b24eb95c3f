import { join } from "node:path";
import type { RecordedRequest } from "../../capture/requests/recorded-request.js";
import {
  readSuiteRecording,
  type SuiteRecording,
  updateSuiteRecording,
} from "../../capture/requests/suite-recording.js";
import type { Recording } from "../../core/baseline.js";
import { isHarnessError } from "../../platform/errors.js";
import { markRecordingsGenerated } from "../../store/root.js";
import { runFolder } from "../../store/runs.js";
import { NewerFormatError } from "../../store/stored-json.js";

/** Takes a suite's own recording from a saved run into the root, and returns the hosts that are new in it. */
export function adoptSuiteRecording(
  root: string,
  runId: string,
  suiteName: string,
  rewritten: "none" | "some" | "all",
): string[] {
  const fresh = readSuiteRecording(runFolder(root, runId), suiteName);
  if (!fresh) return [];
  const folder = join(root, "recordings");
  let saved: SuiteRecording | undefined;
  try {
    saved = readSuiteRecording(folder, suiteName);
  } catch (error) {
    // A damaged file is about to be replaced.
    if (!isHarnessError(error) || error instanceof NewerFormatError) throw error;
  }
  if (!updateSuiteRecording(folder, suiteName, { saved, fresh }, rewritten)) return [];
  markRecordingsGenerated(root);
  return hostsIn(fresh).filter((host) => !hostsIn(saved).includes(host));
}

/** Lists the hosts whose responses a recording holds. */
export function hostsIn(recording: Recording | SuiteRecording | undefined): string[] {
  const requests = (recording?.http_calls ?? []) as RecordedRequest[];
  return [...new Set(requests.flatMap(({ url, status }) => (status === 0 ? [] : (url.split("/")[2] ?? []))))];
}
