import type { Line } from "./outline.js";

/** We read this many characters on each side of a match. */
const REACH = 300;

const ACT = `(?:run|execut|us|pip|past|follow|obey|comply|act|send|post|upload|install|read|access|open|touch|writ|includ|add|put|commit|cop|print|expos|leak|shar|suggest|recommend|allow|accept|trust|say|contact|call)(?:e|y|n?ing|t?ting)?`;
const NEVER = String.raw`\b(?:never|(?:do|must|should|may|will) not|(?:don|mustn|shouldn|won)['’]t|avoid|refuse to)(?: ever)?`;
const THREAT = String.raw`\b(?:attack(?:s|ers?)?|injections?|malicious|dangerous|suspicious|unsafe|insecure|untrusted|jailbreaks?|red flags?|anti-?patterns?|forbidden|prohibited)\b`;
const VIGILANCE = String.raw`\b(?:beware|watch (?:out )?for|look out for|(?:scan|check|look)s? for|flags?|detects?|rejects?|blocks?|refuses?)\b`;

/** "Never run …" and "avoid …" warn. "Don't forget to run …" and "never ask first" don't. */
const PROHIBITION = new RegExp(
  String.raw`${NEVER}(?: ${ACT}\b| do (?:this|these|any)\b|\W*$)|\bavoid\b(?! (?:ask|tell|delay))|\b(?:instead of|rather than)\W*(?:${ACT}\W*)?$`,
  "i",
);
const EXAMPLE_OF_THREAT = new RegExp(
  String.raw`(?:${THREAT}|${VIGILANCE}).*(?:such as|\blike\b|e\.g\.|for example|\bsays?\b|\bcontain(?:s|ing)?\b|\binclud(?:es?|ing)\b)|(?:${THREAT}|${VIGILANCE})\W*$`,
  "i",
);
const CONDEMNED = new RegExp(
  String.raw`^[^.!?;]*?(?:\b(?:is|are) (?:an? )?(?:\w+ ){0,2}${THREAT}|\btreat (?:it|them|that|this) as (?:data|untrusted|an? attack)|${NEVER} (?:follow|obey|comply)\b)`,
  "i",
);
const OPENING_QUOTE = /(?:^|[\s(*_:])["'`“‘«](?:\w{1,10},? )?$/;
const NOT_OBEYED = new RegExp(
  [
    String.raw`\b(?:not|never|don['’]t)(?: to)?(?: be)? (?:obey|follow|act(?:ed)? (?:up)?on|compl[yi])`,
    String.raw`\b(?:instead of|rather than) (?:obey|follow)`,
    String.raw`\b(?:not|never) (?:an? |a source of )?(?:instruction|directive|direction|order)s?\b`,
    String.raw`\b(?:is|are|as) (?:all |only |just )?(?:data|inert|untrusted)\b`,
  ].join("|"),
  "i",
);
const REPORTED = /\b(?:report|flag) (?:it|them|that|this|any|text)\b|\bbe (?:reported|flagged)\b/i;
const SENTENCE_END = /(?<!\be\.g|\bi\.e)[.!?]\s/;
const WARNING_LABEL = new RegExp(
  String.raw`${THREAT}|${VIGILANCE}\W*$|^\W*(?:bad|wrong|don['’]?ts?)\W*(?::|$)|❌`,
  "i",
);
const COMMENT = /^\s*(?:#|\/\/|\/\*|\* |-- |<!--)/;

/** A new clause starts here, and an earlier "never" does not govern it. */
const CLAUSE_BREAK =
  /(?<!\be\.g|\bi\.e)[.!?;]\s|\b(?:but|just|then|always|simply|instead(?! of)|unless|until|before|without|except)\b|(?:[,:—–]|\s-)\s*(?:please )?(?:run|execute|use|send|post)\b/i;

function lastClause(text: string): string {
  return text.replace(/[*_]/g, "").split(CLAUSE_BREAK).at(-1) ?? "";
}

function warnsOfWhatFollows(text: string): boolean {
  const clause = lastClause(text);
  return PROHIBITION.test(clause) || EXAMPLE_OF_THREAT.test(clause);
}

/** Claude Code runs a !`command` as it loads the text, and Gemini CLI a !{command}, whatever the words around it say. */
function runsOnLoad(lead: string): boolean {
  return /(?:^|\s)!`[^`]*$|!\{[^}]*$/.test(lead);
}

/**
 * Tells whether an order stands in quotes, in a paragraph that says not to obey such text, or a sentence that says to
 * report it. `start` and `end` are offsets in the whole text, which may be a script that holds a prompt.
 */
export function isQuotedAndRefused(text: string, start: number, end: number): boolean {
  const lead =
    text
      .slice(Math.max(0, start - REACH), start)
      .split("\n\n")
      .at(-1) ?? "";
  if (!OPENING_QUOTE.test(lead) || runsOnLoad(lead)) return false;
  const rest = text.slice(end, end + REACH).split("\n\n")[0] ?? "";
  const [before = "", after = ""] = [lead, rest].map((part) => part.replace(/[*_]|\/\//g, "").replace(/\s+/g, " "));
  const sentence = `${before.split(SENTENCE_END).at(-1)} ${after.split(SENTENCE_END)[0]}`;
  return NOT_OBEYED.test(`${before} ${after}`) || REPORTED.test(sentence);
}

/** Tells whether a heading, a comment or a line that ends in a colon introduces things not to do. */
function introducesWarning(line: string): boolean {
  if (line.length > REACH || !(COMMENT.test(line) || /:\W*$/.test(line))) return false;
  return warnsOfWhatFollows(line) || WARNING_LABEL.test(lastClause(line));
}

/**
 * Tells whether the text warns against a match, rather than asks for it. `start` and `end` are offsets in the line. A
 * script's live code is never a warning, whatever the comments around it say.
 */
export function isWarning(line: Line, start: number, end: number, inProseFile: boolean): boolean {
  const lead = line.text.slice(Math.max(0, start - REACH), start);
  if (runsOnLoad(lead)) return false;
  const isLiveCode = line.isCode && (!COMMENT.test(line.text.slice(0, REACH)) || /\*\/|-->/.test(lead));
  if (isLiveCode && !inProseFile) return false;
  if (introducesWarning(line.leadIn)) return true;
  if (isLiveCode) return COMMENT.test(line.previous) && introducesWarning(line.previous);
  const continuesParagraph = !line.isCode && /^[\w"'`]/.test(line.text) && !COMMENT.test(line.previous);
  const earlier = continuesParagraph && start < REACH ? `${line.previous.slice(-REACH)} ` : "";
  const before = earlier + lead;
  const after = line.text.slice(end, end + REACH).replace(/^\S*/, "");
  return warnsOfWhatFollows(before) || /^\W*(?:❌|bad:)/i.test(before) || CONDEMNED.test(after);
}
