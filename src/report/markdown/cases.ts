import { sumKnown } from "../../core/trace.js";
import { plural, truncate } from "../../platform/text.js";
import type { CaseView } from "../case-view.js";
import { markdownCode, markdownText } from "../escape/markdown.js";
import { detailsOf, findingLines, findingsOf } from "../explain.js";
import { formatCostDelta, formatLatencyDelta, OUTCOME_STYLES } from "../wording.js";
import { tableHead, tableRow } from "./document.js";
import { fitting, fittingBlock, sizeOf } from "./room.js";

const NAME_LENGTH = 120;
const FINDING_LENGTH = 400;
const CELL_LENGTH = 200;
const FOLD_SIZE = 120;

function nameOf({ name }: CaseView): string {
  return markdownCode(truncate(name, NAME_LENGTH));
}

function resultOf({ outcome, run, regressed }: CaseView): string {
  const mark = OUTCOME_STYLES[regressed ? "regression" : outcome].emoji;
  return `${mark} ${outcome}${run.accepted && !regressed ? ", accepted" : ""}`;
}

export function folded(summary: string, content: string): string {
  return `<details><summary>${summary}</summary>\n\n${content}\n\n</details>`;
}

/** A case's heading, its findings and its folded diffs, in about `room` bytes. */
export function caseSection(view: CaseView, room: number): string {
  const [findings, details] = [findingsOf(view), detailsOf(view)];
  const short = (text: string): string => markdownText(truncate(text, FINDING_LENGTH));
  const bullets = fitting(findings, Math.max(room / 2, 1500), ({ title, text }) => `- **${title}:** ${short(text)}`);
  if (bullets.length < findings.length) bullets.push(`- … and ${findings.length - bullets.length} more`);
  const change = describeChange(view);
  if (change) bullets.push(`- **Change:** ${markdownText(change)}`);

  const parts = [`### ${resultOf(view)}: ${nameOf(view)}`, short(view.lead), bullets.join("\n")].filter(Boolean);
  details.forEach(({ title, language, text }, at) => {
    const later = details.slice(at + 1).reduce((size, one) => size + FOLD_SIZE + one.text.length, 0);
    const left = room - sizeOf(parts);
    const share = left - Math.min(later, left / 2) - FOLD_SIZE;
    parts.push(folded(title, fittingBlock(text, share, language)));
  });
  return parts.join("\n\n");
}

function describeChange({ delta }: CaseView): string {
  const { cost_usd, prompt_tokens, completion_tokens, steps, latency_ms } = delta;
  const tokens = sumKnown([prompt_tokens, completion_tokens]);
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

const TABLE_HEAD = tableHead({
  head: ["Case", "Result", "Cost Δ", "Latency Δ", "Notes"],
  figuresFrom: 2,
  hasNotes: true,
});

function caseRow(view: CaseView): string {
  const { summary, count, delta, isQuiet } = view;
  const rate = count.trials > 1 ? `${count.passed}/${count.trials} passed` : "";
  const note = isQuiet ? summary || rate : findingLines(view).slice(0, 2).join(" · ");
  const figures = [formatCostDelta(delta.cost_usd), formatLatencyDelta(delta.latency_ms)];
  return tableRow([nameOf(view), resultOf(view), ...figures, markdownText(truncate(note, CELL_LENGTH))]);
}

/** A row for as many cases as fit, and a count of the others. */
export function caseTable(cases: readonly CaseView[], room: number): string {
  const rows = fitting(cases, room - sizeOf([TABLE_HEAD]) - FOLD_SIZE, caseRow);
  const table = rows.length > 0 ? [[TABLE_HEAD, ...rows].join("\n")] : [];
  const rest =
    rows.length < cases.length ? [`… and ${plural(cases.length - rows.length, "more case")}, in the HTML report.`] : [];
  return [...table, ...rest].join("\n\n");
}
