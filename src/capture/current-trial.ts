import { AsyncLocalStorage } from "node:async_hooks";
import type { Recorder } from "../core/recorder.js";
import type { ModelChannel } from "../core/transport.js";
import { processWide } from "../platform/process-wide.js";

/** The trial on whose behalf some code is running. */
export interface ActiveTrial {
  /** `suite/case`. */
  readonly name: string;
  readonly recorder: Recorder;
  readonly channel: ModelChannel;
  /** Aborted once the trial is cut short or over, so that a runaway agent spends no more. */
  readonly signal: AbortSignal;
  log(text: string): void;
  /** Removes what the trial's masks would. */
  mask(text: string): string;
  /** It crashed, timed out or was stopped. */
  wasCutShort(): boolean;
  /** Ends the trial as if the agent had thrown. False if it is already over. */
  crash(error: unknown): boolean;
}

/** The user's code that is no agent, such as a grader or a hook. Its model calls are not captured. */
export interface Scope {
  /** As its clock is labelled. */
  readonly name: string;
  /** Takes what it prints, where that belongs to a trial. */
  log?(text: string): void;
}

/** Whose code is running. One storage for both kinds, since each storage slows every promise of the process. */
export const trialContext: AsyncLocalStorage<ActiveTrial | Scope> = processWide("owner", () => new AsyncLocalStorage());

export function currentTrial(): ActiveTrial | undefined {
  const owner = trialContext.getStore();
  return owner && "recorder" in owner ? owner : undefined;
}
