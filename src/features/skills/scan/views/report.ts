/** Tokens, as estimates. */
export interface ReportedTax {
  always: number;
  activation: number;
  resources: number;
}

export type ReportedSeverity = "note" | "low" | "medium" | "high" | "critical";

export interface ReportedFinding {
  rule: string;
  category: "security" | "lint" | "reference" | "duplicate";
  severity: ReportedSeverity;
  skill: string;
  /** Relative to the working folder where it lies within; else absolute. */
  file: string;
  line: number;
  message: string;
  evidence: string | null;
  /** The waiver's reason. */
  waived: string | null;
  /** Whether the base lacks it; `null` with no base. */
  new: boolean | null;
  /** Stable while lines move. */
  fingerprint: string;
}

/** What `skills scan --json` prints, and what every other format is made from. */
export interface ScanReport {
  format_version: 1;
  tokenizer: string;
  tokens_are_estimates: true;
  summary: {
    skills: number;
    tokens: ReportedTax;
    /** Those that count for `--fail-on`: not waived and, with a base, new. */
    findings: Record<ReportedSeverity, number>;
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
    tokens: ReportedTax;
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
    tokens: ReportedTax;
    skills: { name: string; path: string; change: "added" | "removed" | "changed"; tokens: ReportedTax }[];
  } | null;
  warnings: string[];
}

export const WORST_FIRST: readonly ReportedSeverity[] = ["critical", "high", "medium", "low", "note"];

/** Whether a finding counts for the summary and for `--fail-on`. */
export function counts(finding: ReportedFinding): boolean {
  return finding.waived === null && finding.new !== false;
}

/** How many findings count at a severity or above it. */
export function countAtOrAbove(report: ScanReport, floor: ReportedSeverity): number {
  const severities = WORST_FIRST.slice(0, WORST_FIRST.indexOf(floor) + 1);
  return severities.reduce((sum, severity) => sum + report.summary.findings[severity], 0);
}
