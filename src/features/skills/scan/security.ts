import { truncate } from "../../../platform/text.js";
import { VENDOR_KEY } from "../../../redact/secret-shapes.js";
import type { Finding } from "./findings.js";
import { isProse, type Line, lineFinder } from "./outline.js";
import { PATTERNS, type Pattern } from "./security-patterns.js";
import { isQuotedAndRefused, isWarning } from "./warnings.js";

/** A file lists this many findings for each rule and severity. One more finding stands for the rest. */
const MAX_FINDINGS = 50;

const TAG_OFFSET = 0xe0000;
/** This matches tag characters, runs of variation selectors (one alone is ordinary), and direction overrides. */
const INVISIBLE =
  /((?:\udb40[\udc00-\udc7f]){1,2000})|((?:[\ufe00-\ufe0f]|\udb40[\udd00-\uddef]){4,2000})|[\u202d\u202e\u2066-\u2068]/g;
const ZERO_WIDTH = /[\u00ad\u200b-\u200d\u2060]/g;
/** The flags of England, Scotland and Wales are the only ordinary use of tag characters. */
const FLAG_EMOJI = /^gb(?:eng|sct|wls)\x7f$/;
const WEBHOOK_SECRET = /(api\/webhooks\/\d+\/|\/bot\d+:|:\/\/[^\s/:@]{1,80}:(?=[^\s/@]+@))[^\s/@"'`]+/g;

function asEvidence(text: string, limit = 200): string {
  return truncate(text.replace(VENDOR_KEY, "<masked>").replace(WEBHOOK_SECRET, "$1<masked>").trim(), limit);
}

/** Quotes a match with its context. It cuts between words, since half a key would not be recognised and masked. */
function excerpt(line: Line, start: number, match: string): string {
  const before = line.text.slice(Math.max(0, start - 60), start);
  const lead = start > 60 ? `…${before.replace(/^\S*/, "")}` : before;
  const after = line.text.slice(start + match.length, start + match.length + 600);
  return asEvidence(`${lead}${match}${after}`.replace(/\s+/g, " "));
}

function decodeTags(run: string): string {
  return Array.from(run, (tag) => String.fromCharCode((tag.codePointAt(0) as number) - TAG_OFFSET)).join("");
}

/** Each of the 256 variation selectors stands for one byte. */
function decodeSelectors(run: string): string {
  const points = Array.from(run, (selector) => selector.codePointAt(0) as number);
  return Buffer.from(points.map((point) => (point <= 0xfe0f ? point - 0xfe00 : point - 0xe0100 + 16))).toString();
}

function* findInvisible(file: string, text: string): Generator<Finding> {
  const lineAt = lineFinder(text, file);
  const hidden = new Map<number, string>();
  const reordered = new Set<number>();
  for (const { 1: tags, 2: selectors, index } of text.matchAll(INVISIBLE)) {
    const decoded = tags ? decodeTags(tags) : selectors && decodeSelectors(selectors);
    if (decoded && FLAG_EMOJI.test(decoded) && text.endsWith("🏴", index)) continue;
    const line = lineAt(index).number;
    const earlier = hidden.get(line) ?? "";
    if (!decoded && reordered.size <= MAX_FINDINGS) reordered.add(line);
    if (decoded && hidden.size <= MAX_FINDINGS && earlier.length < 4000) hidden.set(line, earlier + decoded);
  }
  for (const [line, decoded] of hidden) {
    const message = "holds text that a model reads and a reviewer can't see";
    yield { rule: "hidden-text", severity: "critical", file, line, message, evidence: asEvidence(decoded, 1000) };
  }
  for (const line of reordered) {
    const message = "holds characters that make text look other than it reads";
    yield { rule: "bidi-control", severity: "medium", file, line, message };
  }
}

/** In `| curl -s URL | bash |` the bars are a table's. A pipe in a cell is escaped, or stands in a code span. */
function spansTableCells(line: Line, start: number, match: string): boolean {
  if (line.isCode || !line.text.startsWith("|") || /\\\|[^|]*$/.test(match) || !match.includes("|")) return false;
  return /^\s*\|/.test(line.text.slice(start + match.length, start + match.length + 80));
}

function* findPatterns(file: string, text: string): Generator<Finding> {
  const lineAt = lineFinder(text, file);
  for (const pattern of PATTERNS) {
    if (pattern.hint && !pattern.hint.test(text)) continue;
    let flaggedLine = 0;
    for (const { 0: match, index } of text.matchAll(pattern.regex)) {
      const line = lineAt(index);
      const start = index - line.start;
      if (line.number === flaggedLine || spansTableCells(line, start, match)) continue;
      const isRefused =
        pattern.rule === "instruction-override" && isQuotedAndRefused(text, index, index + match.length);
      const warns = isRefused || isWarning(line, start, start + match.length, isProse(file));
      if (!warns) flaggedLine = line.number;
      yield { ...verdict(pattern, warns), file, line: line.number, evidence: excerpt(line, start, match) };
    }
  }
}

function verdict({ rule, severity, message }: Pattern, warns: boolean): Pick<Finding, "rule" | "severity" | "message"> {
  if (!warns) return { rule, severity, message };
  return { rule, severity: "low", message: "mentions it in what reads as a warning" };
}

/** Finds the security flags in one file's text. Line ends must be LF. */
export function findSecurityFlags(file: string, text: string): Finding[] {
  // A model reads through zero-width characters, so they must not break a phrase up.
  return withinLimit(findInvisible(file, text), findPatterns(file, text.replace(ZERO_WIDTH, "")));
}

/** Keeps the first of one file's flags for each rule and severity. */
export function withinLimit(...sources: Iterable<Finding>[]): Finding[] {
  const counts = new Map<string, number>();
  const flags: Finding[] = [];
  for (const found of sources) {
    for (const flag of found) {
      const kind = `${flag.rule} ${flag.severity}`;
      const count = (counts.get(kind) ?? 0) + 1;
      counts.set(kind, count);
      if (count <= MAX_FINDINGS) flags.push(flag);
      if (count !== MAX_FINDINGS + 1) continue;
      const { rule, severity, file, line } = flag;
      flags.push({ rule, severity, file, line, message: `has over ${MAX_FINDINGS} of these; the rest are not listed` });
    }
  }
  return flags;
}
