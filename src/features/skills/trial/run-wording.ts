import { formatDuration, formatUsd, plural } from "../../../platform/text.js";
import { type Content, notice, paragraph } from "../../../report/document.js";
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

/** Shows the run's notes, and why some of its trials are missing. */
export function runNotices(run: RunFacts): Content {
  const reasons = run.unscored.filter(({ reason }) => !run.stopped?.message.includes(reason));
  const more = reasons.length - SHOWN_REASONS;
  return [
    run.notes.map((note) => notice("note:", "plain", note)),
    reasons
      .slice(0, SHOWN_REASONS)
      .map(({ reason, trials }) => notice("warning:", "warn", `${plural(trials, "trial")} left out: ${reason}`)),
    more > 0 && paragraph(`… and ${plural(more, "other reason")}, which --json lists.`),
    run.stopped && notice("error:", "fault", run.stopped.message),
  ];
}
