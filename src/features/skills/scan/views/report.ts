import { type Category, SEVERITIES, type Severity } from "../findings.js";
import type { Tax } from "../inspect.js";

export interface ReportedFinding {
  rule: string;
  category: Category;
  severity: Severity;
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
  agents: { agent: string; skills: number; always: number }[];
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
