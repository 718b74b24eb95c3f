import type { Recording } from "../core/baseline.js";
import type { Mask } from "../core/mask.js";
import type { Recorder } from "../core/recorder.js";
import type { ReplayMode, TransportStep } from "../core/transport.js";
import type { Json } from "../platform/json.js";
import type { TrialValues } from "./volatile/trial-values.js";

export interface ChannelOptions {
  recorder: Recorder;
  /** This knows which values of the trial are new in each run. */
  values?: TrialValues;
  signal: AbortSignal;
  mode: ReplayMode;
  recording: Recording | undefined;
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
}
