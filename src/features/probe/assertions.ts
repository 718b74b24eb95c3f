import type { Baseline } from "../../core/baseline.js";
import type { Grader, Verdict } from "../../core/grader.js";
import type { Trace } from "../../core/trace.js";
import { commandPasses } from "../../graders/coding.js";
import { askJudge } from "../../graders/judges/judge.js";
import type { Model } from "../../graders/judges/model.js";
import { cannotGrade, NO_BASELINE, pass, verdict } from "../../graders/verdict.js";
import { plural, truncate } from "../../platform/text.js";
import { type Friction, measureFriction } from "./friction.js";
import { stepsForJudge } from "./judge.js";
import { type SuccessSource, successAssertion } from "./result.js";
import type { Scenario } from "./scenarios.js";
import { claimOf, scoreOf } from "./score.js";

const RUBRIC =
  "The agent did the whole task in the input. Only its commands, their results and the changed files count as " +
  "evidence: its own word that it succeeded does not.";

/** The number of turns may grow by this share. One more turn is always allowed, unless it lowers the score. */
const TURN_TOLERANCE = 0.25;

export function successSource({ verify }: Scenario, judge: Model | undefined): SuccessSource {
  return verify !== undefined ? "verify" : judge ? "judge" : "claim";
}

/** A script of several lines fails at the first that does. */
export function strictScript(script: string): string {
  return script.includes("\n") && process.platform !== "win32" ? `set -e\n${script}` : script;
}

/** Asserts that the task is done, in no more turns and with no more friction than the baseline's. */
export function probeAssertions(scenario: Scenario, judge: Model | undefined, isCheck: boolean): Grader[] {
  const name = successAssertion(successSource(scenario, judge));
  const done =
    scenario.verify !== undefined
      ? commandPasses(strictScript(scenario.verify))
      : judge
        ? judged(judge)
        : claimed(isCheck);
  return [
    { ...done, name, signature: name },
    noWorse("turns_no_worse()", compareTurns),
    noWorse("friction_no_worse()", (before, after) => compareFriction(before, after, scenario.program)),
  ];
}

function judged(judge: Model): Omit<Grader, "name"> {
  return {
    needs: "judge",
    async grade(_, { masked, judging, signal }) {
      const question = { kind: "pass", rubric: RUBRIC, sections: stepsForJudge(masked) } as const;
      const judgement = await askJudge(question, judge, judging, signal);
      return judgement ? verdict(judgement.verdict === true, judgement.reason) : cannotGrade("no judge may be called");
    },
  };
}

function claimed(isCheck: boolean): Omit<Grader, "name"> {
  return {
    grade(trace, { baseline }) {
      if (isCheck && baseline?.verdicts.some(({ name }) => name === successAssertion("judge"))) {
        return cannotGrade("a judge decided the baseline's success, and none is set now. Choose one with --judge.");
      }
      const claim = claimOf(trace);
      return verdict(claim === "success", `the agent reports ${claim ?? "nothing"}`);
    },
  };
}

function noWorse(name: string, compare: (before: Trace, after: Trace) => Verdict): Grader {
  return {
    name,
    relative: true,
    grade(_, { baseline, masked }) {
      if (!baseline) return NO_BASELINE;
      // Giving up is quick and smooth, so it sets no standard.
      return hasFailed(baseline) ? pass("the baseline did not do the task") : compare(baseline.trace, masked);
    },
  };
}

function hasFailed({ trace, verdicts }: Baseline): boolean {
  return trace.error !== null || verdicts.some(({ passed }) => passed === false);
}

function compareTurns(before: Trace, after: Trace): Verdict {
  const [was, now] = [before.llm_calls.length, after.llm_calls.length];
  const letter = (turns: number): unknown => scoreOf([{ success: true, turns }]);
  let limit = was + Math.max(1, Math.floor(was * TURN_TOLERANCE));
  while (letter(limit) !== letter(was)) limit--;
  return verdict(now <= limit, `${was} → ${plural(now, "turn")}, limit ${limit}`);
}

function compareFriction(before: Trace, after: Trace, program: string): Verdict {
  const measure = (trace: Trace): Friction[] => measureFriction(trace, program).filter(({ on_tool }) => on_tool);
  const errors = (all: Friction[]): number =>
    all.filter(({ kind }) => kind !== "help_lookup" && kind !== "retry").length;
  const [was, now] = [measure(before), measure(after)];
  const change = `${was.length} → ${plural(now.length, "friction point")} (errors: ${errors(was)} → ${errors(now)})`;
  const fresh = now.find((one) => !was.some(({ kind, subject }) => kind === one.kind && subject === one.subject));
  const example = fresh ? `; new: ${fresh.kind.replace("_", " ")} in ${truncate(fresh.command, 200)}` : "";
  return verdict(now.length <= was.length && errors(now) <= errors(was), change + example);
}
