import { KNOWN_AGENTS } from "../../../../agents/coding/table.js";
import { ownCommand } from "../../../../platform/own-command.js";
import { grouped, plural, truncate } from "../../../../platform/text.js";
import { type Text, table } from "../../../../report/document.js";
import { escapeTerminal } from "../../../../report/escape/terminal.js";
import { documentLines } from "../../../../report/terminal/document.js";
import { narrower } from "../../../../report/terminal/layout.js";
import { type Ink, paint, type TerminalStyle } from "../../../../report/terminal/style.js";
import { sumTax } from "../changes.js";
import type { Severity } from "../findings.js";
import type { Tax } from "../inspect.js";
import { counts, type ReportedFinding, type ScanReport, WORST_FIRST } from "./report.js";

interface View extends TerminalStyle {
  /** Lists every row, and the notes. */
  all: boolean;
}

/** Without `--all`, a section has at most this many rows. High and critical flags are never cut. */
const ROWS = 15;

const NAMES_ONLY = KNOWN_AGENTS.filter(({ skills }) => skills.namesOnly).map(({ name }) => name);

const INKS: Record<Severity, Ink[]> = {
  critical: ["red", "bold"],
  high: ["red"],
  medium: ["yellow"],
  low: ["cyan"],
  note: ["dim"],
};

const dim = (view: View, text: string): string => paint(view, text, "dim");
const bold = (view: View, text: string): string => paint(view, text, "bold");
const rowsOf = ({ all }: View): number => (all ? Number.POSITIVE_INFINITY : ROWS);
const safe = (text: string): string => escapeTerminal(text, { oneLine: true });
const label = (name: string): string => safe(truncate(name, 64));
const endOf = (path: string): string => (path.length > 64 ? `…${path.slice(-63).toWellFormed()}` : path);
const more = (count: number): string => `… and ${grouped(count)} more`;
const signed = (count: number): string => `${count > 0 ? "+" : ""}${grouped(count)}`;

function section(view: View, title: string, lines: string[], aside = ""): string[] {
  if (lines.length === 0) return [];
  return [`${bold(view, title)}${aside && dim(view, `  ${aside}`)}`, ...lines.map((line) => `  ${line}`), ""];
}

function firstRows<Row>(
  view: View,
  rows: Row[],
  render: (row: Row) => string | string[],
  { total = rows.length, atLeast = 0 } = {},
): string[] {
  const shown = rows.slice(0, Math.max(atLeast, rowsOf(view)));
  return [...shown.flatMap(render), ...(total > shown.length ? [dim(view, more(total - shown.length))] : [])];
}

type TaxRow = { name: string; tokens: Tax; note: string };

function taxTable(view: View, rows: TaxRow[], format: (count: number) => string, what = "Skill"): string[] {
  const total = sumTax(rows.map(({ tokens }) => tokens));
  if (rows.length === 0) return [];
  const figures = ({ always, activation, resources }: Tax): string[] => [always, activation, resources].map(format);
  const shown = rows.slice(0, rowsOf(view));
  const cells: Text[][] = [
    ...shown.map(({ name, tokens, note }): Text[] => [
      truncate(name, 64),
      ...figures(tokens),
      { text: note, tone: "plain" },
    ]),
    ...(rows.length > shown.length ? [[{ text: more(rows.length - shown.length), tone: "plain" as const }]] : []),
    ["in all", ...figures(total)].map((text) => ({ text, strong: true })),
  ];
  const head = [what, "Always", "Activation", "Resources", ""];
  return documentLines(table({ head, rows: cells, figuresFrom: 1, hasNotes: true }), narrower(view, 2));
}

function taxSections({ base, skills, files, plugins, agents, tokenizer }: ScanReport, view: View): string[] {
  const aside = `estimated tokens (${tokenizer})`;
  if (base) {
    const title = `Since ${safe(base.ref)} (merge base ${base.commit.slice(0, 7)})`;
    const rows = [
      ...base.skills.map((skill) => ({ ...skill, note: skill.change })),
      ...base.files.map(({ path, tokens, change }) => ({ name: endOf(path), tokens, note: change })),
    ];
    if (rows.length === 0) return section(view, title, ["No skill, plugin or instruction file changed."]);
    return section(view, title, taxTable(view, rows, signed, base.files.length > 0 ? "Skill or file" : "Skill"), aside);
  }
  const rows = skills.map((skill) => ({ ...skill, note: skill.scope ?? "" }));
  const byAgent = agents.map(({ agent, always, skills: count, files_always }): Text[] => [
    agent,
    ...[always + files_always, always, files_always, count].map(grouped),
    { text: NAMES_ONLY.includes(agent) ? "skills by name only" : "", tone: "plain" },
  ]);
  const agentTable = table({
    head: ["Agent", "Always", "In skills", "In files", "Skills", ""],
    rows: byAgent,
    figuresFrom: 1,
    hasNotes: true,
  });
  const fileRows = files
    .filter(({ plugin, tokens }) => plugin === null && tokens.always + tokens.activation + tokens.resources > 0)
    .map(({ path, tokens, kind }) => ({ name: endOf(path), tokens, note: kind }));
  const pluginRows = plugins.map((plugin) => ({
    ...plugin,
    note: `${plural(plugin.skills, "skill")}, ${plural(plugin.files, "other file")}`,
  }));
  return [
    ...section(view, "Context tax", taxTable(view, rows, grouped), aside),
    ...section(view, "Instructions, commands and subagents", taxTable(view, fileRows, grouped, "File"), aside),
    ...section(view, "Plugins", taxTable(view, pluginRows, grouped, "Plugin"), "with their skills"),
    ...section(
      view,
      "In every request",
      documentLines(agentTable, narrower(view, 2)),
      "without the skills that an agent skips or shadows",
    ),
  ];
}

