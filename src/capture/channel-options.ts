import type { Recording } from "../core/baseline.js";
import type { Mask } from "../core/mask.js";
import type { Recorder } from "../core/recorder.js";
import type { ReplayMode, TransportStep } from "../core/transport.js";
import type { Json } from "../platform/json.js";

export interface ChannelOptions {
  recorder: Recorder;
  signal: AbortSignal;
  mode: ReplayMode;
  recording: Recording | undefined;
  keepRecording: boolean;
  masks: readonly Mask[];
  ignore: readonly string[];
  credentials: readonly string[];
  /** Replaces the model that each request names. */
  model?: string;
  /** Sees live model calls only. It may wait, and may answer by itself. */
  throttle: TransportStep;
  /** The case's input, so that replay knows what the masks on it remove. */
  input?: Json;
  /** Whether the agent threw. Asked when the channel settles. */
  crashed?: () => boolean;
}
