import { createRequire } from "node:module";
import type Kleur from "kleur";
import { ownCommand } from "../../core/own-command.js";
import { plural, truncate } from "../../core/text.js";
import { escapeTerminal } from "../escape-terminal.js";
import {
  counts,
  grouped,
  type ReportedFinding,
  type ReportedSeverity,
  type ReportedTax,
  type ScanReport,
  WORST_FIRST,
} from "./report.js";

const kleur = createRequire(import.meta.url)("kleur") as typeof Kleur;

export interface TerminalOptions {
  /** Lists every row, and the notes. */
  all: boolean;
}

/** Rows of a section, without `--all`. High and critical flags are never cut. */
const ROWS = 15;

const PAINT: Record<ReportedSeverity, (text: string) => string> = {
  critical: (text) => kleur.bold().red(text),
  high: kleur.red,
  medium: kleur.yellow,
  low: kleur.cyan,
  note: kleur.dim,
};

const safe = (text: string): string => escapeTerminal(text, { oneLine: true });
const label = (name: string): string => safe(truncate(name, 64));
const signed = (count: number): string => `${count > 0 ? "+" : ""}${grouped(count)}`;

function section(title: string, lines: string[], aside = ""): string[] {
  if (lines.length === 0) return [];
  return [`${kleur.bold(title)}${aside && kleur.dim(`  ${aside}`)}`, ...lines.map((line) => `  ${line}`), ""];
}

function firstRows<Row>(
  rows: Row[],
  limit: number,
  render: (row: Row) => string | string[],
  total = rows.length,
): string[] {
  const shown = rows.slice(0, limit);
  const more = total > shown.length ? [kleur.dim(`… and ${grouped(total - shown.length)} more`)] : [];
  return [...shown.flatMap(render), ...more];
}

/** Numbers come first, so that names of any width leave the columns straight. */
function columns(cells: string[], rest: string): string {
  return `${cells.map((cell, at) => cell.padStart(at === 0 ? 8 : 13)).join("")}  ${rest}`;
}

const TAX_HEADER = kleur.dim(columns(["Always", "Activation", "Resources"], "Skill"));

function taxRow({ always, activation, resources }: ReportedTax, rest: string, format = grouped): string {
  return columns([always, activation, resources].map(format), rest);
}

function taxSections(report: ScanReport, limit: number): string[] {
  const aside = `estimated tokens (${report.tokenizer})`;
  const { base, skills, summary } = report;
  if (base) {
    const rows = firstRows(base.skills, limit, ({ tokens, name, change }) =>
      taxRow(tokens, `${label(name)} ${kleur.dim(change)}`, signed),
    );
    const table = [TAX_HEADER, ...rows, kleur.bold(taxRow(base.tokens, "in all", signed))];
    const title = `Since ${safe(base.ref)} (merge base ${base.commit.slice(0, 7)})`;
    return rows.length > 0 ? section(title, table, aside) : section(title, ["No skill changed."]);
  }
  const rows = firstRows(skills, limit, ({ tokens, name, scope }) =>
    taxRow(tokens, `${label(name)}${scope ? kleur.dim(` ${scope}`) : ""}`),
  );
  const agents = report.agents.map(({ agent, always, skills: count }) =>
    columns(
      [grouped(always)],
      `${agent} ${kleur.dim(plural(count, "skill") + (agent === "codex" ? ", names only" : ""))}`,
    ),
  );
  return [
    ...section("Context tax", [TAX_HEADER, ...rows, kleur.bold(taxRow(summary.tokens, "in all"))], aside),
    ...section("In every request", agents, "by agent, less the skills that it skips or shadows"),
  ];
}

