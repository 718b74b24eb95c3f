import type { Json } from "../platform/json.js";
import type { Recording } from "./baseline.js";
import type { Masking } from "./mask.js";
import type { RequestPattern } from "./network.js";
import type { ServerSettings } from "./trace.js";

/** An HTTP request of the user's code, with its body read. A request with no body has empty text. */
export interface WireRequest {
  url: string;
  method: string;
  headers: Headers;
  body: string | Uint8Array;
  signal: AbortSignal | undefined;
}

export type Send = (request: WireRequest) => Promise<Response>;

/** One link of the chain between an agent and its model: model swap, capture, replay, throttling. */
export type TransportStep = (request: WireRequest, next: Send) => Promise<Response>;

/** `replay` never calls a model. `replay-or-live` does, from the first request that the recording lacks. */
export type ReplayMode = "live" | "replay" | "replay-or-live";

/** What replay did in one trial. */
export type ReplayReport = {
  replayed_calls: number;
  live_calls: number;
  /** What the replayed calls had cost when they were recorded. */
  saved_usd: number | null;
  /**
   * The first request that the recording could not answer, or a write that was `held` back. It fails the case.
   * With `write`, it is a request that `--replay-or-live` would hold back. With `unknown`, the case's requests were
   * never recorded. With `edit`, it is no request, but what steers a coding agent.
   */
  miss?: {
    summary: string;
    recorded: string;
    requested: string;
    held?: true;
    write?: true;
    unknown?: true;
    edit?: true;
  };
};

/** A failure of agentprdiff or of a service, not of the agent. The trial is therefore never scored. */
export type Fault = {
  message: string;
  /** The trial is worth another try, as after a 429, a 5xx or a network fault. Saved runs call this key `passing`. */
  transient?: true;
  /** Every other trial would meet it too. It is not saved. */
  stopsRun?: true;
  /** For the faults that a report counts apart. */
  code?: "over_run_budget" | "outage";
};

/** A connection whose traffic we can't read. */
export interface Connection {
  /** Its scheme says what is known of the protocol: `tcp`, `tls`, `udp`, `unix`, `ws`, `wss`, `h2` or `exec`. */
  url: string;
  /** It is called before a program is refused, and returns true if that will run with no way out but the proxy. */
  confine?: (() => boolean) | undefined;
}

/** What a caller knows of a request that its method and address don't tell. */
export interface RequestTraits {
  isRead?: boolean;
  /** A recorded answer would be of no use, so none is looked for. */
  isFresh?: boolean;
  /** It is recorded for the suite, and may be answered any number of times. */
  isShared?: boolean;
  /** It is shared, but its answer may be another for each case, so the case keeps a copy. */
  isKeptByCase?: boolean;
  /** It is recorded and replayed, but the trace shows it in another way, as it does an MCP call. */
  isHidden?: boolean;
  /** A hook or a grader made it, and not the agent. */
  isOfHook?: boolean;
  /** The request stands for one to this address, which the suite may keep real. */
  realUrl?: string;
  /** This names what sent it, unless that was global `fetch` or a `command()` agent. */
  client?: "node:http" | "node:http2" | "undici" | "child";
}

/** An MCP server on stdio. */
export interface StartedServer {
  readonly address: string;
  readonly settings: ServerSettings;
  /** These are its arguments and variables. They hold secrets, and are never stored. */
  readonly given: string;
  /** It counts the servers at its address, from 1. */
  number: number;
}

export interface ServerList {
  all(): readonly StartedServer[];
  add(server: StartedServer): StartedServer;
  remove(server: StartedServer): void;
  /** Returns what tells a server of this list from the others. */
  settingsOf(server: StartedServer): ServerSettings | undefined;
}

/** The way out for the user's code. It captures, replays, holds back or sends each request. */
export interface Network {
  /** This is the suite's `network.passThrough`. The proxy leaves the `tls://` addresses in it unread. */
  readonly passThrough?: readonly RequestPattern[];
  /** These are the stdio servers that its code, and the set-up before it, has started. */
  readonly servers?: ServerList;
  /** Sends a request down the chain, whose last link is `upstream`. */
  send(request: WireRequest, upstream: Send, traits?: RequestTraits): Promise<Response>;
  /** Call this before the first unreadable byte is sent. It returns an error if nothing may be sent. */
  connect(connection: Connection, traits?: RequestTraits): Error | undefined;
  /** Tells what will become of the requests to an MCP server, before any is made. */
  replayOf?(server: string, realUrl?: string): { mode: ReplayMode; isRecorded: boolean };
}

/** One trial's way to its models and services. */
export interface TrialChannel extends Required<Network> {
  /** Runs an instrumented tool that asked for replay, or answers it from the recording. */
  replayTool(name: string, args: Json, run: () => unknown): unknown;
  /** Whether every answer so far came from the recording. */
  isReplaying(): boolean;
  /** Ends open streams and completes the recorder's calls. Called once, when the agent is done. */
  settle(): Promise<{ fault?: Fault; replay?: ReplayReport }>;
  /**
   * Called once, after the last hook. There is no recording if there was nothing to record. `obstacles` say why it could
   * not be replayed offline.
   */
  finish(masking: Masking): { recording?: Recording; fault?: Fault; obstacles: string[] };
}
