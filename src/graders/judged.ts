import * as v from "valibot";
import type { Grader } from "../core/grader.js";
import { argument, NOT_BLANK, numberFrom, readOptions } from "../platform/schema.js";
import { ifUnrecorded } from "./compared.js";
import type { Judge } from "./judges/judge.js";
import { resolveModel } from "./judges/model.js";
import { callName } from "./names.js";
import { NO_BASELINE } from "./verdict.js";

export interface JudgeOptions {
  /** Default: the one that `AGENTPRDIFF_JUDGE` names, else the first provider with a key. */
  judge?: Judge;
}

export interface ScoreOptions extends JudgeOptions {
  /** The lowest score that passes, from 0 to 1. Default: 0.5. */
  minScore?: number;
}

const loadJudging = (): Promise<typeof import("./judge-grades.js")> => import("./judge-grades.js");

function chosenJudge(
  caller: string,
  rubric: string,
  options: JudgeOptions,
  more: v.ObjectEntries = {},
): Judge | undefined {
  argument(caller, "a rubric", NOT_BLANK, rubric);
  readOptions(caller, { ...more, judge: v.unknown() }, options);
  const { judge } = options;
  return judge === undefined || typeof judge === "function" ? judge : resolveModel(judge);
}

/** A judge says that the output meets the rubric. It sees the input and the output. */
export function semantic(rubric: string, options: JudgeOptions = {}): Grader {
  const judge = chosenJudge("semantic", rubric, options);
  return {
    name: callName("semantic", [rubric]),
    needs: "judge",
    grade: async (_, context) => (await loadJudging()).gradeSemantic({ rubric, judge }, context),
  };
}

function scoreGrader(subject: "output" | "run", rubric: string, options: ScoreOptions): Grader {
  const caller = `${subject}Score`;
  const judge = chosenJudge(caller, rubric, options, { minScore: numberFrom(0, 1) });
  const { minScore = 0.5 } = options;
  return {
    name: callName(`${subject}_score`, [rubric], { min_score: minScore }),
    needs: "judge",
    grade: async (_, context) => (await loadJudging()).gradeScore({ rubric, judge }, subject, minScore, context),
  };
}

/** A judge scores the output from 0 to 1, and gives it `minScore` or more. */
export const outputScore = (prompt: string, options: ScoreOptions = {}): Grader =>
  scoreGrader("output", prompt, options);

/** A judge scores the whole run from 0 to 1: its prompts, tool calls and results, and a coding agent's diff. */
export const runScore = (prompt: string, options: ScoreOptions = {}): Grader => scoreGrader("run", prompt, options);

/** Fails when a judge prefers the baseline's output to this one, whichever of them it is shown first. */
export function noWorseThanBaseline(rubric: string, options: JudgeOptions = {}): Grader {
  const judge = chosenJudge("noWorseThanBaseline", rubric, options);
  return {
    name: callName("no_worse_than_baseline", [rubric]),
    needs: "judge",
    relative: true,
    grade: async (_, context) =>
      context.baseline
        ? (ifUnrecorded(context.baseline, "output") ??
          (await loadJudging()).gradePair({ rubric, judge }, context.baseline, context))
        : NO_BASELINE,
  };
}
