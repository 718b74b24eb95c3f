import type { FileKind } from "../agent-files/places.js";
import { type Category, SEVERITIES, type Severity } from "../findings.js";
import type { Tax } from "../inspect.js";

export interface ReportedFinding {
  rule: string;
  category: Category;
  severity: Severity;
  /** This is the skill's name or, for a file that is no part of one, its plugin's name or its own path. */
  skill: string;
  /** The path is relative to the working folder if it lies within it, and else absolute. */
  file: string;
  line: number;
  message: string;
  evidence: string | null;
  /** The waiver's reason. */
  waived: string | null;
  /** This is true if the base lacks the finding, and `null` if there is no base. */
  new: boolean | null;
  /** The fingerprint stays the same when lines move. */
  fingerprint: string;
}

/** What `skills scan --json` prints, and what every other format is made from. */
export interface ScanReport {
  format_version: 1;
  tokenizer: string;
  tokens_are_estimates: true;
  summary: {
    skills: number;
    tokens: Tax;
    /** These count the files that are no part of a skill. */
    files: number;
    file_tokens: Tax;
    /** These are the findings that count for `--fail-on`. They are not waived and, with a base, are new. */
    findings: Record<Severity, number>;
    waived: number;
    /** All colliding pairs, listed or not. */
    collisions: number;
  };
  /** Heaviest first. */
  skills: {
    name: string;
    description: string;
    path: string;
    scope: string | null;
    agents: string[];
    tokens: Tax;
  }[];
  /** Instruction files, commands, subagents, settings and the rest of each plugin, heaviest first. */
  files: {
    kind: FileKind;
    path: string;
    plugin: string | null;
    scope: string | null;
    agents: string[];
    tokens: Tax;
    /** The events that it has hooks for. */
    hooks: string[];
    mcp_servers: string[];
  }[];
  /** A plugin's tokens are those of its skills and files, which are also listed by themselves. */
  plugins: { name: string; path: string; skills: number; files: number; tokens: Tax }[];
  /** `always` counts an agent's skills, and `files_always` its other files. */
  agents: { agent: string; skills: number; always: number; files_always: number }[];
  collisions: { skills: string[]; paths: string[]; similarity: number; shared_terms: string[] }[];
  duplicates: { kind: "copy" | "name"; name: string; paths: string[] }[];
  /** Worst first. */
  findings: ReportedFinding[];
  /** What each rule that was met looks for. */
  rules: Record<string, string>;
  base: {
    ref: string;
    commit: string;
    tokens: Tax;
    skills: { name: string; path: string; change: "added" | "removed" | "changed"; tokens: Tax }[];
    files: { kind: FileKind; path: string; change: "added" | "removed" | "changed"; tokens: Tax }[];
  } | null;
  warnings: string[];
}

export const WORST_FIRST: readonly Severity[] = SEVERITIES.toReversed();

/** Whether a finding counts for the summary and for `--fail-on`. */
export function counts(finding: ReportedFinding): boolean {
  return finding.waived === null && finding.new !== false;
}

/** How many findings count at a severity or above it. */
export function countAtOrAbove(report: ScanReport, floor: Severity): number {
  const severities = WORST_FIRST.slice(0, WORST_FIRST.indexOf(floor) + 1);
  return severities.reduce((sum, severity) => sum + report.summary.findings[severity], 0);
}
