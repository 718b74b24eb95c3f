import type { Json } from "../platform/json.js";
import type { Recorder, TraceWriter } from "./recorder.js";
import type { Services } from "./services.js";
import type { CodingRecord, FileChange, TrackedInput } from "./trace.js";
import type { Network, TransportStep, TrialChannel } from "./transport.js";

/** An earlier exchange of a conversation. */
export interface PastTurn {
  input: Json;
  output: Json;
}

/** An agent function's second argument. */
export interface AgentContext {
  /** For recording calls by hand. */
  trace: TraceWriter;
  /** Aborted on a timeout or Ctrl-C. */
  signal: AbortSignal;
  /** The trial's index, from 0. */
  trial: number;
  /** The earlier turns of a conversation. */
  history: readonly PastTurn[];
}

export type AgentFunction<Input = never> = (input: Input, context: AgentContext) => unknown;

/** An agent that is not a plain function: a command, a service or a coding agent. */
export interface AgentAdapter {
  /** `command`, `http`, `claude-code`… */
  readonly kind: string;
  /** Whether its model calls can be answered from a recording. */
  readonly replayable: boolean;
  readonly defaultTimeoutMs?: number;
  /** A `HarnessError` from here or from the session makes the trial an `error`; any other throw fails the agent. */
  open(context: TrialContext): AgentSession | Promise<AgentSession>;
  /** An agent may be a server that lives as long as its suite, and works for one trial at a time. */
  readonly server?: {
    /** Starts the server if need be, and waits for the trial's turn. It returns the function that ends that turn. */
    reserve(suite: SuiteContext, signal: AbortSignal): Promise<() => void>;
    stop(suite: SuiteContext): Promise<void>;
  };
  /** A coding agent's case can be checked with no key and no agent, as long as nothing that steers it was edited. */
  readonly withoutAgent?: {
    /** Reads what would steer the agent today. */
    inputs(context: TrialContext): Promise<Pick<CodingRecord, "agent" | "options" | "inputs">>;
    /** Opens today's workspace with recorded changes. `obstacle` says why they could not be made. */
    open(
      context: TrialContext,
      changes: readonly FileChange[],
    ): Promise<{ session: AgentSession; obstacle?: string; madeBySetup: TrackedInput[] }>;
  };
  /** A coding agent can stand in for a model, as a judge: it answers one prompt, with no tools. */
  readonly asModel?: {
    name: string;
    complete(prompt: string, signal: AbortSignal): Promise<{ text: string; costUsd: number | null }>;
  };
}

/** One of these stands for a suite in one run. */
export interface SuiteContext {
  /** Messages use this name for the suite's server. */
  readonly name: string;
  /** What is sent this way is recorded for the suite, and is in no trace. */
  readonly network: Network;
  /** Aborted on Ctrl-C. */
  readonly signal: AbortSignal;
  /** Reports an error that belongs to no case. */
  report(problem: string): void;
}

/** An agent opened for one trial. */
export interface AgentSession {
  /** Returns the answer, or a promise of it. */
  send(input: unknown, history: readonly PastTurn[]): unknown;
  /** Completes the trace after the last input, also when `send` threw or timed out. */
  finish?(): Promise<void>;
  readonly workspace?: Workspace;
  /** This is always called, after grading. Nothing that the session started may outlive it. */
  close?(): Promise<void>;
}

export interface Workspace {
  /** The workspace's folder on this machine. */
  readonly path: string;
  /** Runs a shell command there, inside the sandbox. `output` is stdout and stderr together. */
  run(command: string, options?: { timeoutMs?: number }): Promise<{ exitCode: number | null; output: string }>;
}

/** A folder, or the files of a git ref with no history. Paths are relative to the suite file. */
export type WorkspaceSource = string | { ref: string; repo?: string };

/** What a case tells a coding agent. */
export interface WorkspaceOptions {
  workspace?: WorkspaceSource;
  /** A shell command that prepares the workspace. What it changes is not part of the diff. */
  setup?: string;
  /** With `false`, `setup` runs for every trial, as one that acts outside the trial's folders must. Default: once. */
  cacheSetup?: boolean;
  /** These servers start for each trial, by the variable that holds each one's address: `{ API_URL: "node api.mjs" }`. */
  services?: Services;
  /** Folders of skills to install, in place of the workspace's own. `[]` installs none. */
  skillsFrom?: readonly string[];
}

/** The command line's choices that concern adapters. */
export interface AgentSettings {
  model?: string;
  passEnv?: readonly string[];
  passHome?: readonly string[];
  keepWorkspaces?: boolean;
  /** The user agreed that a coding agent may run with no isolation, where no sandbox works. */
  allowUnsandboxed?: boolean;
}

export interface TrialContext {
  readonly recorder: Recorder;
  /** Aborted on a timeout, a spent budget or Ctrl-C. */
  readonly signal: AbortSignal;
  readonly trial: number;
  /** The folder of the suite file. */
  readonly suiteDir: string;
  /** These paths hold the run's baselines, suites and their data, which would tell an agent the answers. */
  readonly ownFiles?: readonly string[];
  readonly options: WorkspaceOptions;
  readonly settings: AgentSettings;
  /** Where a proxy sends the agent's HTTP requests. */
  readonly channel: TrialChannel;
  /** Keeps `--rpm` and the budgets for model calls that don't go through the channel. */
  readonly throttle?: TransportStep;
  /** Returns what all the trials of the run share under this name. It is made on first use, and closed with the run. */
  forRun?<Shared extends { close(): void }>(name: string, create: () => Shared): Shared;
  /** Keeps a wait of ours out of the agent's latency and time limit. */
  untimed?<Value>(wait: Promise<Value>): Promise<Value>;
  /** Keeps text with the case, to be shown when it fails. */
  log(text: string): void;
  /** Says something once in the run's summary, such as which sandbox was used. */
  note(text: string): void;
}

/** A coding agent's note of where it ran. A report that names the agent and its sandbox anyway leaves this one out. */
export function sandboxNote({ title, version, sandbox }: Record<"title" | "version" | "sandbox", string>): string {
  return `${title} ${version} ran in ${sandbox}.`;
}
