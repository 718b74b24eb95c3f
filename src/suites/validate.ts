import * as v from "valibot";
import { MAX_TRIALS } from "../core/baseline.js";
import type { Assertion } from "../core/grader.js";
import { REQUEST_PATTERN } from "../core/network.js";
import { SERVICES } from "../core/services.js";
import type { Case, CaseOptions, SimulatedUser, Suite } from "../core/suite.js";
import { HarnessError } from "../platform/errors.js";
import {
  BOOLEAN,
  expecting,
  listOf,
  NOT_BLANK,
  numberFrom,
  OBJECT,
  OBJECTS,
  optionsOf,
  POSITIVE,
  STRINGS,
  TEXT,
  validate,
  wholeNumber,
  within,
} from "../platform/schema.js";
import { checkField, checkMask, checkPattern, PATTERN } from "../redact/masks.js";

const FUNCTION = v.function("a function");
const SIMULATED_USER = v.object({ next: FUNCTION });
const ASSERTIONS = v.array(v.union([FUNCTION, v.object({ grade: FUNCTION })]));
const AGENT = v.union([FUNCTION, v.object({ open: FUNCTION })], "a function, or an adapter such as command([…])");
const TURNS = v.pipe(v.array(v.strictObject({ input: v.unknown(), expect: v.optional(ASSERTIONS) })), v.nonEmpty());
const VARIANTS = v.array(v.object({ name: NOT_BLANK, agent: v.optional(AGENT) }));
const PATTERNS = listOf(REQUEST_PATTERN, "a list of patterns, such as ['POST search.example.com/query']");
const STUB = v.union(
  [FUNCTION, optionsOf({ status: wholeNumber(200, 599), headers: OBJECT, body: v.unknown() })],
  "{ status, headers, body }, or a function that returns it",
);
const STUB_PATTERN = v.custom<string>((key) => v.is(REQUEST_PATTERN, key), "a pattern such as 'POST /emails'");
const STUBS = v.record(STUB_PATTERN, STUB, "an object such as { 'POST /emails': { status: 202, body: {} } }");
const GIT_REF = v.strictObject({ ref: TEXT, repo: v.nullish(TEXT) });

const OPTIONS: Record<keyof CaseOptions, v.GenericSchema> = {
  expect: expecting("a list of graders, such as [contains('refund')]", ASSERTIONS),
  tags: STRINGS,
  timeoutMs: expecting("a number of milliseconds above 0", POSITIVE),
  repeats: wholeNumber(1, MAX_TRIALS),
  maxFailures: wholeNumber(0),
  minPassRate: numberFrom(Number.MIN_VALUE, 1, "a share above 0, up to 1"),
  allowKnownFailures: BOOLEAN,
  allowOutage: BOOLEAN,
  workspace: expecting("a folder, or { ref: 'a git ref' }", v.union([TEXT, GIT_REF])),
  setup: v.string("a shell command"),
  cacheSetup: BOOLEAN,
  services: SERVICES,
  skillsFrom: STRINGS,
};

const CASE = optionsOf(
  {
    description: TEXT,
    input: v.unknown(),
    turns: expecting("a list of { input, expect }, or a simulatedUser(…)", v.union([SIMULATED_USER, TURNS])),
    ...OPTIONS,
  } satisfies Record<Exclude<keyof Case, "name">, unknown>,
  { name: NOT_BLANK },
);

const SUITE = optionsOf(
  {
    description: TEXT,
    mask: expecting("a list of { field, pattern, replacement }", OBJECTS),
    ignore: STRINGS,
    volatile: listOf(PATTERN, "a list of patterns, such as [/Today is (\\S+)/]"),
    concurrency: wholeNumber(1),
    replay: BOOLEAN,
    reads: PATTERNS,
    network: optionsOf({ passThrough: PATTERNS, stubs: STUBS }),
    variants: expecting("a list of { name, agent } or { name, model }", VARIANTS),
    ...v.entriesFromList(["beforeAll", "afterAll", "beforeEach", "afterEach"], FUNCTION),
    ...OPTIONS,
  } satisfies Record<Exclude<keyof Suite, symbol | "name" | "agent" | "cases">, unknown>,
  { name: NOT_BLANK, agent: AGENT, cases: expecting("a list of one or more cases", v.pipe(OBJECTS, v.nonEmpty())) },
);

export function isSimulatedUser(turns: Case["turns"]): turns is SimulatedUser {
  return v.is(SIMULATED_USER, turns);
}

/** Throws a HarnessError that names the suite, the case and the option. */
export function validateSuite(suite: Suite): void {
  within(v.is(NOT_BLANK, suite.name) ? `suite '${suite.name}'` : "a suite", () => {
    validate(SUITE, suite);
    for (const mask of suite.mask ?? []) checkMask(mask);
    for (const pattern of suite.volatile ?? []) checkPattern(pattern, `the volatile pattern ${pattern}`);
    for (const field of suite.ignore ?? []) checkField(field, "the ignored path");
    for (const [at, one] of suite.cases.entries()) {
      within(v.is(NOT_BLANK, one.name) ? `case '${one.name}'` : `case ${at + 1}`, () => {
        validate(CASE, one);
        if (Array.isArray(one.turns) && one.input !== undefined)
          throw new HarnessError("give input or turns, not both");
        if (one.turns && !isSimulatedUser(one.turns)) refuseEarlyCommands(one.turns);
      });
    }
  });
}

/** Graders run when the conversation is over, so such an assertion is refused before any trial is paid for. */
function refuseEarlyCommands(turns: readonly { expect?: readonly Assertion[] }[]): void {
  for (const [at, { expect = [] }] of turns.slice(0, -1).entries()) {
    const early = expect.find((assertion) => "needs" in assertion && assertion.needs === "workspace");
    if (!early) continue;
    throw new HarnessError(
      `${early.name} of turn ${at + 1} would see the files of later turns. Move it to the last turn or to the case`,
    );
  }
}