function overlapSections(report: ScanReport, limit: number): string[] {
  const changed = report.base && new Set(report.base.skills.map(({ path }) => path));
  const matters = ({ paths }: { paths: string[] }): boolean => !changed || paths.some((path) => changed.has(path));
  const pairs = report.collisions.filter(matters);
  const collisions = firstRows(
    pairs,
    limit,
    ({ similarity, skills, shared_terms }) =>
      `${similarity.toFixed(2)}  ${skills.map(label).join(" ↔ ")}  ${kleur.dim(safe(shared_terms.join(", ")))}`,
    changed ? pairs.length : report.summary.collisions,
  );
  const duplicates = firstRows(report.duplicates.filter(matters), limit, ({ kind, name, paths }) => [
    `${label(name)}: ${kind === "copy" ? `${paths.length} copies of one skill` : `${paths.length} skills with one name`}`,
    ...firstRows(paths, limit, (path) => kleur.dim(safe(path))).map((line) => `  ${line}`),
  ]);
  return [
    ...section("Collisions", collisions, "descriptions that compete for the same prompts"),
    ...section("Duplicates", duplicates),
  ];
}

function findingLines({ severity, file, line, rule, message, evidence, waived }: ReportedFinding): string[] {
  const indent = " ".repeat(10);
  return [
    `${PAINT[severity](severity.padEnd(8))}  ${safe(file)}:${line}  ${kleur.dim(rule)}`,
    indent + safe(waived === null ? message : `waived: ${waived}`),
    ...(evidence ? [indent + kleur.dim(`${rule === "hidden-text" ? "decoded: " : "> "}${safe(evidence)}`)] : []),
  ];
}

function findingSections(report: ScanReport, all: boolean, limit: number): string[] {
  const shown = report.findings.filter(
    (finding) =>
      counts(finding) &&
      (all || finding.severity !== "note" || finding.rule === "bom" || finding.rule === "unquoted-colon"),
  );
  const list = (title: string, findings: ReportedFinding[]): string[] => {
    const severe = findings.filter(({ severity }) => severity === "high" || severity === "critical").length;
    return section(title, firstRows(findings, Math.max(limit, severe), findingLines));
  };
  const of = (category: string): ReportedFinding[] => shown.filter((finding) => finding.category === category);
  return [
    ...list("Lint", of("lint")),
    ...list("Broken references", of("reference")),
    ...list(
      "Waived",
      report.findings.filter((finding) => finding.waived !== null && finding.new !== false),
    ),
    ...list("Security", of("security")),
  ];
}

function closingLines({ summary, base }: ScanReport, isCut: boolean): string[] {
  const found = WORST_FIRST.filter((severity) => summary.findings[severity] > 0).map((severity) => {
    const count = summary.findings[severity];
    return PAINT[severity](severity === "note" ? plural(count, "note") : `${count} ${severity}`);
  });
  const findings = `${base ? "New findings" : "Findings"}: ${found.join(", ") || "none"}`;
  const tax = `${plural(summary.skills, "skill")}, about ${grouped(summary.tokens.always)} tokens always loaded`;
  const next =
    summary.findings.high + summary.findings.critical > 0
      ? `Read each high or critical flag, then remove its cause or waive it: ${ownCommand()} skills scan --help`
      : `To see whether a skill fires: ${ownCommand()} skills trigger SKILL`;
  return [
    `${tax}. ${findings}${summary.waived > 0 ? `; ${summary.waived} waived` : ""}.`,
    ...(isCut ? [kleur.dim("Add --all for every row and note.")] : []),
    kleur.dim(next),
  ];
}

export function renderTerminal(report: ScanReport, { all }: TerminalOptions): string {
  if (report.skills.length === 0 && !report.base) {
    return `No agent has a skill installed here. To scan a folder: ${ownCommand()} skills scan PATH\n`;
  }
  const body = (everything: boolean): string[] => {
    const limit = everything ? Number.POSITIVE_INFINITY : ROWS;
    return [
      ...taxSections(report, limit),
      ...overlapSections(report, limit),
      ...findingSections(report, everything, limit),
    ];
  };
  const lines = body(all);
  const isCut = !all && (report.summary.findings.note > 0 || lines.some((line) => line.includes("… and ")));
  return `${[...lines, ...closingLines(report, isCut)].join("\n")}\n`;
}
