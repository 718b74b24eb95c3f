import type { SimulatedUser } from "../core/agent.js";
import { MAX_TRIALS } from "../core/baseline.js";
import type { Case, CaseOptions, Suite } from "../core/suite.js";
import { HarnessError } from "../platform/errors.js";
import {
  BOOLEAN,
  checkFields,
  isText,
  listOf,
  type Rule,
  STRINGS,
  TEXT,
  wholeNumber,
  within,
} from "../platform/field-rules.js";
import { checkField, checkMask } from "../redact/masks.js";

const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;
const has = (value: unknown, method: string): boolean => isRecord(value) && typeof value[method] === "function";
const isAgent = (value: unknown): boolean => typeof value === "function" || has(value, "open");
const isName = (value: unknown): boolean => isText(value) && value.trim() !== "";
const areAssertions = listOf((value) => typeof value === "function" || has(value, "grade"));
const someOf =
  (holds: Rule[0]): Rule[0] =>
  (value) =>
    listOf(holds)(value) && (value as unknown[]).length > 0;

const isTurn = (turn: unknown): boolean =>
  isRecord(turn) &&
  "input" in turn &&
  Object.keys(turn).every((key) => key === "input" || key === "expect") &&
  (turn.expect === undefined || areAssertions(turn.expect));

const isVariant = (variant: unknown): boolean =>
  isRecord(variant) && isName(variant.name) && (variant.agent === undefined || isAgent(variant.agent));

const isRef = (value: unknown): boolean =>
  isRecord(value) &&
  isText(value.ref) &&
  Object.entries(value).every(([key, text]) => (key === "ref" || key === "repo") && isText(text ?? ""));

const NAME: Rule = [isName, "text that is not empty"];
const HOOK: Rule = [(value) => typeof value === "function", "a function"];

const OPTIONS: Record<keyof CaseOptions, Rule> = {
  expect: [areAssertions, "a list of graders, such as [contains('refund')]"],
  tags: STRINGS,
  timeoutMs: [(value) => typeof value === "number" && value > 0, "a number of milliseconds above 0"],
  repeats: wholeNumber(1, MAX_TRIALS),
  maxFailures: wholeNumber(0),
  minPassRate: [(value) => typeof value === "number" && value > 0 && value <= 1, "a share above 0, up to 1"],
  allowKnownFailures: BOOLEAN,
  workspace: [(value) => isText(value) || isRef(value), "a folder, or { ref: 'a git ref' }"],
  setup: [isText, "a shell command"],
  skillsFrom: STRINGS,
};

const CASE: Record<keyof Case, Rule> = {
  name: NAME,
  description: TEXT,
  input: [() => true, "anything"],
  turns: [(value) => has(value, "next") || someOf(isTurn)(value), "a list of { input, expect }, or a simulatedUser(…)"],
  ...OPTIONS,
};

const SUITE: Record<Extract<keyof Suite, string>, Rule> = {
  name: NAME,
  description: TEXT,
  agent: [isAgent, "a function, or an adapter such as command([…])"],
  cases: [someOf(isRecord), "a list of one or more cases"],
  mask: [listOf(isRecord), "a list of { field, pattern, replacement }"],
  ignore: STRINGS,
  concurrency: wholeNumber(1),
  replay: BOOLEAN,
  variants: [listOf(isVariant), "a list of { name, agent } or { name, model }"],
  beforeAll: HOOK,
  afterAll: HOOK,
  beforeEach: HOOK,
  afterEach: HOOK,
  ...OPTIONS,
};

export function isSimulatedUser(turns: Case["turns"]): turns is SimulatedUser {
  return has(turns, "next");
}

/** Throws a HarnessError that names the suite, the case and the option. */
export function validateSuite(suite: Suite): void {
  within(isName(suite.name) ? `suite '${suite.name}'` : "a suite", () => {
    checkFields(suite, SUITE, ["name", "agent", "cases"]);
    for (const mask of suite.mask ?? []) checkMask(mask);
    for (const field of suite.ignore ?? []) checkField(field, "the ignored path");
    for (const [at, one] of suite.cases.entries()) {
      within(isName(one.name) ? `case '${one.name}'` : `case ${at + 1}`, () => {
        checkFields(one, CASE, ["name"]);
        if (Array.isArray(one.turns) && one.input !== undefined)
          throw new HarnessError("give input or turns, not both");
      });
    }
  });
}
