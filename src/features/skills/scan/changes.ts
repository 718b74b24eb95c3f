import type { Finding } from "./findings.js";
import type { Tax } from "./inspect.js";
import type { ScannedSkill } from "./scan.js";

export interface SkillChange {
  skill: ScannedSkill;
  change: "added" | "removed" | "changed";
  /** This is the current count minus that at the base. */
  tokens: Tax;
}

const NO_TAX: Tax = { always: 0, activation: 0, resources: 0 };

export function sumTax(taxes: Tax[]): Tax {
  const sum = (key: keyof Tax): number => taxes.reduce((total, tax) => total + tax[key], 0);
  return { always: sum("always"), activation: sum("activation"), resources: sum("resources") };
}

function subtract(now: Tax, base: Tax): Tax {
  const less = (key: keyof Tax): number => now[key] - base[key];
  return { always: less("always"), activation: less("activation"), resources: less("resources") };
}

/** A finding keeps its identity after edits around it, so this leaves out its line and any numbers in its message. */
export function identityOf({ rule, severity, file, evidence, message }: Finding): string {
  return JSON.stringify([rule, severity, file, evidence ?? message.replace(/\b\d+\b/g, "")]);
}

/** Lists the changed skills and the new findings since the base. A skill that only moved is matched by its name. */
export function compareScans(
  base: ScannedSkill[],
  now: ScannedSkill[],
): { changes: SkillChange[]; added: Set<Finding> } {
  const byFolder = new Map(base.map((skill) => [skill.real, skill]));
  const kept = new Set(now.map(({ real }) => real));
  const gone = new Set(base.filter(({ real }) => !kept.has(real)));
  const changes: SkillChange[] = [];
  const added = new Set<Finding>();
  for (const skill of now) {
    const before = byFolder.get(skill.real) ?? [...gone].find(({ name }) => name === skill.name);
    if (before) gone.delete(before);
    if (before?.digest !== skill.digest) {
      const tokens = subtract(skill.tokens, before?.tokens ?? NO_TAX);
      changes.push({ skill, change: before ? "changed" : "added", tokens });
    }
    const known = (before?.findings ?? []).map(identityOf);
    for (const finding of skill.findings) {
      const at = known.indexOf(identityOf(finding));
      if (at < 0) added.add(finding);
      else known.splice(at, 1);
    }
  }
  for (const skill of gone) changes.push({ skill, change: "removed", tokens: subtract(NO_TAX, skill.tokens) });
  return { changes, added };
}
