// Says what a case's history is filed under, and whether a trial was given the same as its baseline.
import { allowedValues, type Baseline, type BehaviourPart, fullName } from "../../core/baseline.js";
import type { CaseRun } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import { fingerprint, jsonEqual } from "../../platform/json.js";
import { comparable, comparablePair } from "../behaviour.js";
import { partsOf } from "../changes.js";
import { isSameTrace } from "../same-trace.js";

export type Filed = Pick<CaseRun, "suite_name" | "case_name" | "renamed_from" | "ignore">;

const GIVEN = ["opening", "model", "system", "messages"] as const;

/** `run` gives the case's name, unless the baseline has kept an earlier one. */
export function historyKey(baseline: Baseline, run: Filed): string {
  return fingerprint([
    baseline.history_name ?? fullName(run.renamed_from ?? run),
    baseline.history_from ?? null,
    assertionsOf(baseline.verdicts, baseline.allowances),
    setUpOf(comparable(baseline.trace, run.ignore), baseline.noise?.varied ?? []),
  ]);
}

/** An assertion that only warns fails no trial, so that setting changes what a pass means. */
export function assertionsOf(graded: readonly { id: string }[], allowances: readonly string[] | undefined): string[][] {
  return [graded.map(({ id }) => id).sort(), allowedValues(allowances, "warn")];
}

/** If so, nothing was edited. If not, the trial may also have taken a path that leads to other prompts. */
export function hasSameSetUp(baseline: Baseline, trace: Trace, ignore: readonly string[]): boolean {
  if (isSameTrace(baseline.trace, trace)) return true;
  const [before, after] = comparablePair(baseline, trace, ignore).map((one) =>
    setUpOf(one, baseline.noise?.varied ?? []),
  );
  return jsonEqual(before, after);
}

/** What the agent's model was given. A part that varied between the recorded trials tells no edit from chance. */
function setUpOf(trace: Trace, varied: readonly BehaviourPart[]): unknown[] {
  const { coding, simulated_user } = trace;
  const inputs = simulated_user ?? [trace.input, trace.turns?.map((turn) => turn?.input) ?? null];
  if (coding) return [inputs, coding.agent, coding.agent_version, coding.model, coding.skills_installed];
  const [first, all] = [partsOf(trace, false), partsOf(trace, true)];
  return [inputs, first.model, ...GIVEN.map((part) => (varied.includes(part) ? null : (all[part] ?? null)))];
}
