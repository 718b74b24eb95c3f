import { FORMAT_VERSION } from "../../../core/baseline.js";
import type { Trial } from "../../../core/run.js";
import { ownCommand } from "../../../platform/own-command.js";
import { escapeTerminal } from "../../../report/escape/terminal.js";
import { terminalTable } from "../../../report/tables.js";
import { clip, finish, indent, labelled, narrower, paragraphs, titled, wrap } from "../../../report/terminal/layout.js";
import { type Ink, paint, type TerminalStyle } from "../../../report/terminal/style.js";
import { renderTranscript } from "../../../report/transcript.js";
import type { ProbeOutcome, ProbeResult } from "../result.js";
import {
  adviceHeading,
  baselineText,
  factsOf,
  frictionExtent,
  frictionTitle,
  improvementsOf,
  nameOf,
  scenarioTable,
  scoreText,
  summaryOf,
  toneOf,
  toolTable,
  troublesOf,
} from "./wording.js";

interface ProbeView extends TerminalStyle {
  /** End with the benchmark's tables. */
  tables?: boolean;
  /** The command to type next. */
  next?: { purpose: string; command: string };
}

const INKS = { good: "green", warn: "yellow", bad: "red" } as const;
const MARKS: Record<string, [string, Ink]> = { new: ["+", "cyan"], fail: ["!", "yellow"] };
const MAX_POINTS = 10;

/** Each scenario's analysis. A benchmark shows only those that need a look, then its tables. */
export function probeTerminal({ results, skipped, notes, problems }: ProbeOutcome, view: ProbeView): string {
  const needsLook = (result: ProbeResult): boolean =>
    !result.success || troublesOf(result).length > 0 || result.friction.length > 0 || result.check?.regressed === true;
  const shown = view.tables ? results.filter(needsLook) : results;
  const tables = view.tables
    ? [terminalTable(view, scenarioTable(results), 2), terminalTable(view, toolTable(results), 1)]
    : [];
  const adviceErrors = new Set(results.flatMap((result) => result.advice_error ?? []));
  const { next } = view;
  const blocks = [
    ...shown.flatMap((result) => resultBlocks(result, view)),
    ...tables,
    [
      ...skipped.flatMap(({ name, reason }) => labelled(view, "skipped:", "yellow", `${name}: ${reason}.`)),
      ...[...adviceErrors].flatMap((error) => labelled(view, "warning:", "yellow", error)),
      ...notes.flatMap((note) => labelled(view, "note:", "cyan", note)),
      ...problems.flatMap((problem) => labelled(view, "error:", "red", problem)),
    ],
    results.flatMap((result) => baselineLines(result, view)),
    next ? [`${next.purpose}: ${paint(view, escapeTerminal(next.command, { oneLine: true }), "cyan")}`] : [],
  ];
  return finish(view, paragraphs(blocks));
}

function resultBlocks(result: ProbeResult, style: TerminalStyle): string[][] {
  const inner = narrower(style, 2);
  const score = result.score === null ? scoreText(result) : `AX score ${scoreText(result)}`;
  const name = clip(nameOf(result), style.width - score.length - 2);
  const facts = factsOf(result);
  const column = Math.max(0, ...facts.map(([label]) => label.length + 1));
  const numbered = (items: readonly string[]): string[] =>
    items.flatMap((item, at) => labelled(inner, `${at + 1}.`, "dim", item));
  const { advice } = result;
  return [
    [
      `${paint(style, name, "bold")}  ${paint(style, score, INKS[toneOf(result)], "bold")}`,
      ...indent(wrap(summaryOf(result), inner.width), 2),
      ...indent(
        troublesOf(result).flatMap(({ label, reason }) => troubleLines(label, reason, inner)),
        2,
      ),
    ],
    titled(style, "Friction points", frictionLines(result, inner)),
    titled(style, "Top improvements", numbered(improvementsOf(result))),
    advice
      ? titled(style, adviceHeading(result), [
          ...wrap(advice.summary, inner.width),
          ...advice.friction.flatMap((item) => labelled(inner, "•", "dim", item)),
          ...numbered(advice.improvements),
        ])
      : [],
    indent(
      facts.flatMap(([label, value]) => labelled(inner, label.padEnd(column), "dim", value)),
      2,
    ),
  ];
}

function troubleLines(label: string, reason: string, style: TerminalStyle): string[] {
  if (label.length < style.width / 3) return labelled(style, `${label}:`, "red", reason);
  return [paint(style, clip(`${label}:`, style.width), "red"), ...indent(wrap(reason, style.width - 2), 2)];
}

function frictionLines(result: ProbeResult, style: TerminalStyle): string[] {
  const inner = narrower(style, 2);
  const lines = result.friction.slice(0, MAX_POINTS).flatMap((point) => [
    ...labelled(style, "•", "yellow", `${frictionTitle(point)} (${frictionExtent(point, result)})`),
    ...indent(
      wrap(`$ ${point.command}`, inner.width, 3).map((row) => paint(style, row, "cyan")),
      2,
    ),
    ...indent(point.evidence ? wrap(point.evidence, inner.width, 2).map((row) => paint(style, row, "dim")) : [], 2),
  ]);
  const more = result.friction.length - MAX_POINTS;
  return more > 0 ? [...lines, `… and ${more} more, in '${ownCommand()} probe report'`] : lines;
}

function baselineLines(result: ProbeResult, style: TerminalStyle): string[] {
  const text = baselineText(result);
  if (text === undefined) return [];
  const { check, written } = result;
  const isBad = check ? check.regressed || ["error", "skipped"].includes(check.outcome) : written === "kept";
  const [mark, ink]: [string, Ink] = isBad ? ["✗", "red"] : (MARKS[check?.outcome ?? ""] ?? ["✓", "green"]);
  const reasons = (check?.reasons ?? []).flatMap((reason) => wrap(reason, style.width - 4, 6));
  return [...labelled(style, mark, ink, `Baseline of ${nameOf(result)}: ${text}`, ink, "bold"), ...indent(reasons, 4)];
}

/** `--verbose`: every message, command and result of a run, and what the agent printed besides. */
export function probeTrace({ index, trace, grades, logs }: Trial): string {
  const verdicts = grades
    .filter(({ relative }) => !relative)
    .map(({ id, name, status }) => ({ id, name, passed: status === "pass" || (status === "fail" ? false : null) }));
  const text = renderTranscript({ trace, verdicts, format_version: FORMAT_VERSION, judgements: [], unknown: {} });
  const log = logs.trim() === "" ? "" : `\nlog\n${indent(escapeTerminal(logs.trim()).split("\n"), 4).join("\n")}\n`;
  return `── run ${index + 1} ──\n${text}${log}\n`;
}
