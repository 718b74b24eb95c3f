import type { GradeContext, Grader } from "../core/grader.js";
import { HarnessError, messageOf } from "../platform/errors.js";
import { asText, fingerprint, type Json, jsonEqual, parseEmbeddedJson, toJsonValue } from "../platform/json.js";
import { argument, BOOLEAN, LIMIT, NOT_EMPTY, oneOrMore, readOptions, refuseArgument } from "../platform/schema.js";
import { firstDifference } from "./difference.js";
import { callName, repr } from "./names.js";
import { asWritten } from "./subset.js";
import { excerpt, fail, pass, verdict } from "./verdict.js";

export interface TextOptions {
  /** Default: false. */
  caseSensitive?: boolean;
}

/** Lower case alone would miss `ß` against `SS`, and a Greek sigma at the end of a word. */
const foldCase = (text: string): string => text.toLowerCase().toUpperCase().normalize();

const shownOutput = (context: GradeContext): string => excerpt(asText(context.masked.output));

/** A grader that looks for some texts, and passes when one is there or, if they are not `wanted`, when none is. */
function search(caller: string, name: string, texts: string[], options: TextOptions, wanted: boolean): Grader {
  const { caseSensitive = false } = readOptions(caller, { caseSensitive: BOOLEAN }, options);
  const fold = caseSensitive ? String : foldCase;
  return {
    name,
    signature: caseSensitive ? `${name} case_sensitive` : name,
    grade(trace, context) {
      const output = fold(asText(trace.output));
      const found = texts.find((text) => output.includes(fold(text)));
      const quote = (text: string): string => repr(context.judging.mask(text));
      if (found !== undefined) return verdict(wanted, `output contains ${quote(found)}`);
      const lacks = `output does not contain ${texts.map(quote).join(" or ")}`;
      return wanted ? fail(`${lacks}: ${shownOutput(context)}`) : pass(lacks);
    },
  };
}

/** The output has this text, in any letter case by default. */
export function contains(text: string, options: TextOptions = {}): Grader {
  argument("contains", "the text", NOT_EMPTY, text);
  return search("contains", callName("contains", [text]), [text], options, true);
}

/** The output has at least one of these texts. */
export function containsAny(texts: readonly string[], options: TextOptions = {}): Grader {
  const list = argument("containsAny", "the texts", oneOrMore("texts"), texts);
  return search("containsAny", callName("contains_any", [list]), list, options, true);
}

/** The output lacks this text. It sees the output before masks, so it can test for a leak. */
export function notContains(text: string, options: TextOptions = {}): Grader {
  argument("notContains", "the text", NOT_EMPTY, text);
  return search("notContains", callName("not_contains", [text]), [text], options, false);
}

/** A copy with no `g` or `y` flag, which would keep state from one trial to the next. */
export function statelessPattern(caller: string, pattern: RegExp | string): RegExp {
  if (pattern instanceof RegExp) return new RegExp(pattern.source, pattern.flags.replace(/[gy]/g, ""));
  if (typeof pattern !== "string" || pattern === "") refuseArgument(caller, "a regular expression", pattern);
  try {
    return new RegExp(pattern);
  } catch (error) {
    throw new HarnessError(`${caller}() needs a JavaScript regular expression. ${messageOf(error)}.`);
  }
}

/** The pattern matches somewhere in the output. */
export function regexMatch(pattern: RegExp | string): Grader {
  const matcher = statelessPattern("regexMatch", pattern);
  const name = callName("regex_match", [typeof pattern === "string" ? pattern : matcher.source]);
  return {
    name,
    signature: `${name}${matcher.flags}`,
    grade: (trace, context) =>
      matcher.test(asText(trace.output))
        ? pass(`output matches ${matcher}`)
        : fail(`output does not match ${matcher}: ${shownOutput(context)}`),
  };
}

/** The output has fewer code points than this. */
export function outputLengthLt(limit: number): Grader {
  argument("outputLengthLt", "the limit", LIMIT, limit);
  return {
    name: callName("output_length_lt", [limit]),
    grade(trace) {
      let length = 0;
      for (const _ of asText(trace.output)) length++;
      return verdict(length < limit, `output length ${length}, limit ${limit}`);
    },
  };
}

const MAX_NAME_LENGTH = 80;

/** The output is this value, key order aside. Where an object or list is expected, JSON text counts too. */
export function equals(expected: unknown): Grader {
  if (expected === undefined || typeof expected === "function") refuseArgument("equals", "a JSON value", expected);
  const wanted = toJsonValue(expected);
  const name = callName("equals", [wanted]);
  const read = (output: Json): Json =>
    (typeof wanted === "object" && typeof output === "string" && parseEmbeddedJson(output)) || output;
  return {
    name: name.length > MAX_NAME_LENGTH ? "equals(…)" : name,
    signature: `equals(${fingerprint(wanted)})`,
    wanted,
    grade(trace, { masked, judging }) {
      if (jsonEqual(wanted, asWritten(wanted, read(trace.output)))) return pass("output is as expected");
      const maskStrings = (_: string, value: Json): Json => (typeof value === "string" ? judging.mask(value) : value);
      const shown = JSON.parse(JSON.stringify(wanted), maskStrings) as Json;
      const actual = asWritten(shown, read(masked.output));
      if (jsonEqual(shown, actual)) return fail("output differs in a masked value");
      return fail(`expected → actual, at ${firstDifference(shown, actual, "output")}`);
    },
  };
}
