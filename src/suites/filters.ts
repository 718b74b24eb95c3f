import { type CaseName, fullName } from "../core/baseline.js";
import { HarnessError } from "../platform/errors.js";
import { globMatcher, isGlob } from "../platform/glob.js";
import { foldName } from "../platform/text.js";

export interface Filters {
  cases?: readonly string[];
  skip?: readonly string[];
  /** A case needs one of these, and none of those that start with `~` or `!`. */
  tags?: readonly string[];
}

type Filterable = CaseName & { tags?: readonly string[] };
type Test = (candidate: Filterable) => boolean;

const NEGATION = /^[~!]/;

function splitOnCommas(value: string): string[] {
  return value
    .split(",")
    .map((piece) => piece.trim())
    .filter(Boolean);
}

function nameTest(pattern: string): (name: string) => boolean {
  const folded = foldName(pattern.trim());
  const matches = isGlob(folded) ? globMatcher(folded) : (name: string) => name.includes(folded);
  return (name) => matches(foldName(name));
}

function patternTest(pattern: string): Test {
  const colon = pattern.indexOf(":");
  const suite = nameTest(colon < 0 ? "" : pattern.slice(0, colon));
  const name = nameTest(pattern.slice(colon + 1));
  return (candidate) => suite(candidate.suite_name) && name(candidate.case_name);
}

/** Applies `--case`, `--skip` and `--tag`, and keeps the order of the cases. */
export function filterCases<Candidate extends Filterable>(all: readonly Candidate[], filters: Filters): Candidate[] {
  const wanted: Test[] = [];
  const unwanted: Test[] = [];
  let printed: Set<string> | undefined;
  // A printed name may hold commas, colons or brackets, so it is looked for before any parsing.
  const exactTest = (text: string): Test | undefined => {
    printed ??= new Set(all.map((candidate) => foldName(fullName(candidate))));
    const name = foldName(text);
    return printed.has(name) ? (candidate) => foldName(fullName(candidate)) === name : undefined;
  };
  const add = (value: string, tests: Test[]): void => {
    const whole = exactTest(value);
    if (whole) return void tests.push(whole);
    for (const piece of splitOnCommas(value)) {
      const pattern = piece.replace(NEGATION, "");
      if (pattern !== "") (pattern === piece ? tests : unwanted).push(exactTest(pattern) ?? patternTest(pattern));
    }
  };
  for (const value of filters.cases ?? []) add(value, wanted);
  for (const value of filters.skip ?? []) add(value, unwanted);

  const tagged: Test[] = [];
  for (const tag of (filters.tags ?? []).flatMap(splitOnCommas)) {
    const name = foldName(tag.replace(NEGATION, ""));
    (NEGATION.test(tag) ? unwanted : tagged).push((candidate) => candidate.tags?.map(foldName).includes(name) ?? false);
  }
  const passes = (tests: Test[], candidate: Candidate): boolean =>
    tests.length === 0 || tests.some((test) => test(candidate));
  return all.filter((one) => passes(wanted, one) && passes(tagged, one) && !unwanted.some((test) => test(one)));
}

export function noMatchError(available: readonly CaseName[], filters: Filters): HarnessError {
  const flags = filters.tags?.length ? "--case/--skip/--tag" : "--case/--skip";
  const lines = available.map((name) => `  ${fullName(name)}`);
  const tip = "tip: add --list to see what a filter selects, without running anything.";
  return new HarnessError([`no cases matched ${flags} filters.`, "available cases:", ...lines, tip].join("\n"));
}

/** The cases that `--case` names one by one: each by its whole name, or by a pattern that fits no other. */
export function namedCases(all: readonly CaseName[], patterns: readonly string[] = []): Set<string> {
  const named = new Set<string>();
  const printed = new Map(all.map((one) => [foldName(fullName(one)), one]));
  for (const pattern of patterns.flatMap((value) => (printed.has(foldName(value)) ? value : splitOnCommas(value)))) {
    if (NEGATION.test(pattern) && !printed.has(foldName(pattern))) continue;
    const whole = printed.get(foldName(pattern));
    const matches = whole ? [whole] : filterCases(all, { cases: [pattern] });
    const name = foldName(pattern.slice(pattern.indexOf(":") + 1));
    const [only, another] = matches.length === 1 ? matches : matches.filter((one) => foldName(one.case_name) === name);
    if (only && !another) named.add(fullName(only));
  }
  return named;
}
