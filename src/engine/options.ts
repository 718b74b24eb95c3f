import type { Strictness, TrialDefaults } from "../core/config.js";
import type { Suite } from "../core/suite.js";

export const DEFAULT_ROOT = ".agentprdiff";

/** Which cases to run. */
export interface SelectOptions {
  /** Files, folders or globs; `FILE::case` picks one case. With neither these nor `suites`: `suites/`. */
  files?: readonly string[];
  /** Suites that are already imported. */
  suites?: readonly Suite[];
  /** Default: `.agentprdiff`. */
  root?: string;
  /** Patterns, as for `--case`. */
  cases?: readonly string[];
  skip?: readonly string[];
  tags?: readonly string[];
}

/** How to run them. Each is the flag of the same name. */
export interface TrialOptions extends TrialDefaults {
  repeats?: number;
  model?: string;
  keepWorkspaces?: boolean;
  allowUnsandboxed?: boolean;
  /** Stops the run as Ctrl-C does, keeping the trials that finished. */
  signal?: AbortSignal;
}

export interface RunOptions extends SelectOptions, TrialOptions {
  bail?: boolean;
  replayOrLive?: boolean;
  /** Under `replayOrLive`, a write that the recording lacks is sent, and not held back. */
  allowWrites?: boolean;
  resume?: boolean;
  /** Only the cases that failed or erred in the last check. */
  failed?: boolean;
}

export interface RecordOptions extends RunOptions {
  force?: boolean;
  /** Only the cases that have no baseline. */
  missing?: boolean;
  reason?: string;
}

export interface CheckOptions extends RunOptions {
  strict?: boolean | readonly Strictness[];
  alpha?: number;
  replay?: boolean;
  /** A git ref. Baselines come from the merge base with it. */
  base?: string;
  /** Such as `2/4`. */
  shard?: string;
  /** A saved run to grade again, in place of running the agent. */
  from?: string;
}

/** The options of any command, as the engine takes them. */
export interface AnyRunOptions extends RecordOptions, CheckOptions {
  /** The config's `files`, which stand in when no FILES are given. */
  defaultFiles?: readonly string[];
  /** The run records baselines. */
  isRecord?: boolean;
}

/** Takes from `fallback` each option that `given` leaves undefined. */
export function withFallback<Options extends object>(given: Options, fallback: object): Options {
  const stated = Object.entries(given).filter(([, value]) => value !== undefined);
  return { ...fallback, ...Object.fromEntries(stated) } as Options;
}
