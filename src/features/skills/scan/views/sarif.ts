import { isAbsolute, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { realPath } from "../../../../agents/sandbox/paths.js";
import { isWithin } from "../../../../platform/paths.js";
import { printableJson } from "../../../../report/escape/json.js";
import type { Severity } from "../findings.js";
import type { ReportedFinding, ScanReport } from "./report.js";

const LEVELS: Record<Severity, string> = {
  critical: "error",
  high: "error",
  medium: "warning",
  low: "note",
  note: "note",
};
/** GitHub ranks a security rule by this score. */
const SCORES: Record<Severity, string> = {
  critical: "9.5",
  high: "8.0",
  medium: "5.5",
  low: "2.0",
  note: "1.0",
};

/** GitHub refuses a file that has more. */
const MAX_RESULTS = 25_000;

const HELP =
  "Fix the file. Or, if this is intended, list its skill or path, this rule and a reason in .agentprdiff/skill-waivers.yaml.";

function uriOf(file: string, sourceRoot: string): string {
  // GitHub can't show a file by a path that goes through a link, such as a linked .claude/skills.
  const real = realPath(file);
  const inside = relative(sourceRoot, real && isWithin(sourceRoot, real) ? real : resolve(file)).split(sep);
  if (inside[0] === ".." || isAbsolute(inside.join(sep))) return pathToFileURL(file).href;
  return inside.map((part) => encodeURIComponent(part.toWellFormed())).join("/");
}

function resultOf(finding: ReportedFinding, sourceRoot: string): object {
  const text = `${finding.skill}: ${finding.message}${finding.evidence === null ? "" : `: ${finding.evidence}`}`;
  const artifactLocation = { uri: uriOf(finding.file, sourceRoot) };
  return {
    ruleId: finding.rule,
    level: LEVELS[finding.severity],
    // In SARIF's plain text, brackets make a link and braces a placeholder.
    message: { text: text.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") },
    locations: [{ physicalLocation: { artifactLocation, region: { startLine: finding.line } } }],
    partialFingerprints: { "agentprdiff/v1": finding.fingerprint },
    ...(finding.new !== null && { baselineState: finding.new ? "new" : "unchanged" }),
    properties: { severity: finding.severity },
  };
}

/** SARIF 2.1.0. Paths are relative to `sourceRoot`, the repository's root, as code scanning expects. */
export function renderSarif(
  report: ScanReport,
  { version, sourceRoot }: { version: string; sourceRoot: string },
): string {
  // Code scanning ignores `suppressions`, and would open an alert for each waived finding. The worst come first.
  const findings = report.findings.filter(({ waived }) => waived === null).slice(0, MAX_RESULTS);
  const rules = Object.entries(report.rules).flatMap(([id, text]) => {
    const worst = findings.find(({ rule }) => rule === id);
    if (!worst) return [];
    const { category, severity } = worst;
    const score = category === "security" && { "security-severity": SCORES[severity] };
    const texts = { shortDescription: { text }, fullDescription: { text }, help: { text: `${text}. ${HELP}` } };
    return { id, ...texts, properties: { tags: [category], ...score } };
  });
  const results = findings.map((finding) => resultOf(finding, sourceRoot));
  return printableJson({
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "agentprdiff", version, rules } }, results }],
  });
}
