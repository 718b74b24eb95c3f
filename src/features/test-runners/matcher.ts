// `toMatchAgentBaseline`, as far as it is the same in every test runner.
import { resolve } from "node:path";
import * as v from "valibot";
import type { AgentAdapter, AgentFunction } from "../../core/agent.js";
import type { CaseName } from "../../core/baseline.js";
import type { Config } from "../../core/config.js";
import type { CaseVerdict } from "../../core/run.js";
import { type Case, type SuiteDefinition, suite } from "../../core/suite.js";
import { CONFIG_RULES } from "../../engine/option-checks.js";
import { DEFAULT_ROOT } from "../../engine/options.js";
import { HarnessError } from "../../platform/errors.js";
import { NOT_BLANK, optionsOf, validate } from "../../platform/schema.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { suiteFileOf } from "../../store/owners.js";
import { failureOfRun, findingOfCase } from "./findings.js";
import { runTests, type Worker } from "./run-tests.js";

const OF_CASE = [
  ...["input", "turns", "expect", "timeoutMs", "repeats", "maxFailures", "minPassRate"],
  ...["allowKnownFailures", "allowOutage", "workspace", "setup", "skillsFrom"],
] as const;
const OF_SUITE = ["mask", "ignore", "volatile", "reads", "network"] as const;

/** Each option but `name` and `strict` means what it does for a case or a suite. */
export interface MatcherOptions
  extends Omit<Case, "name" | "description" | "tags">,
    Pick<SuiteDefinition, (typeof OF_SUITE)[number]> {
  /** It tells apart several baselines of one test. */
  name?: string;
  /** `true` fails the test on any difference, also in a live run. */
  strict?: Config["strict"];
}

// The engine checks the values when it is given the suite.
const OPTIONS = optionsOf({
  name: NOT_BLANK,
  strict: CONFIG_RULES.strict,
  ...v.entriesFromList([...OF_CASE, ...OF_SUITE], v.unknown()),
});

/** What the runner knows of the test that called the matcher. */
export interface CallingTest {
  /** It is absolute. */
  file: string;
  /** The names of its blocks and its own, as the runner shows them. */
  name: string;
  /** This holds the names of the baselines that this attempt at the test has used. */
  used: Set<string>;
  /**
   * This outlasts the attempt, and holds the failures that a retry must not undo. Under `-u` it would find the new
   * baseline unchanged, and live it would give an agent that got worse another chance to be lucky.
   */
  settled: Map<string, string>;
  /** These say what became of another baseline of the test file. `ownSuite` is the suite of the file's matchers. */
  isGone(name: CaseName, ownSuite: string): boolean;
  isSkipped(name: CaseName, ownSuite: string): boolean;
  signal?: AbortSignal;
}

export const NOT_AWAITED =
  "toMatchAgentBaseline() was still running when its test ended. Await it, and give the test enough time.";

type Result = { pass: boolean; message(): string };

export async function matchAgentBaseline(
  worker: Worker,
  test: CallingTest,
  agent: unknown,
  options: MatcherOptions = {},
): Promise<Result> {
  if (typeof agent !== "function" && typeof (agent as AgentAdapter | undefined)?.open !== "function") {
    throw new HarnessError(
      "toMatchAgentBaseline() must start the agent itself to see what it does. Write expect(() => agent(input)).",
    );
  }
  validate(OPTIONS, options, { place: "toMatchAgentBaseline()" });
  const name = options.name === undefined ? test.name : `${test.name} > ${options.name}`;
  if (test.used.has(name))
    throw new HarnessError(`this test has used the baseline '${name}' already. Give each call its own { name }.`);
  test.used.add(name);

  const failure = test.settled.get(name) ?? (await run(worker, test, name, agent as AgentFunction, options));
  if (failure !== undefined && worker.settings.records) test.settled.set(name, failure);
  return { pass: failure === undefined, message: () => failure ?? "" };
}

/** Resolves to the reason why the test fails, if it does. */
async function run(
  worker: Worker,
  { file, name: testName, isGone, isSkipped, settled, signal }: CallingTest,
  name: string,
  agent: AgentFunction,
  options: MatcherOptions,
): Promise<string | undefined> {
  const ownSuite = suiteFileOf(resolve(worker.config.root ?? DEFAULT_ROOT), { file }) as string;
  const pick = (keys: readonly string[]): object =>
    Object.fromEntries(Object.entries(options).filter(([key]) => keys.includes(key)));
  const verdict = await runTests(worker, {
    suite: suite({ name: ownSuite, agent, ...pick(OF_SUITE), cases: [{ name, ...pick(OF_CASE) }] }),
    test: {
      file,
      names: new Map([[name, testName]]),
      isGone: (other) => isGone(other, ownSuite),
    },
    key: `matcher ${name}`,
    strict: options.strict,
    signal,
  });
  const one = verdict.cases[0] as CaseVerdict;
  const { status, text } = await findingOfCase(verdict, one, worker);
  if (one.regressed && text !== undefined) settled.set(name, text);
  if (status === "fail") return text;
  const failure = await failureOfRun(verdict, worker, (other) => isSkipped(other, ownSuite));
  // A matcher can't be skipped, and must not pass for having run nothing.
  if (failure !== undefined || status === "skip") return failure ?? `the agent did not run: ${text}`;
  for (const note of worker.settings.records ? verdict.notes : []) console.warn(escapeTerminal(note));
  if (text !== undefined) console.warn(text);
  return undefined;
}

/** `.not` would turn every error into a pass. */
export function refuseNegation(isNot: boolean | undefined): void {
  if (isNot) throw new HarnessError("toMatchAgentBaseline() can't be used with .not. Use { expect: […] } instead.");
}
