import { sha256 } from "../../../platform/json.js";
import { displayPath } from "../../../platform/paths.js";
import type { ScannedFile } from "./agent-files/inspect.js";
import { reportFile, reportPlugins, withFileTax } from "./agent-files/report.js";
import { compareScans, identityOf, type Scanned, sumTax } from "./changes.js";
import { findCollisions } from "./collisions.js";
import { type Finding, RULES, type Rule, SEVERITIES, worstFirst } from "./findings.js";
import type { Tax } from "./inspect.js";
import { canCompete, type Duplicate, type ScannedSkill, taxByAgent } from "./scan.js";
import { TOKENIZER } from "./tokens.js";
import { counts, type ReportedFinding, type ScanReport } from "./views/report.js";

/** This is the same scan, made at the merge base. */
export type Base = { ref: string; commit: string; skills: ScannedSkill[]; files: ScannedFile[] };

function heaviestFirst({ tokens: left }: { tokens: Tax }, { tokens: right }: { tokens: Tax }): number {
  return right.always - left.always || right.activation - left.activation;
}

function reportFindings(skill: Scanned, path: string, added: Set<Finding> | undefined): ReportedFinding[] {
  return skill.findings.map((finding) => ({
    rule: finding.rule,
    category: RULES[finding.rule][0],
    severity: finding.severity,
    skill: skill.name,
    file: path === "." ? finding.file : `${path}/${finding.file}`,
    line: finding.line,
    message: finding.message,
    evidence: finding.evidence ?? null,
    waived: finding.waived ?? null,
    new: added?.has(finding) ?? null,
    fingerprint: sha256(skill.name + identityOf(finding)).slice(0, 16),
  }));
}

export function buildReport(
  { skills, files, duplicates }: { skills: ScannedSkill[]; files: ScannedFile[]; duplicates: Duplicate[] },
  base: Base | undefined,
  threshold: number,
  warnings: string[],
): ScanReport {
  const paths = new Map([...skills, ...(base?.skills ?? [])].map((skill) => [skill, displayPath(skill.folder)]));
  const pathOf = (skill: ScannedSkill): string => paths.get(skill) as string;
  const at = (index: number): ScannedSkill => skills[index] as ScannedSkill;
  const { collisions, total } = findCollisions(skills, threshold, (left, right) => canCompete(at(left), at(right)));
  const { changes = [], added } = base ? compareScans(base.skills, skills, ({ name }) => name) : {};
  const inFiles = base && compareScans(base.files, files, ({ digest }) => digest);
  const findings = [
    ...skills.flatMap((skill) => reportFindings(skill, pathOf(skill), added)),
    ...files.flatMap((file) => reportFindings(file, displayPath(file.folder), inFiles?.added)),
  ].sort(worstFirst);
  const tally = SEVERITIES.map((level) => [
    level,
    findings.filter((found) => found.severity === level && counts(found)).length,
  ]);
  return {
    format_version: 1,
    tokenizer: TOKENIZER,
    tokens_are_estimates: true,
    summary: {
      skills: skills.length,
      tokens: sumTax(skills.map(({ tokens }) => tokens)),
      files: files.length,
      file_tokens: sumTax(files.map(({ tokens }) => tokens)),
      findings: Object.fromEntries(tally),
      waived: findings.filter(({ waived }) => waived !== null).length,
      collisions: total,
    },
    skills: skills.toSorted(heaviestFirst).map((skill) => {
      const { name, description, agents, tokens, seenFrom } = skill;
      return { name, description, path: pathOf(skill), scope: seenFrom[0]?.root.scope ?? null, agents, tokens };
    }),
    files: files.toSorted(heaviestFirst).map(reportFile),
    plugins: reportPlugins(files, skills).sort(heaviestFirst),
    agents: withFileTax(taxByAgent(skills), files),
    collisions: collisions.map(({ pair, similarity, terms }) => ({
      skills: pair.map((index) => at(index).name),
      paths: pair.map((index) => pathOf(at(index))),
      similarity,
      shared_terms: terms,
    })),
    duplicates: duplicates.map(({ kind, name, skills: group }) => ({ kind, name, paths: group.map(pathOf) })),
    findings,
    rules: Object.fromEntries(findings.map(({ rule }) => [rule, RULES[rule as Rule][1]])),
    base: base
      ? {
          ref: base.ref,
          commit: base.commit,
          tokens: sumTax(changes.map(({ tokens }) => tokens)),
          skills: changes
            .sort(heaviestFirst)
            .map(({ item, change, tokens }) => ({ name: item.name, path: pathOf(item), change, tokens })),
          files: (inFiles?.changes ?? [])
            .sort(heaviestFirst)
            .map(({ item, change, tokens }) => ({ kind: item.kind, path: displayPath(item.path), change, tokens })),
        }
      : null,
    warnings,
  };
}
