import type { NetworkOptions, RequestPattern } from "../../core/network.js";
import type { Recorder } from "../../core/recorder.js";
import type { Network, ReplayMode, RequestTraits, ServerList } from "../../core/transport.js";
import type { TrialValues } from "../volatile/trial-values.js";
import type { OutsideExchange } from "./exchange.js";
import type { ReplayedLogins } from "./logins.js";
import type { MatchRules, RequestMatcher } from "./matcher.js";
import type { RequestMiss } from "./miss.js";
import type { RecordedRequest } from "./recorded-request.js";

export interface RequestRules extends MatchRules {
  reads?: readonly RequestPattern[];
  network?: NetworkOptions;
}

/** What the cases of a suite have in common. Each part is read only when it is needed. */
export interface SharedRequests {
  /** These were recorded for the suite. */
  ofSuite(): RequestMatcher;
  /** These are the reads of the other cases, which a cache may have made for this one too. */
  ofOtherCases?(): RequestMatcher;
  logins: ReplayedLogins;
}

/** This is a write to an address in `passThrough`, or one to the process's own server, or traffic that may be a write. */
export type RealEffect = "listed write" | "other";

export interface OutsideOptions {
  /** This is the run's mode. It holds here also after the model has gone live. */
  mode: ReplayMode;
  /** Under `replay-or-live`, a new write is sent and not held. */
  allowsWrites: boolean;
  /** Under `replay-or-live`, reads are sent even if they were recorded. */
  readsAfresh?: boolean;
  /** In a live run, it is asked whether a write should be answered from the recording, if that has it. */
  sparesWrite?(): Promise<boolean>;
  /** It hears of what a replay would do again for real. */
  onRealEffect?(effect: RealEffect): void;
  /** The agent's reads are answered from the case's own recording alone. */
  borrowsNoReads?: boolean;
  /** It is the reason for every miss, where `record` would keep no request. */
  whyUnrecorded?: string;
  rules: RequestRules;
  /** These are the case's own. They are undefined if its recording does not know them, or there is no case. */
  recorded: readonly RecordedRequest[] | undefined;
  shared: SharedRequests;
  /** These MCP servers were started as the suite was set up. */
  earlierServers?: ServerList;
  /** Without a recorder there is no trace, and every request counts as the suite's. */
  recorder?: Recorder;
  values?: TrialValues;
  /** Tells the index of the replayed tool that is running. */
  replayedTool?(): number | undefined;
  /** Returns another network, if that one now takes the requests. */
  divert?(): Network | undefined;
  /** It hears of a request or a connection that was not let through. */
  onMiss(miss: RequestMiss, traits: RequestTraits): void;
  /** It hears of each request, before it is decided what becomes of it. */
  onRequest?(exchange: OutsideExchange, traits: RequestTraits): void;
  /** It is told of each request to a model. */
  onModelCall?(url: string): void;
}
