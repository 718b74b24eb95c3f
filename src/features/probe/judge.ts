import { helperModel } from "../../agents/coding/helper-model.js";
import type { AgentAdapter } from "../../core/agent.js";
import type { Trial } from "../../core/run.js";
import { type Trace, totalUsd } from "../../core/trace.js";
import { scrub } from "../../engine/environment.js";
import { wholeRun, withoutMiddle } from "../../graders/judged-text.js";
import { hasDefaultJudge, type Model } from "../../graders/judges/model.js";
import type { Section } from "../../graders/judges/prompt.js";
import type { ModelAccess } from "../../graders/judges/settings.js";
import { isHarnessError } from "../../platform/errors.js";
import { ADVICE_TEMPLATE_VERSION, advicePrompt, readAdvice } from "./advice.js";
import type { ProbeResult } from "./result.js";

/** This many characters are about 40,000 tokens. */
const MAX_SECTION = 160_000;
const ADVICE_LIMIT_MS = 5 * 60_000;

/** Returns the judge that `--judge` names, or else the environment's, if it has one. */
export function chooseJudge(choice: string | undefined, agent: AgentAdapter): Model | undefined {
  const isWanted = choice === undefined ? hasDefaultJudge() : choice.toLowerCase() !== "none";
  return isWanted ? helperModel(choice, agent) : undefined;
}

/** Formats a masked run for a judge. A very long run loses its middle, so that it can still be judged. */
export function stepsForJudge(masked: Trace): Section[] {
  return wholeRun(masked, []).map(clipped);
}

const clipped = ([label, text]: Section): Section => [label, withoutMiddle(text, MAX_SECTION)];

/** Adds a judge's advice to a result, from one call. The score never depends on it, so a failure is only noted. */
export async function addAdvice(
  result: ProbeResult,
  trials: readonly Trial[],
  judge: Model,
  access: ModelAccess,
): Promise<void> {
  const scored = result.runs.filter(({ success }) => success !== null);
  const [worst] = scored.toSorted(
    (a, b) => Number(a.success) - Number(b.success) || b.friction.length - a.friction.length || b.turns - a.turns,
  );
  const trial = trials.find(({ index }) => index === worst?.index);
  if (!trial) return;
  const measured = {
    tool: result.program,
    expected_turns: result.expected_turns,
    runs: scored.map(({ success, reason, turns }) => ({ success, reason, turns })),
    friction: result.friction,
  };
  const sections = [clipped(["measured", JSON.stringify(measured)]), ...stepsForJudge(trial.trace)];
  const signal = AbortSignal.any([access.signal, AbortSignal.timeout(ADVICE_LIMIT_MS)]);
  try {
    const { text, costUsd } = await judge.complete(advicePrompt(sections), { ...access, signal });
    result.judge_cost_usd = totalUsd([result.judge_cost_usd, costUsd]);
    result.advice = {
      judge: judge.name,
      template_version: ADVICE_TEMPLATE_VERSION,
      ...readAdvice(scrub(text), sections),
    };
  } catch (error) {
    if (!isHarnessError(error) && !signal.aborted) throw error;
    const cause =
      isHarnessError(error) && !signal.aborted ? scrub(error.message) : "it was stopped before it answered.";
    result.advice_error = `No advice from ${judge.name}: ${cause}`;
  }
}