function runSections({ files, base }: ScanReport, view: View): string[] {
  const changed = base && new Set(base.files.map(({ path }) => path));
  const running = files.filter(
    ({ path, hooks, mcp_servers }) => hooks.length + mcp_servers.length > 0 && (changed?.has(path) ?? true),
  );
  const lines = firstRows(view, running, ({ path, hooks, mcp_servers }) => {
    const parts = [
      hooks.length > 0 && `hooks: ${hooks.join(", ")}`,
      mcp_servers.length > 0 && `servers: ${mcp_servers.join(", ")}`,
    ];
    return `${safe(path)}  ${dim(view, safe(truncate(parts.filter(Boolean).join("; "), 200)))}`;
  });
  return section(view, "Hooks and MCP servers", lines, "what they add to a request is not counted");
}

function overlapSections(report: ScanReport, view: View): string[] {
  const changed = report.base && new Set(report.base.skills.map(({ path }) => path));
  const matters = ({ paths }: { paths: string[] }): boolean => !changed || paths.some((path) => changed.has(path));
  const pairs = report.collisions.filter(matters);
  const collisions = firstRows(
    view,
    pairs,
    ({ similarity, skills, shared_terms }) =>
      `${similarity.toFixed(2)}  ${skills.map(label).join(" ↔ ")}  ${dim(view, safe(shared_terms.join(", ")))}`,
    { total: changed ? pairs.length : report.summary.collisions },
  );
  const duplicates = firstRows(view, report.duplicates.filter(matters), ({ kind, name, paths }) => [
    `${label(name)}: ${kind === "copy" ? `${paths.length} copies of one skill` : `${paths.length} skills with one name`}`,
    ...firstRows(view, paths, (path) => dim(view, safe(path))).map((line) => `  ${line}`),
  ]);
  return [
    ...section(view, "Collisions", collisions, "descriptions that compete for the same prompts"),
    ...section(view, "Duplicates", duplicates),
  ];
}

function findingLines(
  view: View,
  { severity, file, line, rule, message, evidence, waived }: ReportedFinding,
): string[] {
  const indent = " ".repeat(10);
  return [
    `${paint(view, severity.padEnd(8), ...INKS[severity])}  ${safe(file)}:${line}  ${dim(view, rule)}`,
    indent + safe(waived === null ? message : `waived: ${waived}`),
    ...(evidence ? [indent + dim(view, `${rule === "hidden-text" ? "decoded: " : "> "}${safe(evidence)}`)] : []),
  ];
}

function findingSections(report: ScanReport, view: View): string[] {
  const shown = report.findings.filter(
    (finding) =>
      counts(finding) &&
      (view.all || finding.severity !== "note" || finding.rule === "bom" || finding.rule === "unquoted-value"),
  );
  const list = (title: string, findings: ReportedFinding[]): string[] => {
    const severe = findings.filter(({ severity }) => severity === "high" || severity === "critical").length;
    return section(
      view,
      title,
      firstRows(view, findings, (finding) => findingLines(view, finding), { atLeast: severe }),
    );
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

function closingLines({ summary, base }: ScanReport, view: View, isCut: boolean): string[] {
  const found = WORST_FIRST.filter((severity) => summary.findings[severity] > 0).map((severity) => {
    const count = summary.findings[severity];
    return paint(view, severity === "note" ? plural(count, "note") : `${count} ${severity}`, ...INKS[severity]);
  });
  const findings = `${base ? "New findings" : "Findings"}: ${found.join(", ") || "none"}`;
  const others = summary.files > 0 ? ` and ${plural(summary.files, "other file")}` : "";
  const tax = `${plural(summary.skills, "skill")}${others}, about ${grouped(summary.tokens.always + summary.file_tokens.always)} tokens always loaded`;
  const next =
    summary.findings.high + summary.findings.critical > 0
      ? `Read each high or critical flag, then remove its cause or waive it: ${ownCommand()} skills scan --help`
      : `To see whether a skill fires: ${ownCommand()} skills trigger SKILL`;
  return [
    `${tax}. ${findings}${summary.waived > 0 ? `; ${summary.waived} waived` : ""}.`,
    ...(isCut ? [dim(view, "Add --all for every row and note.")] : []),
    dim(view, next),
  ];
}

export function renderTerminal(report: ScanReport, view: View): string {
  if (report.skills.length + report.files.length === 0 && !report.base) {
    return `No agent has a skill, a plugin or an instruction file here. To scan a folder: ${ownCommand()} skills scan PATH\n`;
  }
  const lines = [taxSections, runSections, overlapSections, findingSections].flatMap((sections) =>
    sections(report, view),
  );
  const isCut = !view.all && (report.summary.findings.note > 0 || lines.some((line) => line.includes("… and ")));
  return `${[...lines, ...closingLines(report, view, isCut)].join("\n")}\n`;
}
