import type { Trial } from "../../core/run.js";
import { asText, type Json } from "../../platform/json.js";
import { formatDuration, formatUsd, plural } from "../../platform/text.js";
import {
  type CaseView,
  CHANGED_ACTION,
  CHANGED_WRITE,
  changeNotices,
  diffUntilCrash,
  OTHER_WRITE,
  repeatsAny,
} from "../case-view.js";
import { recordAgain } from "../next-steps.js";
import { WAYS_ON } from "../notices.js";
import { formatCostDelta, formatLatencyDelta } from "../wording.js";
import { assertionLines, trialLines } from "./assertions.js";
import {
  clip,
  commandText,
  faintLines,
  indent,
  labelled,
  narrower,
  pack,
  paragraphs,
  titled,
  widthOf,
  wrap,
} from "./layout.js";
import { outcomeSpan, paint, paintSpan, type TerminalStyle } from "./style.js";
import { type DiffStyle, textDiffLines } from "./text-diff.js";
import { divergenceLines, traceDiffLines } from "./trace-diff.js";

export type PanelStyle = DiffStyle & { root?: string };

const LOG_LINES = { brief: 30, full: 200 };

export function panelHeading(view: CaseView, style: TerminalStyle): string {
  const result = paintSpan(style, { ...outcomeSpan(view.displayOutcome), strong: true });
  const name = clip(view.name, style.width - widthOf(result) - 8);
  const rule = "─".repeat(Math.max(0, style.width - widthOf(result) - widthOf(name) - 6));
  return `${paint(style, "──", "dim")} ${result}  ${paint(style, name, "bold")} ${paint(style, rule, "dim")}`;
}

/** Everything that explains a case, starting with its first divergence. */
export function panelBody(view: CaseView, outer: PanelStyle): string[] {
  const style = narrower(outer, 2);
  const { shown, isComplete, hasOutput, hasFailed, miss, requestDiff } = view;
  const diff = diffUntilCrash(view);
  const opening = [
    ...(diff && diff.first_divergence !== view.changed_write ? divergenceLines(diff, style) : []),
    ...causeLines(view, style),
  ];
  if (!shown) return indent(opening, 2);
  // The diff's lines are those of the whole request as text, so their numbers would mislead.
  const request = requestDiff ? textDiffLines(requestDiff, narrower(style, 2), { numbered: false }) : [];
  const showsOutput = hasOutput && !diff?.output && (style.full || hasFailed);
  const lines = paragraphs([
    opening,
    style.full && !diff?.input ? valueSection("Input", shown.trace.input, style) : [],
    hasOutput ? assertionLines(view, style) : [],
    trialLines(view, style),
    titled(style, requestTitle(view), request),
    diff ? traceDiffLines(diff, style) : [],
    showsOutput ? valueSection(diff ? "Output (as recorded)" : "Output", shown.trace.output, style) : [],
    isComplete && (style.full || (hasFailed && diff && hasOutput)) ? metricLines(view, shown, style) : [],
    // After a miss, the log only holds the error that replay itself threw.
    style.full || (hasFailed && miss === undefined) ? logLines(shown.logs, style) : [],
  ]);
  return indent(lines, 2);
}

/** It follows the last of the cases' panels, since it is the same for every write that was held. */
export function waysOnLines(cases: readonly CaseView[], style: TerminalStyle): string[] {
  if (!cases.some(({ isHeld }) => isHeld)) return [];
  return titled(style, WAYS_ON.title, wrap(WAYS_ON.text.replaceAll(". ", ".\n"), style.width - 2));
}

function requestTitle({ isHeld, shown }: CaseView): string {
  const title = isHeld ? "What would have been sent" : shown?.replay?.miss?.edit ? "What steers the agent" : "Request";
  return shown?.replay?.miss?.recorded ? `${title} (- recorded, + now)` : title;
}

function causeLines(view: CaseView, style: PanelStyle): string[] {
  const { run, shown, outcome, miss, diff, lead, isHeld, changed_write: write } = view;
  const accepted =
    view.acceptedReason === undefined ? "The branch's reason doesn't cover this:" : "Accepted on this branch:";
  const changes = run.written === undefined ? changeNotices(run) : [];
  const said = [...(shown?.grades.map((grade) => grade.reason) ?? []), ...changes.map(({ text }) => text)];
  const error = run.problem ?? shown?.fault?.message;
  const crash = error === undefined && miss === undefined ? shown?.trace.error : undefined;
  const divergence = diff?.first_divergence;
  const sentences = [
    diff &&
      !divergence &&
      outcome === "regression" &&
      !write &&
      !view.changed_action &&
      changes.length === 0 &&
      "Prompts, tool calls and output are as recorded.",
    divergence && outcome === "pass" && "The recorded trials varied like this too.",
    !repeatsAny(lead, said) && lead,
  ];
  return [
    ...sentences.flatMap((sentence) => (sentence ? wrap(sentence, style.width) : [])),
    ...(error === undefined ? [] : labelled(style, "No verdict:", "red", error)),
    ...(miss === undefined ? [] : labelled(style, isHeld ? "Not sent:" : "Replay miss:", "red", miss)),
    ...(write === undefined
      ? []
      : [...wrap(`${CHANGED_WRITE}:`, style.width), ...indent(wrap(write, style.width - 2), 2)]),
    ...(view.changed_action === undefined ? [] : labelled(style, `${CHANGED_ACTION}:`, "red", view.changed_action)),
    ...(view.otherWrite === undefined ? [] : labelled(style, `${OTHER_WRITE}:`, "bold", view.otherWrite)),
    ...changes.flatMap(({ tone, title, text }) => labelled(style, `${title}:`, tone === "bad" ? "red" : "bold", text)),
    ...(crash && !divergence?.endsWith(crash) ? labelled(style, "The agent failed:", "red", crash) : []),
    ...(run.skipped === undefined ? [] : labelled(style, "Skipped:", "bold", run.skipped)),
    ...(run.accepted ? labelled(style, accepted, "bold", run.accepted.reason) : []),
    ...(run.written === "kept" && run.baseline ? wrap("The old baseline was kept.", style.width) : []),
  ];
}

/** Ends the panel of one or more cases that missed their recording in the same way. */
export function recordAgainLines(cases: CaseView[], style: PanelStyle): string[] {
  if (cases[0]?.miss === undefined || cases[0].isHeld) return [];
  return indent(titled(style, "To record it again", [commandText(recordAgain(cases, style.root), style)]), 2);
}

function valueSection(title: string, value: Json, style: PanelStyle): string[] {
  return titled(style, title, wrap(asText(value) || '""', style.width - 2, style.full ? 40 : 6));
}

function metricLines({ delta }: CaseView, shown: Trial, style: PanelStyle): string[] {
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
  const items = figures.map((text) => paint(style, clip(text, style.width), "dim"));
  return style.full || hasMoved ? pack(items, style.width) : [];
}

/** Only the end of a log is kept, since that is where the failure is. */
function logLines(logs: string, style: PanelStyle): string[] {
  if (logs.trim() === "") return [];
  const lines = logs.trimEnd().split(/\r?\n/);
  const kept = lines.slice(-(style.full ? LOG_LINES.full : LOG_LINES.brief));
  const earlier = lines.length > kept.length ? [`… ${plural(lines.length - kept.length, "earlier line")}`] : [];
  const rows = [...earlier, ...kept].flatMap((line) => faintLines(line, narrower(style, 2), 4));
  return titled(style, "Logs", rows);
}
