// A tool that is instrumented shows each of its calls, so we also know when it was not called.
import { processWide } from "../platform/process-wide.js";

const names = processWide("instrumented tools", () => new Map<string, { isWatched: boolean }>());

/** Returns a function to call if the tool runs outside any trial during a run, as in a server, where no trace gets it. */
export function noteInstrumented(name: string): () => void {
  const state = names.get(name) ?? { isWatched: true };
  names.set(name, state);
  return () => void (state.isWatched = false);
}

export function isInstrumented(name: string): boolean {
  return names.get(name)?.isWatched ?? false;
}
