import { inspectSuites } from "../../engine/load.js";
import { isHarnessError } from "../../platform/errors.js";
import { maskTrace } from "../../redact/masks.js";
import type { Candidate } from "./accept.js";

/** Marks the saved traces that hold something which a mask added since their run would remove. */
export async function markUnmasked(candidates: readonly Candidate[]): Promise<void> {
  const files = [...new Set(candidates.flatMap(({ verdict }) => verdict.run.file ?? []))];
  if (files.length === 0) return;
  const loaded = await inspectSuites({ files }).catch((error: unknown) => {
    // If the suites don't load, only the masks that applied during the run count.
    if (!isHarnessError(error)) throw error;
  });
  for (const candidate of candidates) {
    const { suite_name, trials } = candidate.verdict.run;
    const masks = loaded?.suites.find(({ suite }) => suite.name === suite_name)?.suite.mask ?? [];
    candidate.isUnmasked = trials.some(({ trace }) => maskTrace(trace, masks, []).trace !== trace);
  }
}
