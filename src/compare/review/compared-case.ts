import type { Baseline, CaseName, Count } from "../../core/baseline.js";
import type { BlockingChange } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import type { ReplayReport } from "../../core/transport.js";
import type { ProblemGroup } from "./types.js";

/** One case, before and after. The two sides may be of runs, commits or variants. */
export interface ComparedCase extends CaseName {
  /** Without it, the case is new. */
  before: Baseline | undefined;
  /** Without it, the case was removed or did not run. */
  after: Pick<Baseline, "trace" | "noise" | "allowances"> | undefined;
  isRemoved?: boolean;
  ignore: readonly string[];
  assertions: ComparedAssertion[];
  /** The newer side's whole trials, whose mean enters the totals. Without them, `after` gives the figures. */
  trials?: readonly Trace[];
  /** The newer side's model answers came from a recording, so its time says nothing. */
  isReplayed?: boolean;
  /** The newer side stopped early, so the steps that it lacks are no change. */
  isCutShort?: boolean;
  /** Some of its trials failed, and the verdict holds that against neither the case nor the suite. */
  isFlaky?: boolean;
  problem?: { kind: ProblemGroup["kind"]; message: string; miss?: ReplayReport["miss"] };
  /** Where `after` is a baseline and a replay of it missed a model call, that replay's trace. */
  missedReplay?: Trace;
  /** The reason that covers its edits, reads and wording. */
  reason?: string;
  /** Its changed writes and new failures, with the reasons of those that were accepted. */
  blocking: readonly BlockingChange[];
  /** Changed writes that other trials than `after` may have made, a line each. */
  otherWrites?: readonly string[];
  /** A steady action that the gate found changed, which no recorded noise excuses. */
  changedAction?: { name: string; text: string };
}

/** A side has no count where the assertion was absent or not measured. */
export interface ComparedAssertion {
  id: string;
  name: string;
  before: Count | undefined;
  after: Count | undefined;
  message: string;
  warning: boolean;
  /** Why its failure was accepted, if it was. */
  reason?: string;
}
