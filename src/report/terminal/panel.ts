import { metricsDelta } from "../../compare/delta.js";
import { fullName } from "../../core/baseline.js";
import { type CaseVerdict, type Outcome, type Trial, trialStatus } from "../../core/run.js";
import { asText, type Json } from "../../platform/json.js";
import { formatDuration, formatUsd, plural } from "../../platform/text.js";
import { escapeTerminal } from "../escape/terminal.js";
import { recordAgain } from "../next-steps.js";
import { freshSummary } from "../notices.js";
import { acceptedReason, formatCostDelta, formatLatencyDelta } from "../wording.js";
import { assertionLines, trialLines } from "./assertions.js";
import type { CaseDiff } from "./case-diff.js";
import { clip, indent, item, labelled, narrower, pack, paragraphs, titled, widthOf, wrap } from "./layout.js";
import { LOOKS, paint, type TerminalStyle } from "./style.js";
import { type DiffStyle, textDiffLines } from "./text-diff.js";
import { divergenceLines, traceDiffLines } from "./trace-diff.js";

export type PanelStyle = DiffStyle & { root?: string };

const LOG_LINES = { brief: 30, full: 200 };

export function panelHeading(verdict: CaseVerdict, outcome: Outcome, style: TerminalStyle): string {
  const { mark, ink } = LOOKS[outcome];
  const result = `${mark} ${outcome}`;
  const name = clip(fullName(verdict.run), style.width - result.length - 8);
  const rule = "─".repeat(Math.max(0, style.width - result.length - widthOf(name) - 6));
  return `${paint(style, "──", "dim")} ${paint(style, result, ink, "bold")}  ${paint(style, name, "bold")} ${paint(style, rule, "dim")}`;
}

/** All that explains a case, the first divergence first. */
export function panelBody(verdict: CaseVerdict, diff: CaseDiff, outer: PanelStyle): string[] {
  const style = narrower(outer, 2);
  const { shown } = verdict;
  const hasFailed = shown !== undefined && trialStatus(shown) !== "pass";
  // The error has a line of its own.
  const trace = diff.trace && {
    ...diff.trace,
    values: diff.trace.values.filter((one) => one.path !== "error" || !one.after),
  };
  const hasRun = shown !== undefined && !shown.fault && !shown.replay?.miss;
  const showsOutput = hasRun && shown.trace.error === null && !trace?.output && (style.full || hasFailed);
  const lines = paragraphs([
    [...(trace ? divergenceLines(trace, style) : []), ...causeLines(verdict, diff, style)],
    style.full && shown && !trace?.input ? valueSection("Input", shown.trace.input, style) : [],
    hasRun && shown.trace.error === null ? assertionLines(verdict, style) : [],
    trialLines(verdict, style),
    requestLines(diff, style),
    trace ? traceDiffLines(shown?.trace.error ? { ...trace, output: undefined } : trace, style) : [],
    showsOutput ? valueSection(trace ? "Output (as recorded)" : "Output", shown.trace.output, style) : [],
    hasRun && (style.full || (hasFailed && trace && shown.trace.error === null))
      ? metricLines(verdict, shown, style)
      : [],
    // After a miss, the log ends in the error that replay itself threw.
    shown && (style.full || (hasFailed && !shown.replay?.miss)) ? logLines(shown.logs, style) : [],
  ]);
  return indent(lines, 2);
}

