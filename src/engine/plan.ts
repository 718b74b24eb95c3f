import { STRICTNESS } from "../core/config.js";
import type { Run, Trial } from "../core/run.js";
import { headCommit } from "../platform/git/repository.js";
import { newRunId } from "../store/runs.js";
import type { RunContext } from "./context.js";
import type { Schedule, Stop } from "./loop.js";
import type { PlannedCase } from "./planned-case.js";

const DEFAULT_ALPHA = 0.05;

/** A plan holds the cases that are ready to run, and the saved run that their trials go into. */
export interface Plan {
  run: Run;
  cases: PlannedCase[];
  /** `record` deletes these, as it resolves a merge. */
  leftovers?: Leftover[];
}

/** A baseline that one side of a merge deleted and the other changed. Its case is gone, or is now `heir`. */
export type Leftover = { file: string; heir: string | undefined };

/** A feature adds to a plan the order of the trials, and what to do as they end. */
export interface ScheduledPlan extends Plan {
  schedule: Schedule;
  /** Set this to false if the command has no `--resume`, so that a run which stops early doesn't offer it. */
  canResume?: boolean;
  /** Says whether a finished trial is saved with the run. By default each one is. */
  keeps?(planned: PlannedCase, trial: Trial): boolean;
  /** It is also called for a case that needed no trial. After `stop`, no more trials start. */
  caseEnded?(planned: PlannedCase, stop: (why: Stop) => void): void | Promise<void>;
}

/** Only `kind` and `cases` are needed. The mode is `check` unless the run records or reviews. */
export type PlanInput = Pick<Run, "kind"> &
  Partial<Pick<Run, "mode" | "variants" | "design" | "commit">> &
  Pick<Plan, "cases">;

/** Every run is assembled here, whatever command it is for. */
export async function createPlan(input: PlanInput, { options, replay, problems }: RunContext): Promise<Plan> {
  const { kind, mode = "check", variants = [], design, cases, commit = await headCommit() } = input;
  const { strict, alpha = DEFAULT_ALPHA, model, reason, force, files = [] } = options;
  const now = new Date();
  const strictness = [...(strict === true ? STRICTNESS : strict || [])];
  const run: Run = {
    id: newRunId(kind, now),
    kind,
    mode,
    variants,
    design,
    started_at: now.toISOString(),
    duration_ms: 0,
    commit,
    files: [...files],
    settings: { strict: strictness, alpha, replay, model, reason, force, recorded_counts: [] },
    cases: cases.map((planned, position) => Object.assign(planned.run, { position })),
    problems,
    obsolete: [],
    removed: [],
  };
  return { run, cases };
}
