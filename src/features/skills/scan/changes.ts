import type { Finding } from "./findings.js";
import type { Tax } from "./inspect.js";

/** A scan treats a skill, and a file that is no part of one, alike in these. */
export interface Scanned {
  name: string;
  folder: string;
  real: string;
  digest: string;
  tokens: Tax;
  findings: Finding[];
}

interface Change<Item> {
  item: Item;
  change: "added" | "removed" | "changed";
  /** This is the current count minus that at the base. */
  tokens: Tax;
}

export const NO_TAX: Tax = { always: 0, activation: 0, resources: 0 };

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

/** Lists what changed since the base, and the new findings. What only moved is matched by `keyOf`. */
export function compareScans<Item extends Scanned>(
  base: Item[],
  now: Item[],
  keyOf: (item: Item) => string,
): { changes: Change<Item>[]; added: Set<Finding> } {
  const byPath = new Map(base.map((item) => [item.real, item]));
  const kept = new Set(now.map(({ real }) => real));
  const gone = new Set(base.filter(({ real }) => !kept.has(real)));
  const changes: Change<Item>[] = [];
  const added = new Set<Finding>();
  for (const item of now) {
    const before = byPath.get(item.real) ?? [...gone].find((other) => keyOf(other) === keyOf(item));
    if (before) gone.delete(before);
    if (before?.digest !== item.digest) {
      const tokens = subtract(item.tokens, before?.tokens ?? NO_TAX);
      changes.push({ item, change: before ? "changed" : "added", tokens });
    }
    const known = (before?.findings ?? []).map(identityOf);
    for (const finding of item.findings) {
      const at = known.indexOf(identityOf(finding));
      if (at < 0) added.add(finding);
      else known.splice(at, 1);
    }
  }
  for (const item of gone) changes.push({ item, change: "removed", tokens: subtract(NO_TAX, item.tokens) });
  return { changes, added };
}
