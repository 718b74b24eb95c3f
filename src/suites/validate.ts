import type { SimulatedUser } from "../core/agent.js";
import { MAX_TRIALS } from "../core/baseline.js";
import { isToolError, ToolError } from "../core/errors.js";
import { checkField, checkMask } from "../core/masks.js";
import type { Case, CaseOptions, Suite } from "../core/suite.js";

type Rule = [holds: (value: unknown) => boolean, expected: string];

const isText = (value: unknown): boolean => typeof value === "string";
const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;
const has = (value: unknown, method: string): boolean => isRecord(value) && typeof value[method] === "function";
const isAgent = (value: unknown): boolean => typeof value === "function" || has(value, "open");
const isAssertion = (value: unknown): boolean => typeof value === "function" || has(value, "grade");
const listOf = (holds: Rule[0]) => (value: unknown) => Array.isArray(value) && Array.from(value).every(holds);
const wholeFrom =
  (least: number, most = Number.MAX_SAFE_INTEGER) =>
  (value: unknown) =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= most;

const ANY: Rule = [() => true, ""];
const NAME: Rule = [(value) => isText(value) && (value as string).trim() !== "", "text that is not empty"];
const BOOLEAN: Rule = [(value) => typeof value === "boolean", "true or false"];
const HOOK: Rule = [(value) => typeof value === "function", "a function"];
const STRINGS: Rule = [listOf(isText), "a list of strings"];
const EXPECT: Rule = [listOf(isAssertion), "a list of graders, such as [contains('refund')]"];

const OPTIONS: Record<keyof CaseOptions, Rule> = {
  expect: EXPECT,
  tags: STRINGS,
  timeoutMs: [(value) => typeof value === "number" && value > 0, "a number of milliseconds above 0"],
  repeats: [wholeFrom(1, MAX_TRIALS), `a whole number from 1 to ${MAX_TRIALS}`],
  maxFailures: [wholeFrom(0), "a whole number of 0 or more"],
  minPassRate: [(value) => typeof value === "number" && value > 0 && value <= 1, "a share above 0, up to 1"],
  allowKnownFailures: BOOLEAN,
  workspace: [(value) => isText(value) || (isRecord(value) && isText(value.ref)), "a folder, or { ref: 'a git ref' }"],
  setup: [isText, "a shell command"],
  skillsFrom: STRINGS,
};

const isTurn = (turn: unknown): boolean =>
  isRecord(turn) && "input" in turn && (turn.expect === undefined || EXPECT[0](turn.expect));

const CASE: Record<keyof Case, Rule> = {
  name: NAME,
  description: [isText, "text"],
  input: ANY,
  turns: [
    (value) => has(value, "next") || (listOf(isTurn)(value) && (value as unknown[]).length > 0),
    "a list of { input, expect }, or a simulatedUser(…)",
  ],
  ...OPTIONS,
};

const isVariant = (variant: unknown): boolean =>
  isRecord(variant) && NAME[0](variant.name) && (variant.agent === undefined || isAgent(variant.agent));

const SUITE: Record<Extract<keyof Suite, string>, Rule> = {
  name: NAME,
  description: [isText, "text"],
  agent: [isAgent, "a function, or an adapter such as command([…])"],
  cases: [(value) => listOf(isRecord)(value) && (value as unknown[]).length > 0, "a list of one or more cases"],
  mask: [listOf(isRecord), "a list of { field, pattern, replacement }"],
  ignore: STRINGS,
  concurrency: [wholeFrom(1), "a whole number of 1 or more"],
  replay: BOOLEAN,
  variants: [listOf(isVariant), "a list of { name, agent } or { name, model }"],
  beforeAll: HOOK,
  afterAll: HOOK,
  beforeEach: HOOK,
  afterEach: HOOK,
  ...OPTIONS,
};

/** Suites in JavaScript have no type checker, and a mistyped `expects` would otherwise pass in silence. */
function checkFields(given: object, rules: Record<string, Rule>, required: string[]): void {
  for (const key of new Set([...required, ...Object.keys(given)])) {
    const value = (given as Record<string, unknown>)[key];
    const rule = Object.hasOwn(rules, key) ? rules[key] : undefined;
    if (!rule) throw new ToolError(`'${key}' is not an option. Choose from: ${Object.keys(rules).join(", ")}`);
    if (value === undefined ? !required.includes(key) : rule[0](value)) continue;
    const shown = ["number", "string", "boolean"].includes(typeof value)
      ? `, not ${isText(value) ? `'${value}'` : value}`
      : "";
    throw new ToolError(`${key} must be ${rule[1]}${shown}`);
  }
}

function within(place: string, check: () => void): void {
  try {
    check();
  } catch (error) {
    throw isToolError(error) ? new ToolError(`${place}: ${error.message}`) : error;
  }
}

export function isSimulatedUser(turns: Case["turns"]): turns is SimulatedUser {
  return has(turns, "next");
}

/** Throws a ToolError that names the suite, the case and the option. */
export function validateSuite(suite: Suite): void {
  within(NAME[0](suite.name) ? `suite '${suite.name}'` : "a suite", () => {
    checkFields(suite, SUITE, ["name", "agent", "cases"]);
    for (const mask of suite.mask ?? []) checkMask(mask);
    for (const field of suite.ignore ?? []) checkField(field, "the ignored path");
    for (const [at, one] of suite.cases.entries()) {
      within(NAME[0](one.name) ? `case '${one.name}'` : `case ${at + 1}`, () => {
        checkFields(one, CASE, ["name"]);
        if (Array.isArray(one.turns) && one.input !== undefined) throw new ToolError("give input or turns, not both");
      });
    }
  });
}
