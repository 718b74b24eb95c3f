import { formatDuration, formatUsd, plural } from "../../../platform/text.js";
import { labelled } from "../../../report/terminal/layout.js";
import type { TerminalStyle } from "../../../report/terminal/style.js";
import type { AgentFacts, RunFacts } from "./run-facts.js";

export function describeAgent({ title, version, model, sandbox }: AgentFacts): string {
  return `${title} ${version}, ${model ?? "its default model"}, in ${sandbox}`;
}

export function describeRun(run: RunFacts): string {
  const trials = `${run.trials_scored} of ${plural(run.trials_planned, "trial")} scored`;
  const cost = run.cost_usd === null ? "cost unknown" : formatUsd(run.cost_usd);
  return `${trials} · ${cost} · ${formatDuration(run.duration_ms)} · seed ${run.seed}`;
}

const SHOWN_REASONS = 5;

/** What kept the run from being whole, and its notes. */
export function troubleLines(run: RunFacts, style: TerminalStyle): string[] {
  const unsaid = run.unscored.filter(({ reason }) => !run.stopped?.message.includes(reason));
  const more = unsaid.length - SHOWN_REASONS;
  return [
    ...run.notes.flatMap((note) => labelled(style, "note:", "dim", note)),
    ...unsaid
      .slice(0, SHOWN_REASONS)
      .flatMap(({ reason, trials }) =>
        labelled(style, "warning:", "yellow", `${plural(trials, "trial")} left out: ${reason}`),
      ),
    ...(more > 0 ? [`… and ${plural(more, "other reason")}, which --json lists.`] : []),
    ...(run.stopped ? labelled(style, "error:", "red", run.stopped.message) : []),
  ];
}
