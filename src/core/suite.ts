import type { AgentAdapter, AgentFunction, PastTurn, WorkspaceOptions } from "./agent.js";
import type { Assertion, Judging } from "./grader.js";
import type { Mask } from "./mask.js";
import type { NetworkOptions, RequestPattern } from "./network.js";

/** Options of a case. On a suite they hold for all its cases; `expect` and `tags` add up. */
export interface CaseOptions extends WorkspaceOptions {
  expect?: readonly Assertion[];
  tags?: readonly string[];
  timeoutMs?: number;
  /** How many trials to record. With `maxFailures` or `minPassRate`, as many are checked. */
  repeats?: number;
  maxFailures?: number;
  /** The share of trials that must pass, from 0 to 1. */
  minPassRate?: number;
  /** A case that fails just as its baseline did doesn't fail `check`. */
  allowKnownFailures?: boolean;
  /** The case means to test how the agent copes when its model or a tool's service is down, so that is no error. */
  allowOutage?: boolean;
}

export interface Case<Input = unknown> extends CaseOptions {
  name: string;
  description?: string;
  /** With a simulated user, this is the opening message. Without one, the simulated user writes it. */
  input?: Input;
  /** A conversation, in place of `input`. A turn's `expect` sees that turn alone. */
  turns?: readonly { input: Input; expect?: readonly Assertion[] }[] | SimulatedUser;
}

export interface HookContext {
  suiteName: string;
  caseName: string;
  trial: number;
}

/** Another agent or model for `compare` to run the same cases on. */
export interface Variant<Input = never> {
  name: string;
  agent?: AgentFunction<Input> | AgentAdapter;
  model?: string;
}

export interface SuiteDefinition<Input = unknown> extends CaseOptions {
  name: string;
  description?: string;
  agent: AgentFunction<Input> | AgentAdapter;
  cases: readonly Case<NoInfer<Input>>[];
  /** What to remove before anything is compared, judged or written. */
  mask?: readonly Mask[];
  /** Dotted paths that are written but never compared. */
  ignore?: readonly string[];
  /** These find dates and ids whose source can't be seen. What a pattern's groups match is new in each run. */
  volatile?: readonly (string | RegExp)[];
  /** The most trials of this suite at once. */
  concurrency?: number;
  /** `false` saves no recordings, so the suite can't be replayed. */
  replay?: boolean;
  /** These tools, by name, and these requests change nothing, so `--replay-or-live` may send new ones. */
  reads?: readonly RequestPattern[];
  network?: NetworkOptions;
  variants?: readonly Variant<NoInfer<Input>>[];
  beforeAll?: () => unknown;
  afterAll?: () => unknown;
  beforeEach?: (context: HookContext) => unknown;
  afterEach?: (context: HookContext) => unknown;
}

// The suite file and the CLI may each hold a copy of the library.
const SUITE = Symbol.for("agentprdiff.Suite");

declare const checked: unique symbol;
/** What `suite()` returns. Export it from a suite file. */
export type Suite = Readonly<SuiteDefinition<never>> & { readonly [checked]: true };

/** Defines a suite. Each case's `input` is typed from the agent's first parameter. */
export function suite<Input = unknown>(definition: SuiteDefinition<Input>): Suite {
  return Object.defineProperty({ ...definition }, SUITE, { value: true }) as unknown as Suite;
}

export function isSuite(value: unknown): value is Suite {
  return typeof value === "object" && value !== null && SUITE in value;
}

/** A suite and the absolute path of the file that exported it. */
export interface LoadedSuite {
  suite: Suite;
  file: string | undefined;
}

/** A model that plays the user's side of a conversation. */
export interface SimulatedUser {
  /** The signature changes with the goal, so that replay knows when the recorded turns are stale. */
  readonly signature: string;
  readonly maxTurns: number;
  /** The user's next message, or `undefined` when they are done. `history` is masked. */
  next(history: readonly PastTurn[], judging: Judging, signal: AbortSignal): Promise<string | undefined>;
}
