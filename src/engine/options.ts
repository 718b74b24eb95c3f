import type { CaseName } from "../core/baseline.js";
import type { Strictness, TrialDefaults } from "../core/config.js";
import type { Suite } from "../core/suite.js";
import type { TestPlace } from "../core/test-place.js";

export const DEFAULT_ROOT = ".agentprdiff";
export const DEFAULT_KEPT_RUNS = 20;

/** These options choose the cases to run. */
export interface SelectOptions {
  /** These are files, folders or globs, and `FILE::case` picks one case. Without `suites`, the default is `suites/`. */
  files?: readonly string[];
  /** These suites are already imported. */
  suites?: readonly Suite[];
  /** Default: `.agentprdiff`. */
  root?: string;
  /** These are patterns, as for `--case`. */
  cases?: readonly string[];
  skip?: readonly string[];
  tags?: readonly string[];
}

/** These options control how trials run. Each works like the flag of the same name. */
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
  /** Runs only the cases that failed or had an error in the last check. */
  failed?: boolean;
}

export interface RecordOptions extends RunOptions {
  force?: boolean;
  /** Records only the cases that have no baseline. */
  missing?: boolean;
  reason?: string;
}

export interface CheckOptions extends RunOptions {
  strict?: boolean | readonly Strictness[];
  alpha?: number;
  replay?: boolean;
  /** Baselines come from the merge base with this git ref. */
  base?: string;
  /** Runs one part of the cases, such as `2/4`. */
  shard?: string;
  /** This saved run is graded again, and the agent does not run. */
  from?: string;
}

/** What a test runner knows of the file whose tests run the suite. */
export interface TestOptions extends Pick<TestPlace, "runner"> {
  /** It is absolute. */
  file: string;
  /** It maps each case that is to run to the name of its test. */
  names: ReadonlyMap<string, string>;
  /** It says whether the file no longer has the test of one of its baselines. */
  isGone(name: CaseName): boolean;
}

/** The engine takes the options of every command in this form. */
export interface AnyRunOptions extends RecordOptions, CheckOptions {
  /** These are the config's `files`, which are used when no FILES are given. */
  defaultFiles?: readonly string[];
  test?: TestOptions;
  /** The run records baselines. */
  isRecord?: boolean;
  /** Changes are to be accepted, so the merge base is read: that with this ref, or else with the usual main branch. */
  acceptsAgainst?: { ref?: string };
}

/** Takes from `fallback` each option that `given` leaves undefined. */
export function withFallback<Options extends object>(given: Options, fallback: object): Options {
  const stated = Object.entries(given).filter(([, value]) => value !== undefined);
  return { ...fallback, ...Object.fromEntries(stated) } as Options;
}
