// Finds a credential that a sentence gives away, as in "your temporary password for the portal is Xk29-fjq".
import { isDistinctive, isStandIn, looksRandom } from "./secret-names.js";
import type { Span } from "./spans.js";

const NOUN =
  "(pass(?:word|phrase|code)|PIN(?: code| number)?|(?:api|secret|access|private|license) (?:key|token)|secret|token)";
/** Such as "for the portal" or "of ann@example.com". */
const OWNER = "(?: (?:for|of|on|to)(?: [^\\s,;]{1,40}){1,4}?)?";
const VERB = "(?: (?:is|was|will be|has been)(?: now)?(?: (?:(?:re)?set|changed|updated) to)?| to)?:?";
const OPENING = "(?:\\s|\\\\n){1,4}(\\\\{0,3}[\"'`“‘]|\\*\\*|<(?:b|strong|code)>)?";
const SENTENCE = new RegExp(
  `(?:\\b|(?<=\\\\n))${NOUN}(?=(${OWNER}${VERB})${OPENING}([^\\s"'\`”’<>\\\\]{4,200}))`,
  "dgi",
);
/** The first reading may take "for" or "is" as the value, so the one with a verb is tried too. */
const WITH_VERB = new RegExp(SENTENCE.source.replace("| to)?:?", "| to|(?=:)):?"), "dgi");
const MAY_HOLD_SENTENCE = /pass(?:word|phrase|code)|pin\b|key|secret|token/i;
/** A count, a date, an address or code stands after these words more often than a credential does. */
const NO_PASSWORD =
  /^(?:\d+-?[a-z]{2,}|[\d:./-]+Z?|[^@]+@[\w.-]+\.[a-z]+|[a-z_]\w*(?:\.\w+)*[([].*|[a-z_]+(?:[._/-][a-z_]+)+|[([{].*)$/i;

function isCredential(noun: string, value: string, hasVerb: boolean, isQuoted: boolean): boolean {
  if (isStandIn(value)) return false;
  if (!/^p(?:ass|in)/i.test(noun))
    return looksRandom(value) && (hasVerb || noun.includes(" ")) && !NO_PASSWORD.test(value);
  if (/^\d{4,12}$/.test(value)) return hasVerb && !/^pin/.test(noun);
  if (NO_PASSWORD.test(value) || /^pin/i.test(noun)) return false;
  const isOdd = /[A-Za-z]/.test(value) && /[\d!#$%&*+@^~]/.test(value) && value.length >= 6;
  return isOdd || (hasVerb && isQuoted && isDistinctive(value));
}

export function findInProse(text: string): Span[] {
  if (!MAY_HOLD_SENTENCE.test(text)) return [];
  return [...text.matchAll(SENTENCE), ...text.matchAll(WITH_VERB)].flatMap((match) => {
    const { 1: noun = "", 2: link = "", 3: quote, 4: word = "" } = match;
    // Without quotes, the sentence's own full stop or comma follows the value.
    const value = quote === "**" ? word.replace(/\*\*.*/, "") : quote ? word : word.replace(/[.,;:)\]}]+$/, "");
    const [start = 0] = match.indices?.[4] ?? [];
    const hasVerb = /\b(?:is|was|be|now|to):?$|:$/.test(link);
    return isCredential(noun, value, hasVerb, quote !== undefined) ? { start, end: start + value.length } : [];
  });
}
