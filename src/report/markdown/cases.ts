import { metricsDelta } from "../../compare/delta.js";
import { fullName } from "../../core/baseline.js";
import type { CaseVerdict, Outcome } from "../../core/run.js";
import { plural, truncate } from "../../platform/text.js";
import { markdownCode, markdownText } from "../escape/markdown.js";
import { explainCase, findingLines } from "../explain.js";
import { isQuiet } from "../notices.js";
import { formatCostDelta, formatLatencyDelta } from "../wording.js";
import { fitting, fittingBlock, sizeOf } from "./room.js";

const MARKS: Record<Outcome, string> = {
  regression: "❌",
  fail: "🔶",
  error: "⚠️",
  flaky: "🎲",
  changed: "🔶",
  new: "🆕",
  fixed: "✅",
  skipped: "⏭️",
  pass: "✅",
};

const NAME_LENGTH = 120;
const FINDING_LENGTH = 400;
const CELL_LENGTH = 200;
const FOLD_SIZE = 120;

function nameOf({ run }: CaseVerdict): string {
  return markdownCode(truncate(fullName(run), NAME_LENGTH));
}

function resultOf({ outcome, run, regressed }: CaseVerdict): string {
  const mark = regressed ? MARKS.regression : MARKS[outcome];
  return `${mark} ${outcome}${run.accepted ? ", accepted" : ""}`;
}

export function folded(summary: string, content: string): string {
  return `<details><summary>${summary}</summary>\n\n${content}\n\n</details>`;
}

/** A case's heading, its findings and its folded diffs, in about `room` bytes. */
export function caseSection(verdict: CaseVerdict, room: number): string {
  const { summary, findings, details } = explainCase(verdict);
  const short = (text: string): string => markdownText(truncate(text, FINDING_LENGTH));
  const bullets = fitting(findings, Math.max(room / 2, 1500), ({ title, text }) => `- **${title}:** ${short(text)}`);
  if (bullets.length < findings.length) bullets.push(`- … and ${findings.length - bullets.length} more`);
  const change = describeChange(verdict);
  if (change) bullets.push(`- **Change:** ${markdownText(change)}`);

  const parts = [`### ${resultOf(verdict)}: ${nameOf(verdict)}`, short(summary), bullets.join("\n")].filter(Boolean);
  details.forEach(({ title, language, text }, at) => {
    const later = details.slice(at + 1).reduce((size, one) => size + FOLD_SIZE + one.text.length, 0);
    const left = room - sizeOf(parts);
    const share = left - Math.min(later, left / 2) - FOLD_SIZE;
    parts.push(folded(title, fittingBlock(text, share, language)));
  });
  return parts.join("\n\n");
}

function describeChange({ run, shown }: CaseVerdict): string {
  if (shown?.fault || shown?.replay?.miss) return "";
  const { cost_usd, prompt_tokens, completion_tokens, steps, latency_ms } = metricsDelta(run.baseline, shown);
  const tokens = prompt_tokens === null || completion_tokens === null ? null : prompt_tokens + completion_tokens;
  const signed = (count: number): string => `${count > 0 ? "+" : ""}${Number(count.toFixed(1))}`;
  return [
    cost_usd && `cost ${formatCostDelta(cost_usd)}`,
    tokens && `tokens ${signed(tokens)}`,
    steps && `steps ${signed(steps)}`,
    Math.round(latency_ms ?? 0) && `latency ${formatLatencyDelta(latency_ms)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

const TABLE_HEAD = "| Case | Result | Cost Δ | Latency Δ | Notes |\n|---|---|--:|--:|---|";

function caseRow(verdict: CaseVerdict): string {
  const { run, shown, summary, count } = verdict;
  const delta = metricsDelta(run.baseline, shown);
  const rate = count.trials > 1 ? `${count.passed}/${count.trials} passed` : "";
  const note = isQuiet(verdict) ? summary || rate : findingLines(explainCase(verdict)).slice(0, 2).join(" · ");
  const figures = [formatCostDelta(delta.cost_usd), formatLatencyDelta(delta.latency_ms)];
  const cells = [nameOf(verdict), resultOf(verdict), ...figures, markdownText(truncate(note, CELL_LENGTH))];
  return `| ${cells.join(" | ")} |`;
}

/** A row for as many cases as fit, and a count of the others. */
export function caseTable(cases: readonly CaseVerdict[], room: number): string {
  const rows = fitting(cases, room - sizeOf([TABLE_HEAD]) - FOLD_SIZE, caseRow);
  const table = rows.length > 0 ? [[TABLE_HEAD, ...rows].join("\n")] : [];
  const rest =
    rows.length < cases.length ? [`… and ${plural(cases.length - rows.length, "more case")}, in the HTML report.`] : [];
  return [...table, ...rest].join("\n\n");
}
