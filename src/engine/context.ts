import { resolve } from "node:path";
import { strayNetworks } from "../capture/current-trial.js";
import { addPlaceholders, type KeyPolicy, withKeys } from "../capture/replay-setup.js";
import type { Judgement } from "../core/baseline.js";
import type { RunObserver } from "../core/run.js";
import type { ReplayMode, TrialChannel } from "../core/transport.js";
import { HarnessError } from "../platform/errors.js";
import { currentCredentials, loadEnvironment, scrub, withEnvironmentRestored } from "./environment.js";
import { withProcessGuards } from "./guards.js";
import { type AnyRunOptions, DEFAULT_ROOT } from "./options.js";
import { SuiteNetworks } from "./suite-networks.js";
import { SuiteServers } from "./suite-servers.js";
import { Throttle } from "./throttle.js";
import { SharedCalls } from "./trial/shared-calls.js";
import { SuiteSight } from "./trial/suite-sight.js";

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
  /** These are the absolute paths of the files that the run's cases came from. */
  suiteFiles: Set<string>;
  options: AnyRunOptions;
  replay: ReplayMode;
  signal: AbortSignal;
  /** These errors belong to no case. */
  problems: string[];
  /** This holds the step logs of finished trials, whose timers may still call a tool. */
  finishedTrials: WeakSet<object>;
  sharedCalls: SharedCalls;
  sight: SuiteSight;
  /** Returns the values to keep out of traces. Each call looks again, since a suite or a hook may set a key. */
  credentials(): readonly string[];
  throttle: Throttle;
  networks: SuiteNetworks;
  servers: SuiteServers;
  /** This remembers the questions that were put to judges, so that the run pays for none twice. */
  asked: Map<string, Promise<Judgement>>;
  /** Adapters keep here what their trials share. */
  shared: Map<string, { close(): void }>;
  /** A feature may put steps of its own before each trial's channel. `crash` ends that trial. */
  wrapChannel?(channel: TrialChannel, crash: (error: Error) => void): TrialChannel;
}

/**
 * Runs `work` with `.env` read, and with the process guarded against the user's code. Afterwards the process is as it
 * was. `callsNoModel` is for work that only loads suites, which may still build a client that wants a key.
 */
export function withContext<Result>(
  { observer, whenBlocked, ...options }: AnyRunOptions & Host & { callsNoModel?: boolean },
  work: (context: RunContext) => Promise<Result>,
): Promise<Result> {
  const [root, replay] = [resolve(options.root ?? DEFAULT_ROOT), replayModeOf(options)];
  const seen = new Set<string>();
  const credentials = (): string[] => {
    for (const value of currentCredentials()) seen.add(value);
    return [...seen];
  };
  const problems: string[] = [];
  const onProblem = (problem: string): void => {
    if (!problems.includes(scrub(problem))) problems.push(scrub(problem));
  };
  const onlyLoads = replay === "live" && options.callsNoModel === true;
  const networks = new SuiteNetworks({ root, replay, options, onlyLoads, credentials, onProblem });
  const signal = options.signal ?? new AbortController().signal;
  const context: RunContext = {
    ...{ root, options, replay, observer, whenBlocked, problems, credentials, networks },
    signal,
    servers: new SuiteServers(networks, signal),
    suiteFiles: new Set(),
    finishedTrials: new WeakSet(),
    sharedCalls: new SharedCalls(),
    sight: new SuiteSight(root, options.isRecord === true),
    throttle: new Throttle(options.rpm),
    asked: new Map(),
    shared: new Map(),
  };
  const needsNoKey = replay === "replay-or-live" || options.callsNoModel || options.from;
  const keys: KeyPolicy = replay === "replay" ? "placeholders" : needsNoKey ? "optional" : "real";
  const withNetworks = async (): Promise<Result> => {
    if (keys !== "real") addPlaceholders(networks.recordedVariables());
    strayNetworks.push(networks.stray);
    try {
      return await work(context);
    } finally {
      strayNetworks.splice(strayNetworks.indexOf(networks.stray), 1);
      await context.servers.stop();
      for (const one of context.shared.values()) one.close();
    }
  };
  return withEnvironmentRestored(() => {
    loadEnvironment();
    return withKeys(keys, () => withProcessGuards(onProblem, withNetworks));
  });
}

function replayModeOf({ replay, replayOrLive, model, allowWrites }: AnyRunOptions): ReplayMode {
  if (replay && allowWrites)
    throw new HarnessError("--replay sends nothing, so it can't go with --allow-writes. Use --replay-or-live.");
  if (replay && replayOrLive)
    throw new HarnessError("--replay and --replay-or-live can't be used together. Choose one.");
  if (replay && model)
    throw new HarnessError("--replay calls no model, so it can't try another with --model. Leave one out.");
  return replay ? "replay" : replayOrLive ? "replay-or-live" : "live";
}
