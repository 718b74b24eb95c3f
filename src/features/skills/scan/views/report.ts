/** These token counts are estimates. */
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
  /** The path is relative to the working folder if it lies within it, and absolute otherwise. */
  file: string;
  line: number;
  message: string;
  evidence: string | null;
  /** The waiver's reason. */
  waived: string | null;
  /** Whether the base lacks it; `null` with no base. */
  new: boolean | null;
  /** This stays the same when lines move. */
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
    /** The findings that count for `--fail-on`. They are not waived and, if there is a base, are new. */
    findings: Record<ReportedSeverity, number>;
    waived: number;
    /** All colliding pairs, listed or not. */
    collisions: number;
  };
  /** The skill with the most tokens comes first. */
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
  /** The worst finding comes first. */
  findings: ReportedFinding[];
  /** A description of each rule that has a finding. */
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
