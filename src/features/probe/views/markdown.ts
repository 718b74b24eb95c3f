import { markdownBlock, markdownCode, markdownText } from "../../../report/escape/markdown.js";
import type { ProbeResult } from "../result.js";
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
  toolTable,
  troublesOf,
} from "./wording.js";

export function probeMarkdown(results: readonly ProbeResult[]): string {
  const blocks = [
    "# Agent experience",
    table(toolTable(results)),
    table(scenarioTable(results)),
    ...results.flatMap(section),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function table([head = [], ...rows]: readonly string[][]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  return [line(head), line(head.map(() => "---")), ...rows.map((row) => line(row.map(markdownText)))].join("\n");
}

function list(mark: string, items: readonly string[]): string {
  return items.map((item) => `${mark} ${markdownText(item)}`).join("\n");
}

function section(result: ProbeResult): string[] {
  const { advice, description } = result;
  const baseline = baselineText(result);
  const facts = [...factsOf(result), ...(baseline ? [["Baseline", baseline]] : [])];
  const improvements = improvementsOf(result);
  const points = result.friction.map((point) => {
    const evidence = point.evidence && `<br>${markdownText(point.evidence)}`;
    return `- ${markdownText(`${frictionTitle(point)} (${frictionExtent(point, result)})`)}<br>${markdownCode(point.command)}${evidence}`;
  });
  return [
    `## ${markdownText(`${nameOf(result)}: ${scoreText(result)}`)}`,
    markdownText(description ?? ""),
    markdownText(summaryOf(result)),
    facts.map(([label, value = ""]) => `- **${label}:** ${markdownText(value)}`).join("\n"),
    ...troublesOf(result).flatMap(({ label, reason }) => [`${label}:`, markdownBlock(reason)]),
    ...(points.length > 0 ? ["### Friction points", points.join("\n")] : []),
    ...(improvements.length > 0 ? ["### Top improvements", list("1.", improvements)] : []),
    ...(advice
      ? [
          `### ${markdownText(adviceHeading(result))}`,
          markdownText(advice.summary),
          list("-", advice.friction),
          list("1.", advice.improvements),
        ]
      : [markdownText(result.advice_error ?? "")]),
  ];
}
