import { FIGURES, type Figures, type VerdictChange } from "../../compare/baselines.js";
import { type Count, fullName } from "../../core/baseline.js";
import { formatUsd } from "../../platform/text.js";
import { requestChanges } from "../../report/request-changes.js";
import type { CaseChange } from "./types.js";

export const FIGURE_NAMES: Record<keyof Figures, string> = { cost_usd: "cost", tokens: "tokens", steps: "steps" };

export function formatFigure(name: keyof Figures, value: number | null): string {
  return name === "cost_usd" || value === null ? formatUsd(value) : String(Number(value.toFixed(1)));
}

/** `cost $0.0020 (+$0.0010) · tokens 120 · steps 3 (+1)`. */
export function describeFigures(figures: Figures, delta: Figures | null): string {
  return FIGURES.map((name) => {
    const change = delta?.[name];
    const moved = change ? ` (${change > 0 ? "+" : ""}${formatFigure(name, change)})` : "";
    return `${FIGURE_NAMES[name]} ${formatFigure(name, figures[name])}${moved}`;
  }).join(" · ");
}

function describeVerdict({ name, before, after }: VerdictChange): string {
  if (after === null) return `assertion removed: ${name}`;
  const now = after.replace("_", " ");
  return before === null ? `assertion added: ${name} (${now})` : `${name}: ${before.replace("_", " ")} → ${now}`;
}

/** What changed besides the trace, a line each. */
export function describeRest(
  { change, problem, status, renamed_from }: CaseChange,
  { withReason = true } = {},
): string[] {
  if (problem)
    return [status === "unreadable" ? `unreadable: ${problem}` : `replaces an unreadable version: ${problem}`];
  if (!change) return [];
  const count = (trials: Count | null): string => (trials ? `${trials.passed}/${trials.trials} passed` : "one");
  const lines = [
    ...(renamed_from ? [`renamed from ${fullName(renamed_from)}`] : []),
    ...change.assertions.map(describeVerdict),
    ...change.allowances.added.map((allowance) => `allowance added: ${allowance}`),
    ...change.allowances.removed.map((allowance) => `allowance removed: ${allowance}`),
    ...(change.trials ? [`recorded trials: ${count(change.trials.before)} → ${count(change.trials.after)}`] : []),
    ...(change.reason === undefined || !withReason ? [] : [`accepted because: ${change.reason}`]),
  ];
  return lines.length === 0 && change.diff.first_divergence === undefined
    ? ["rewritten, with the same behaviour"]
    : lines;
}

/** A change for `--json`, with the first divergence in place of the whole diff. */
export function changeAsJson(one: CaseChange): object {
  const { suite_name, case_name, renamed_from = null, status, problem, change, before, after } = one;
  return {
    suite_name,
    case_name,
    renamed_from,
    status,
    first_divergence: change?.diff.first_divergence ?? null,
    request_changes: requestChanges(change?.diff),
    assertions: change?.assertions ?? [],
    allowances: change?.allowances ?? { added: [], removed: [] },
    trials: change?.trials ?? null,
    reason: change?.reason ?? null,
    problem: problem ?? null,
    before,
    after,
  };
}
