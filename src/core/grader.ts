import type { Json, JsonObject } from "../platform/json.js";
import type { Workspace } from "./agent.js";
import type { Baseline, Judgement } from "./baseline.js";
import type { Need } from "./sight.js";
import type { Trace } from "./trace.js";

export type GradeStatus = "pass" | "fail" | "error" | "not_measured";

export interface Verdict {
  status: GradeStatus;
  reason: string;
  score?: number;
  metadata?: JsonObject;
  /** The verdict becomes an `error` if such calls may have been made unseen. */
  restsOn?: Need[];
}

/** An assertion about a trace. */
export interface Grader {
  /** The name that reports show. */
  readonly name: string;
  /** The kind and all arguments, where the name leaves some out. It identifies the grader's recorded verdict. */
  readonly signature?: string;
  /** The value whose digest ends the signature. */
  readonly wanted?: Json;
  /** The grader compares with the baseline, so it is not measured when there is none, and holds for the baseline itself. */
  readonly relative?: boolean;
  /** The grader reads latency, so a rewritten baseline gets the new times even if they are close to the old ones. */
  readonly timed?: boolean;
  /** The grader costs a model call or needs the live workspace, so it is never run on a stored baseline. */
  readonly needs?: "judge" | "workspace";
  /** The grader is the user's own function, which may use the workspace. */
  readonly custom?: boolean;
  /** The grader reads the calls to these tools, and to no other. */
  readonly tools?: readonly string[];
  /** The grader was given a predicate or a schema, which can change while its signature stays the same. */
  readonly runsUserCode?: boolean;
  /** The grader only reports, and never fails the case. */
  readonly warning?: boolean;
  /** `trace` is unmasked, so that a test for a leak can fail. A throw makes the verdict an `error`. */
  grade(trace: Trace, context: GradeContext): Verdict | Promise<Verdict>;
}

export interface GradeContext {
  /** The same trace, masked: the one to compare with the baseline, or to send to a judge. */
  masked: Trace;
  /** The case's baseline, with the current masks and prices applied. */
  baseline: Baseline | undefined;
  /** The baseline's trace as its file holds it, if that has values which are now hidden. */
  unmaskedBaseline?: Trace;
  /** Removes the hidden values from a text of the suite's own, alike in every trial. */
  hide?(text: string): string;
  /** Paths that are never compared. */
  ignore: readonly string[];
  /** Some model answers came from a recording, so time was not measured. */
  replayed: boolean;
  /** A coding agent's workspace, still open. */
  workspace: Workspace | undefined;
  judging: Judging;
  signal: AbortSignal;
}

/** What a grader needs to ask a model on our own behalf. Such calls never enter the agent's trace. */
export interface Judging {
  /** Under `--replay` no model may be called: only a recorded verdict counts. */
  readonly offline: boolean;
  /** A grader's requests are recorded and replayed here, so a judge function may run in any mode. */
  readonly runsFunctions?: boolean;
  /** The verdicts saved with the baseline, or with the trial that is graded again. */
  readonly recorded: readonly Judgement[];
  /** The questions already asked in this run, by judge and key. */
  readonly asked: Map<string, Promise<Judgement>>;
  /** Saves a new or a recorded verdict with the trial. */
  keep(judgement: Judgement): void;
  /** Counts a model call's cost apart from the agent's. Null if its price is unknown. */
  spend(costUsd: number | null): void;
  /** Applies the trial's masks to any text. */
  mask(text: string): string;
  /** This `fetch` is not captured, and obeys the run's rate limit. */
  readonly fetch: (url: string, init: RequestInit) => Promise<Response>;
}

/** What a custom grader may return. */
export type CustomVerdict = boolean | { passed: boolean; reason?: string; score?: number };

/** A custom grader's second argument. */
export interface CustomGraderContext {
  /** The recorded trace, masked. */
  baseline: Trace | undefined;
  /** Asks the default judge whether some text meets a rubric. */
  judge(text: string, rubric: string): Promise<{ passed: boolean; reason: string }>;
  /** A coding agent's workspace. */
  workspace: Workspace | undefined;
}

export type CustomGrader = (trace: Trace, context: CustomGraderContext) => CustomVerdict | Promise<CustomVerdict>;

/** What `expect` lists. */
export type Assertion = Grader | CustomGrader;

/** A grader's verdict on one trial, as it is saved. */
export interface Grade extends Omit<Verdict, "restsOn"> {
  /** The id is made from the grader's kind, arguments and occurrence, so it is stable across runs. */
  id: string;
  name: string;
  relative?: true;
  timed?: true;
  warning?: true;
}
