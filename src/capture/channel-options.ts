import type { Recording } from "../core/baseline.js";
import type { Mask, Masking } from "../core/mask.js";
import type { Recorder } from "../core/recorder.js";
import type { Trace } from "../core/trace.js";
import type { Network, ReplayMode, TransportStep } from "../core/transport.js";
import { HarnessError } from "../platform/errors.js";
import type { Json } from "../platform/json.js";
import type { OutsideOptions, RequestRules } from "./requests/outside-options.js";
import type { OutsideRequests } from "./requests/outside-requests.js";
import type { RecordedRequest } from "./requests/recorded-request.js";
import type { TrialValues } from "./volatile/trial-values.js";

/** How the trial's outside requests are treated. */
export interface RequestOptions
  extends Pick<
      OutsideOptions,
      "mode" | "allowsWrites" | "shared" | "borrowsNoReads" | "whyUnrecorded" | "earlierServers" | "onRealEffect"
    >,
    Pick<RequestRules, "reads" | "network"> {
  /** A model or a service that is down is no fault. */
  allowsOutage: boolean;
  /** The case was recorded with its requests, so one that the recording lacks is new. */
  areKnown: boolean;
  /** It takes the requests that come after the agent has returned. */
  late: Network;
  /** It is given the requests that are recorded for the suite. */
  keepForSuite(requests: RecordedRequest[], from: OutsideRequests): void;
}

export interface ChannelOptions {
  recorder: Recorder;
  /** This knows which values of the trial are new in each run. */
  values?: TrialValues;
  signal: AbortSignal;
  /** This is the mode of its model calls. */
  mode: ReplayMode;
  /** Under `replay-or-live`, no model call is replayed. */
  beginsLive?: boolean;
  recording: Recording | undefined;
  /** The recording came from the trial with this trace, which has the values that `ignore` covered then. */
  recordedTrace?: Trace;
  keepRecording: boolean;
  masks: readonly Mask[];
  ignore: readonly string[];
  credentials: readonly string[];
  /** This replaces the model that each request names. */
  model?: string;
  /** Only live model calls pass through this step. It may wait, and may answer by itself. */
  throttle: TransportStep;
  /** Replay needs the case's input to know what the masks on it remove. */
  input?: Json;
  /** Tells whether the agent threw. The channel asks when it settles. */
  crashed?: () => boolean;
  /** Ends the trial as if the agent had thrown. */
  crash(error: Error): void;
  /** Returns the masks as they apply to the trial so far. */
  masking(): Masking;
  requests: RequestOptions;
}

/** A channel ends its trial with this if the model can't go live in the middle. The trial is then run again. */
export class NeedsLiveStart extends HarnessError {}
