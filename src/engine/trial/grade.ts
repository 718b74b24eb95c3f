import { type Scope, trialContext } from "../../capture/current-trial.js";
import { type Baseline, fullName } from "../../core/baseline.js";
import type { Grade, GradeContext, Verdict } from "../../core/grader.js";
import type { Masking } from "../../core/mask.js";
import { failureId } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import { notMeasured } from "../../graders/verdict.js";
import { describeError, HarnessError, isHarnessError } from "../../platform/errors.js";
import type { JsonObject } from "../../platform/json.js";
import { truncate } from "../../platform/text.js";
import { Clock, withinLimit } from "../clock.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { turnOf, workspaceOfTurn } from "./one-turn.js";
import type { SuiteSight } from "./suite-sight.js";

/** This is long enough for a slow judge, or a test suite behind `commandPasses`. */
const GRADER_LIMIT_MS = 15 * 60_000;
const MAX_REASON_LENGTH = 4000;
const STATUSES = ["pass", "fail", "error", "not_measured"];

export interface Grading
  extends Pick<GradeContext, "judging" | "signal">,
    Partial<Pick<GradeContext, "baseline" | "replayed" | "workspace">>,
    Pick<Scope, "log" | "network"> {
  /** This trace is unmasked. */
  trace: Trace;
  /** It holds the masked trace, and masks what graders say, which may quote the raw one. */
  masking: Masking;
  /** Without it, the trace is a baseline's, and is taken to hold every tool call. */
  sight?: SuiteSight;
  /** Gives a verdict in place of running a grader. */
  instead?(planned: PlannedGrader): Verdict | undefined;
  /** This is called with an error that every later trial would meet too, such as a judge that refuses its key. */
  onFatal?(error: HarnessError): void;
}

/** Runs each grader in turn. A grader that throws or hangs gets the verdict `error`. */
export function gradeTrace(planned: PlannedCase, grading: Grading): Promise<Grade[]> {
  return trialContext.run(
    { name: fullName(planned.run), log: grading.log, network: grading.network },
    gradeInTurn,
    planned,
    grading,
  );
}

async function gradeInTurn(ofCase: PlannedCase, grading: Grading): Promise<Grade[]> {
  const { run, graders, digests, unmaskedTrace } = ofCase;
  const { trace, masking, baseline, replayed = false, workspace, judging, signal } = grading;
  const hidden = { hide: digests.hide, unmaskedBaseline: unmaskedTrace };
  const context = {
    ...hidden,
    masked: masking.trace,
    baseline,
    ignore: run.ignore,
    replayed,
    workspace,
    judging,
    signal,
  };
  // A branch's own baseline stands in for the merge base's only where the branch accepted that assertion's failure.
  const baselineFor = ({ id, grader: { relative } }: PlannedGrader): Baseline | undefined =>
    baseline && baseline === run.accepted?.baseline && !run.accepted.ids?.includes(failureId({ id, relative }))
      ? run.baseline
      : baseline;
  const limit = { name: fullName(run), what: "the grader", ms: GRADER_LIMIT_MS, signal };
  const [verdicts, grades]: [Verdict[], Grade[]] = [[], []];
  // The watchdog reads this clock to catch a grader that blocks the thread.
  const clock = new Clock(limit.name, limit.ms);
  for (const planned of graders) {
    let verdict: Verdict;
    try {
      const given = grading.instead?.(planned) ?? ask(planned, trace, { ...context, baseline: baselineFor(planned) });
      verdict = given instanceof Promise ? await withinLimit(limit, () => given) : given;
      if (!STATUSES.includes(verdict?.status) || typeof verdict.reason !== "string") {
        throw new HarnessError("it gave no verdict. Write a custom grader as a function, or with grader(name, fn).");
      }
    } catch (error) {
      if (isHarnessError(error) && error.stopsRun) grading.onFatal?.(error);
      verdict = {
        status: "error",
        reason: isHarnessError(error) ? error.message : `the grader threw ${describeError(error)}`,
      };
    }
    const lacksModel = trace.llm_calls.length === 0 && verdict.restsOn?.some(({ of }) => of === "models");
    if (lacksModel && !grading.sight) verdict = notMeasured("no model call was recorded");
    verdicts.push(verdict);
    grades.push(toGrade(planned, verdict, masking));
  }
  clock.stop();
  return grading.sight?.review(ofCase, masking.trace, verdicts, grades) ?? grades;
}

function ask({ grader, turn }: PlannedGrader, trace: Trace, context: GradeContext): Verdict | Promise<Verdict> {
  if (turn === undefined) return grader.grade(trace, context);
  const [seen, masked] = [turnOf(trace, turn), turnOf(context.masked, turn)];
  if (!seen || !masked) return { status: "not_measured", reason: "the conversation ended before this turn" };
  const before = context.baseline && turnOf(context.baseline.trace, turn);
  // Recorded noise describes whole conversations, so it says nothing about one turn.
  const baseline = before && { ...(context.baseline as Baseline), trace: before, noise: undefined };
  const unmaskedBaseline = context.unmaskedBaseline && turnOf(context.unmaskedBaseline, turn);
  const workspace = workspaceOfTurn(context.workspace, trace, turn);
  return grader.grade(seen, { ...context, masked, baseline, unmaskedBaseline, workspace });
}

function toGrade({ id, name, grader }: PlannedGrader, verdict: Verdict, masking: Masking): Grade {
  const reason = truncate(masking.text(verdict.reason), MAX_REASON_LENGTH);
  const grade: Grade = { id, name: masking.text(name), status: verdict.status, reason };
  if (verdict.score !== undefined) grade.score = verdict.score;
  if (verdict.metadata) grade.metadata = masking.json(verdict.metadata) as JsonObject;
  if (grader.relative) grade.relative = true;
  if (grader.timed) grade.timed = true;
  if (grader.warning) grade.warning = true;
  return grade;
}
