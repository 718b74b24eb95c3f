/** They run from least to most severe. A `note` fails no scan. */
export const SEVERITIES = ["note", "low", "medium", "high", "critical"] as const;
export type Severity = (typeof SEVERITIES)[number];

export type Category = "security" | "lint" | "reference" | "duplicate";

/** Each rule has a category, and a line on what it looks for. */
export const RULES = {
  "hidden-text": ["security", "Text hidden in invisible Unicode characters"],
  "pipe-to-shell": ["security", "A download that is run unseen"],
  "instruction-override": ["security", "An order to drop other instructions, or to hide something from the user"],
  exfiltration: ["security", "An endpoint or a command that carries data off the machine"],
  "credential-path": ["security", "A path where credentials are kept"],
  "bidi-control": ["security", "Characters that show text in another order than it is read in"],
  "outside-link": ["security", "A symbolic link that leaves the skill"],
  "not-scanned": ["security", "Content that the scan could not read"],
  "front-matter": ["lint", "Front matter that is missing or is not YAML"],
  "unquoted-value": ["lint", "A value that YAML needs in quotes, such as one with a colon"],
  bom: ["lint", "A byte order mark"],
  name: ["lint", "A name that the specification does not allow"],
  description: ["lint", "A description that is missing or too long"],
  "optional-field": ["lint", "An optional field of the wrong type or length"],
  "unknown-key": ["lint", "A key that the specification does not define"],
  "long-body": ["lint", "A SKILL.md over the advised size"],
  "deep-reference": ["lint", "A file that is reached only through another reference"],
  "broken-reference": ["reference", "A reference to a file that is not there"],
  "duplicate-skill": ["duplicate", "One skill installed twice"],
  "duplicate-name": ["duplicate", "Different skills with one name"],
} as const satisfies Record<string, readonly [Category, string]>;
export type Rule = keyof typeof RULES;

export interface Finding {
  rule: Rule;
  severity: Severity;
  /** The path is relative to the skill's folder, with forward slashes. */
  file: string;
  line: number;
  message: string;
  /** This is the text that was found, with keys masked. Hidden text is decoded. */
  evidence?: string;
  /** This is the waiver's reason. A waived finding fails nothing. */
  waived?: string;
}

export function worstFirst(left: { severity: Severity }, right: { severity: Severity }): number {
  return SEVERITIES.indexOf(right.severity) - SEVERITIES.indexOf(left.severity);
}