function causeLines(verdict: CaseVerdict, diff: CaseDiff, style: PanelStyle): string[] {
  const { run, shown, outcome } = verdict;
  const accepted =
    acceptedReason(verdict) === undefined ? "Accepted earlier, but differs again:" : "Accepted on this branch:";
  const error = run.problem ?? shown?.fault?.message;
  const miss = shown?.replay?.miss?.summary;
  const crash = error === undefined && miss === undefined ? shown?.trace.error : undefined;
  const summary = freshSummary(
    verdict,
    shown?.grades.map((grade) => grade.reason),
  );
  const isCrashSaid = crash && diff.trace?.first_divergence?.endsWith(crash);
  const isUnchanged = diff.trace && diff.trace.first_divergence === undefined && outcome === "regression";
  return [
    ...(isUnchanged ? wrap("Prompts, tool calls and output are as recorded.", style.width) : []),
    ...(diff.trace?.first_divergence && outcome === "pass"
      ? wrap("The recorded trials varied like this too.", style.width)
      : []),
    ...(summary ? wrap(summary, style.width) : []),
    ...(error === undefined ? [] : labelled(style, "No verdict:", "red", error)),
    ...(miss === undefined ? [] : labelled(style, "Replay miss:", "red", miss)),
    ...(crash && !isCrashSaid ? labelled(style, "The agent failed:", "red", crash) : []),
    ...(run.skipped === undefined ? [] : labelled(style, "Skipped:", "bold", run.skipped)),
    ...(run.accepted ? labelled(style, accepted, "bold", run.accepted.reason) : []),
    ...(run.written === "kept" && run.baseline ? wrap("The old baseline was kept.", style.width) : []),
  ];
}

/** The lines are those of the whole request as text, so their numbers would mislead. */
function requestLines({ request }: CaseDiff, style: PanelStyle): string[] {
  const lines = request ? textDiffLines(request, narrower(style, 2), { numbered: false }) : [];
  return titled(style, "Request (- recorded, + now)", lines);
}

/** What ends the panel of one or more cases that missed their recording in the same way. */
export function recordAgainLines(cases: CaseVerdict[], style: PanelStyle): string[] {
  if (!cases[0]?.shown?.replay?.miss) return [];
  const command = escapeTerminal(recordAgain(cases, style.root), { oneLine: true });
  return indent(titled(style, "To record it again", [paint(style, command, "cyan")]), 2);
}

function valueSection(title: string, value: Json, style: PanelStyle): string[] {
  return titled(style, title, wrap(asText(value) || '""', style.width - 2, style.full ? 40 : 6));
}

function metricLines({ run }: CaseVerdict, shown: Trial, style: PanelStyle): string[] {
  const delta = metricsDelta(run.baseline, shown);
  const { trace } = shown;
  const signed = (count: number): string => `${count > 0 ? "+" : ""}${count}`;
  const figure = (now: string, change: number | null, format: (change: number) => string): string =>
    change === null || (change === 0 && !style.full) ? now : `${now} (${change === 0 ? "±0" : format(change)})`;
  const tokens = (now: number | null, change: number | null): string =>
    figure(String(now ?? "unknown"), change, signed);
  const latency = shown.replay?.replayed_calls ? "not measured" : formatDuration(trace.total_latency_ms);
  const figures = [
    `cost ${figure(formatUsd(trace.total_cost_usd), delta.cost_usd, formatCostDelta)}`,
    `latency ${figure(latency, delta.latency_ms, formatLatencyDelta)}`,
    `tokens in ${tokens(trace.total_prompt_tokens, delta.prompt_tokens)}, out ${tokens(trace.total_completion_tokens, delta.completion_tokens)}`,
  ];
  const hasMoved =
    delta.cost_usd || delta.prompt_tokens || delta.completion_tokens || Math.abs(delta.latency_ms ?? 0) >= 50;
  return style.full || hasMoved
    ? pack(
        figures.map((text) => item(style, text, "dim")),
        " · ",
        style.width,
      )
    : [];
}

/** The end of a log is where the failure is. */
function logLines(logs: string, style: PanelStyle): string[] {
  if (logs.trim() === "") return [];
  const lines = logs.trimEnd().split(/\r?\n/);
  const kept = lines.slice(-(style.full ? LOG_LINES.full : LOG_LINES.brief));
  const earlier = lines.length > kept.length ? [`… ${plural(lines.length - kept.length, "earlier line")}`] : [];
  const rows = [...earlier, ...kept.flatMap((line) => wrap(line, style.width - 2, 4))];
  return titled(
    style,
    "Logs",
    rows.map((row) => paint(style, row, "dim")),
  );
}
