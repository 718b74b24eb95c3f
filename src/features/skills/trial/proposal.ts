import { formatUsd, plural } from "../../../platform/text.js";
import { labelled } from "../../../report/terminal/layout.js";
import type { TerminalStyle } from "../../../report/terminal/style.js";
import type { AgentFacts } from "./run-facts.js";
import { describeAgent } from "./run-wording.js";

/** A proposal is shown before any money is spent. */
export interface Proposal {
  rows: [label: string, text: string][];
  agent: AgentFacts;
  /** This many trials are still to run. */
  trials: number;
  finished: { trials: number; meanUsd: number | undefined };
  limits: { budgetUsd?: number; runBudgetUsd?: number; maxRuns?: number };
  cautions: string[];
}

export const ADDED_TRIALS = ", and more for a case that does worse than its record";

export function proposalLines(
  { rows, agent, trials, finished, limits, cautions }: Proposal,
  style: TerminalStyle,
): string[] {
  const { budgetUsd, runBudgetUsd, maxRuns } = limits;
  const most = Math.min(trials, maxRuns ?? trials);
  const cap = Math.min(budgetUsd ?? Number.POSITIVE_INFINITY, (runBudgetUsd ?? Number.POSITIVE_INFINITY) * most);
  const cost = [
    finished.meanUsd === undefined
      ? "not known before a trial has run"
      : `about ${formatUsd(finished.meanUsd * most)}, by the finished trials`,
    Number.isFinite(cap) ? `limited to ${formatUsd(cap)}` : "no limit (set one with --budget)",
  ];
  const all: Proposal["rows"] = [...rows, ["Agent", describeAgent(agent)]];
  if (finished.trials > 0) all.push(["Resumed", `${finished.trials} finished, ${trials} to go`]);
  if (most < trials) all.push(["Limit", `${plural(most, "trial")} now (--max-runs)`]);
  if (trials > 0) all.push(["Cost", cost.join("; ")]);
  return [
    ...all.flatMap(([label, text]) => labelled(style, label.padEnd(8), "bold", text)),
    ...cautions.flatMap((caution) => labelled(style, "Caution ", "yellow", caution)),
  ];
}
