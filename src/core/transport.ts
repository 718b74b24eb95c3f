import type { Json } from "../platform/json.js";
import type { Recording } from "./baseline.js";
import type { Masking } from "./mask.js";

/** An HTTP request that may be a model call, with its body read. */
export interface ModelRequest {
  url: string;
  method: string;
  headers: Headers;
  body: string;
  signal: AbortSignal | undefined;
}

export type Send = (request: ModelRequest) => Promise<Response>;

/** One link of the chain between an agent and its model: model swap, capture, replay, throttling. */
export type TransportStep = (request: ModelRequest, next: Send) => Promise<Response>;

/** `replay` never calls a model. `replay-or-live` does, from the first request that the recording lacks. */
export type ReplayMode = "live" | "replay" | "replay-or-live";

/** What replay did in one trial. */
export type ReplayReport = {
  replayed_calls: number;
  live_calls: number;
  /** What the replayed calls had cost when they were recorded. */
  saved_usd: number | null;
  /** Under `replay`, the first request that the recording could not answer. It fails the case. */
  miss?: { summary: string; recorded: string; requested: string };
};

/** A failure of agentprdiff or of a service, not of the agent. The trial is therefore never scored. */
export type Fault = {
  message: string;
  /** The trial is worth another try, as after a 429, a 5xx or a network fault. Saved runs call this key `passing`. */
  transient?: true;
  /** For the faults that a report counts apart. */
  code?: "over_run_budget";
};

/** The connection through which one trial calls its models. */
export interface ModelChannel {
  /** Sends a request down the chain, whose last link is `upstream`. Other requests than model calls pass untouched. */
  send(request: ModelRequest, upstream: Send): Promise<Response>;
  /** Runs an instrumented tool that asked for replay, or answers it from the recording. */
  replayTool(name: string, args: Json, run: () => unknown): unknown;
  /** Whether every answer so far came from the recording. */
  isReplaying(): boolean;
  /** Ends open streams and completes the recorder's calls. Called once, when the agent is done. */
  settle(): Promise<{ fault?: Fault; replay?: ReplayReport }>;
  /** What to save for a later replay, after `settle`. Undefined if there was nothing to record. */
  recording(masking: Masking): Recording | undefined;
}
