import { resolve } from "node:path";
import { type KeyPolicy, replayState, withKeys } from "../capture/replay-setup.js";
import type { Judgement } from "../core/baseline.js";
import type { RunObserver } from "../core/run.js";
import type { ReplayMode } from "../core/transport.js";
import { HarnessError } from "../platform/errors.js";
import { credentialsIn } from "../redact/secrets.js";
import { loadEnvironment, scrub, withEnvironmentRestored } from "./environment.js";
import { withProcessGuards } from "./guards.js";
import { type AnyRunOptions, DEFAULT_ROOT } from "./options.js";
import { Throttle } from "./throttle.js";

/** The program that starts a run gives it a way to be stopped, and somewhere to show its progress. */
export interface Host {
  signal?: AbortSignal;
  observer?: Partial<RunObserver>;
  /**
   * A host that owns the process ends it when synchronous code overruns its time. It first calls `save`, which returns
   * the exit code. The returned function withdraws `save`.
   */
  whenBlocked?(save: (label: string) => number): () => void;
}

/** This holds all the state of one run. None of it lives in a module, so that runs can overlap in one process. */
export interface RunContext extends Host {
  /** It is absolute, because an agent may change the working folder. */
  root: string;
  options: AnyRunOptions;
  replay: ReplayMode;
  signal: AbortSignal;
  /** These errors belong to no case. */
  problems: string[];
  /** Returns the values to keep out of traces. Each call looks again, since a suite or a hook may set a key. */
  credentials(): readonly string[];
  throttle: Throttle;
  /** This remembers the questions that were put to judges, so that the run pays for none twice. */
  asked: Map<string, Promise<Judgement>>;
}

/**
 * Runs `work` with `.env` read, and with the process guarded against the user's code. Afterwards the process is as it
 * was. `callsNoModel` is for work that only loads suites, which may still build a client that wants a key.
 */
export function withContext<Result>(
  { observer, whenBlocked, ...options }: AnyRunOptions & Host & { callsNoModel?: boolean },
  work: (context: RunContext) => Promise<Result>,
): Promise<Result> {
  const credentials = new Set<string>();
  const context: RunContext = {
    root: resolve(options.root ?? DEFAULT_ROOT),
    options,
    replay: replayModeOf(options),
    signal: options.signal ?? new AbortController().signal,
    observer,
    whenBlocked,
    problems: [],
    credentials() {
      for (const value of [...credentialsIn(process.env), ...replayState.hiddenKeys]) credentials.add(value);
      return [...credentials];
    },
    throttle: new Throttle(options.rpm),
    asked: new Map(),
  };
  const needsNoKey = context.replay === "replay-or-live" || options.callsNoModel || options.from;
  const keys: KeyPolicy = context.replay === "replay" ? "placeholders" : needsNoKey ? "optional" : "real";
  const onProblem = (problem: string): void => {
    if (!context.problems.includes(scrub(problem))) context.problems.push(scrub(problem));
  };
  return withEnvironmentRestored(() => {
    loadEnvironment();
    return withKeys(keys, () => withProcessGuards(onProblem, () => work(context)));
  });
}

function replayModeOf({ replay, replayOrLive, model }: AnyRunOptions): ReplayMode {
  if (replay && replayOrLive)
    throw new HarnessError("--replay and --replay-or-live can't be used together. Choose one.");
  if (replay && model)
    throw new HarnessError("--replay calls no model, so it can't try another with --model. Leave one out.");
  return replay ? "replay" : replayOrLive ? "replay-or-live" : "live";
}
