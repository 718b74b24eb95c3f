import type { RecordedRequest } from "../../capture/requests/recorded-request.js";
import { holdsMaskedRequest } from "../../capture/requests/to-recording.js";
import { isHarnessError } from "../../platform/errors.js";
import { maskTrace } from "../../redact/masks.js";
import { inspectSuites } from "../load.js";
import type { Candidate } from "./candidates.js";

/** Marks the saved trials that hold something which a mask added since their run would remove. */
export async function markUnmasked(root: string, candidates: readonly Candidate[]): Promise<void> {
  const files = [
    ...new Set(candidates.flatMap(({ verdict, run }) => (run.mode !== "record" && verdict.run.file) || [])),
  ];
  if (files.length === 0) return;
  const loaded = await inspectSuites({ root, files }).catch((error: unknown) => {
    // If the suites don't load, only the masks that applied during the run count.
    if (!isHarnessError(error)) throw error;
  });
  for (const candidate of candidates) {
    const { suite_name, trials } = candidate.verdict.run;
    candidate.suite = loaded?.suites.find(({ suite }) => suite.name === suite_name)?.suite;
    const masks = candidate.suite?.mask ?? [];
    candidate.isUnmasked = trials.some(
      ({ trace, recording }) =>
        maskTrace(trace, masks, []).trace !== trace ||
        holdsMaskedRequest((recording?.http_calls ?? []) as RecordedRequest[], trace, masks),
    );
  }
}
