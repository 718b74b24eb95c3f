import type { AgentAdapter, AgentSettings, WorkspaceOptions } from "../core/agent.js";
import type { Judgement, Recording } from "../core/baseline.js";
import type { Grader } from "../core/grader.js";
import type { Recorder } from "../core/recorder.js";
import type { CaseRun } from "../core/run.js";
import type { SimulatedUser, Suite } from "../core/suite.js";
import type { LlmCall, Trace } from "../core/trace.js";
import type { ModelChannel, ReplayMode, TransportStep } from "../core/transport.js";
import type { Throttle } from "./throttle.js";

export interface PlannedGrader {
  id: string;
  name: string;
  grader: Grader;
  /** It sees only this turn of a conversation. */
  turn?: number;
}

/** A case with all its options settled, and the record that its trials go into. */
export interface PlannedCase {
  run: CaseRun;
  /** For its hooks, masks and concurrency. */
  suite: Suite;
  suiteDir: string;
  agent: AgentAdapter;
  /** One for each turn. With a simulated user, the opening message or none. */
  inputs: readonly unknown[];
  isConversation: boolean;
  user: SimulatedUser | undefined;
  graders: readonly PlannedGrader[];
  timeoutMs: number;
  options: WorkspaceOptions;
  settings: AgentSettings;
  /** Whether trials keep a recording. */
  isRecorded: boolean;
  /** The saved recording, where the run replays. */
  recording: Recording | undefined;
}

export interface TrialRequest {
  plan: PlannedCase;
  index: number;
  mode: ReplayMode;
}

/** What trials need from outside the runner. */
export interface TrialServices {
  openChannel(
    request: TrialRequest,
    parts: { recorder: Recorder; signal: AbortSignal; throttle: TransportStep; crashed: () => boolean },
  ): ModelChannel;
  /** Fills in the costs that are missing, where prices are known. */
  priceCalls(calls: readonly LlmCall[]): Promise<void>;
  /** Prices the case's baseline by the list that priced this trace. */
  alignPrices(run: CaseRun, trace: Trace): Promise<void>;
  /** A `fetch` that capture doesn't see. */
  fetch(url: string, init: RequestInit): Promise<Response>;
  readonly throttle: Throttle;
  /** For the scrubber. */
  readonly credentials: readonly string[];
  /** For after a hook, which may have set one. */
  rereadCredentials(): void;
  /** The questions put to judges in this run. */
  readonly asked: Map<string, Promise<Judgement>>;
}
