import { AsyncLocalStorage } from "node:async_hooks";
import type { Recorder } from "./recorder.js";
import type { ModelChannel } from "./transport.js";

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

/** One value for the process, however many copies of the library it has loaded. */
export function processWide<Value>(name: string, create: () => Value): Value {
  const holder = globalThis as Record<symbol, unknown>;
  const key = Symbol.for(`agentprdiff.${name}`);
  holder[key] ??= create();
  return holder[key] as Value;
}

/** Whose code is running. One storage for both kinds, since each storage slows every promise of the process. */
export const ownerStorage: AsyncLocalStorage<ActiveTrial | Scope> = processWide("owner", () => new AsyncLocalStorage());

export function currentTrial(): ActiveTrial | undefined {
  const owner = ownerStorage.getStore();
  return owner && "recorder" in owner ? owner : undefined;
}
