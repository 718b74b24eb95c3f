import type { RealEffect } from "../capture/requests/outside-options.js";
import type { AgentAdapter, AgentSettings, WorkspaceOptions } from "../core/agent.js";
import type { Baseline, Recording } from "../core/baseline.js";
import type { HistoryEntry } from "../core/evidence.js";
import type { Grader } from "../core/grader.js";
import type { CaseRun } from "../core/run.js";
import type { SimulatedUser, Suite } from "../core/suite.js";
import type { Trace } from "../core/trace.js";
import type { ReplayMode } from "../core/transport.js";
import type { Side } from "../store/merge-sides.js";
import type { Digests } from "./digests.js";

export interface PlannedGrader {
  id: string;
  name: string;
  grader: Grader;
  /** It sees only this turn of a conversation. */
  turn?: number;
}

/** This is a case with all its options resolved. Its trials are added to `run`. */
export interface PlannedCase {
  run: CaseRun;
  /** The suite gives the hooks, the masks and the limit on concurrency. */
  suite: Suite;
  suiteDir: string;
  agent: AgentAdapter;
  /** There is one for each turn. With a simulated user there is only the opening message, or none. */
  inputs: readonly unknown[];
  isConversation: boolean;
  user: SimulatedUser | undefined;
  graders: readonly PlannedGrader[];
  timeoutMs: number;
  options: WorkspaceOptions;
  settings: AgentSettings;
  /** This is true if its trials keep a recording. */
  isRecorded: boolean;
  /** Its baseline at the merge base, where the run has read one. */
  atBase?: Baseline;
  /** The earlier runs of the baseline that it is held to, oldest first. */
  history?: HistoryEntry[];
  /** The history began with an earlier recording, so the baseline's trials are not its oldest. */
  isRecordedAgain?: boolean;
  /** The baseline that this run has written. */
  recorded?: Baseline;
  /** The files of code that the branch changed, if a baseline of the merge base lists no requests. */
  changedCode?: readonly string[];
  /** The saved recording is loaded only if the run replays it. */
  recording: Recording | undefined;
  /** Under `--replay-or-live` its new writes are sent, as they are when it is first recorded. */
  allowsWrites: boolean;
  /** A model or a service that is down is no error in it. */
  allowsOutage: boolean;
  /** Its baseline is from before requests were seen, so an outage that leads to the same results is no error. */
  mayRepeatOutage?: boolean;
  /** Under replay, no read of its agent's is answered from another recording than its own. */
  borrowsNoReads?: boolean;
  /** Its trials or their hooks did this, and a second run would do it again. */
  realEffects?: Set<RealEffect>;
  /** Its baseline's file holds something that today's masks remove, so `record` must rewrite the file. */
  hasUnmaskedBaseline?: boolean;
  /** That file's trace, by which its judges' verdicts were saved. */
  unmaskedTrace?: Trace;
  digests: Digests;
  /** Its files hold a conflict or don't belong together, so `record` must write them. */
  isTorn?: boolean;
  /** These are the recorded trials of the merge that tore it. */
  sides?: Side[];
  /** Its baseline's costs were worked out again, and differ from those that the run saved at its start. */
  isRepriced?: boolean;
}

/** Under replay, a coding agent's stored trial is graded again in place of a new one. */
export function isRechecked({ agent, suite }: PlannedCase): boolean {
  return agent.withoutAgent !== undefined && suite.replay !== false;
}

/** Says why `--replay` can't answer the hooks of a case that keeps no recording. */
export function whyUnrecorded({ isRecorded }: PlannedCase): string | undefined {
  if (isRecorded) return undefined;
  return "a coding suite records no requests. List the address in its network.passThrough, or give it replay: false";
}

export interface TrialRequest {
  planned: PlannedCase;
  index: number;
  mode: ReplayMode;
}
