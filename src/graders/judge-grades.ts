import { type Baseline, fullName, type Judgement } from "../core/baseline.js";
import type { GradeContext, Verdict } from "../core/grader.js";
import { HarnessError } from "../platform/errors.js";
import { fingerprint, type Json, jsonEqual, toJsonValue } from "../platform/json.js";
import { ownCommand } from "../platform/own-command.js";
import { shellQuote } from "../platform/text.js";
import { mapTexts, withPlaceholders } from "../redact/volatile.js";
import { volatileReadings } from "../redact/volatile-trace.js";
import { inputAndOutput, wholeRun } from "./judged-text.js";
import { askJudge, type Judge, type Question } from "./judges/judge.js";
import type { Section } from "./judges/prompt.js";
import { pass, verdict } from "./verdict.js";

interface Rubric {
  rubric: string;
  judge: Judge | undefined;
}

async function ask(
  kind: Question["kind"],
  { rubric, judge }: Rubric,
  sections: Section[],
  { judging, signal, masked, baseline, hide }: GradeContext,
  formerSections = sections,
): Promise<Judgement> {
  const keysOf = (asked: unknown): string[] =>
    volatileReadings(masked, baseline?.trace).map((values) =>
      fingerprint([kind, ...(mapTexts(toJsonValue(asked), withPlaceholders(values ?? [])) as Json[])]),
    );
  // The first key is the one that is saved. The others find a verdict from before a value was hidden.
  const shown = hide?.(rubric) ?? rubric;
  const former =
    shown === rubric && formerSections === sections
      ? []
      : [
          [shown, formerSections],
          [rubric, formerSections],
        ];
  const keys = [[shown, sections], ...former].flatMap(keysOf);
  const judgement = await askJudge({ kind, rubric, sections }, judge, judging, signal, keys);
  if (judgement) return judgement;
  throw new HarnessError(
    "no verdict is recorded for this text, rubric and judge, and replay calls no judge. " +
      `Record one: ${ownCommand()} record --case ${shellQuote(fullName(masked))}`,
  );
}

/** Asks about a part of the trace. If that is the baseline's, a verdict on it counts, whatever has been hidden since. */
function askAbout(
  kind: Question["kind"],
  rubric: Rubric,
  part: typeof wholeRun,
  context: GradeContext,
): Promise<Judgement> {
  const { masked, baseline, unmaskedBaseline, ignore } = context;
  const sections = part(masked, ignore);
  const isAsStored = baseline && unmaskedBaseline && jsonEqual(sections, part(baseline.trace, ignore));
  return ask(kind, rubric, sections, context, isAsStored ? part(unmaskedBaseline, ignore) : sections);
}

function verdictFrom(passed: boolean, finding: string, { judge, reason }: Judgement): Verdict {
  const said = [finding, reason].filter(Boolean).join(": ") || `the rubric is ${passed ? "met" : "not met"}`;
  return { ...verdict(passed, said), metadata: { judge } };
}

export async function gradeSemantic(rubric: Rubric, context: GradeContext): Promise<Verdict> {
  const judgement = await askAbout("pass", rubric, inputAndOutput, context);
  return verdictFrom(judgement.verdict === true, "", judgement);
}

export async function gradeScore(
  rubric: Rubric,
  subject: "output" | "run",
  minScore: number,
  context: GradeContext,
): Promise<Verdict> {
  const judgement = await askAbout("score", rubric, subject === "run" ? wholeRun : inputAndOutput, context);
  const score = judgement.verdict as number;
  return { ...verdictFrom(score >= minScore, `score ${score}, minimum ${minScore}`, judgement), score };
}

/** Judges favour a position, so only a preference that survives swapping the two counts. */
export async function gradePair(rubric: Rubric, baseline: Baseline, context: GradeContext): Promise<Verdict> {
  const [[, before], [, after]] = [baseline.trace, context.masked].map(
    (trace) => inputAndOutput(trace, context.ignore)[1],
  ) as [Section, Section];
  if (before === after) return pass("output is the baseline's");
  const [input] = inputAndOutput(context.masked, context.ignore);
  const compare = (a: string, b: string): Promise<Judgement> =>
    ask("compare", rubric, [input, ["A", a], ["B", b]], context);
  // The two questions are asked in turn, so that the saved verdicts keep their order.
  const baselineFirst = await compare(before, after);
  const baselineSecond = await compare(after, before);
  const votes = `${baselineFirst.verdict} ${baselineSecond.verdict}`;
  const findings: Record<string, string> = {
    "A B": "worse than the baseline in both orders",
    "B A": "better than the baseline in both orders",
    "tie tie": "as good as the baseline in both orders",
  };
  const finding = findings[votes] ?? "the two orders disagree, so it is not shown to be worse";
  return verdictFrom(votes !== "A B", `${finding} (A is the baseline, B this run)`, baselineFirst);
}

/** Answers a custom grader's call of `judge(text, rubric)`. */
export async function judgeText(
  text: string,
  rubric: string,
  context: GradeContext,
): Promise<{ passed: boolean; reason: string; judge: string }> {
  const { verdict, reason, judge } = await ask(
    "pass",
    { rubric, judge: undefined },
    [["text", context.judging.mask(text)]],
    context,
    context.unmaskedBaseline && [["text", text]],
  );
  return { passed: verdict === true, reason, judge };
}
