import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Baseline, type CaseName, fullName } from "../../core/baseline.js";
import { type Run, spentOn, type Trial } from "../../core/run.js";
import { totalUsd } from "../../core/trace.js";
import { scrub } from "../../engine/environment.js";
import { type CheckOptions, DEFAULT_ROOT } from "../../engine/options.js";
import { HarnessError } from "../../platform/errors.js";
import { remove, writeOutput } from "../../platform/files.js";
import { runProcess } from "../../platform/process/run.js";
import { formatUsd, plural } from "../../platform/text.js";
import { whyUnscored } from "../../report/notices.js";
import { encodeBaseline } from "../../store/baseline-format.js";
import { isRunFolder, listRuns, readRun } from "../../store/runs.js";
import type { Checkout } from "./checkout.js";
import { isHopeless, type Job, type Result, resultsOf, type Sampling, trialsNeeded } from "./plan.js";

/** What the trials at one commit showed. `results` and `trials` go in step. */
export interface Sample {
  results: Result[];
  trials: Trial[];
  run?: Run;
  /** Why it is undecided. */
  obstacle?: string;
}

/** A limit or Ctrl-C ended the search. */
export class Stopped extends HarnessError {
  readonly by: "interrupt" | "limit" | "fault";

  constructor(by: Stopped["by"], message: string) {
    super(message);
    this.by = by;
  }
}

/** Tries the case at one commit after another, each in a new process, and keeps the limits over all of them. */
export class Tester {
  /** The case that `--case` means, once the first commit has shown it. */
  found: CaseName | undefined;
  expectation: Baseline | undefined;
  trials = 0;
  readonly #stage: Checkout;
  readonly #command: readonly string[];
  readonly #pattern: string;
  readonly #options: CheckOptions;
  readonly #costs: (number | null)[] = [];

  /** `command`, given a job file, calls `runJob`. */
  constructor(stage: Checkout, command: readonly string[], pattern: string, options: CheckOptions) {
    this.#stage = stage;
    this.#command = command;
    this.#options = options;
    this.#pattern = pattern;
  }

  get name(): string {
    return this.found ? fullName(this.found) : this.#pattern;
  }

  get costUsd(): number | null {
    return totalUsd(this.#costs);
  }

  /** `earlier` is what the commit has shown already. */
  async test(commit: string, sampling: Sampling, earlier?: Sample): Promise<Sample> {
    const sample: Sample = earlier ?? { results: [], trials: [] };
    this.#requireAllowance();
    let obstacle = await this.#stage.prepare(commit);
    // Code that never gives way takes its process along, so one commit may need several.
    while (obstacle === undefined && trialsNeeded(sampling, sample.results) > 0) {
      obstacle = await this.#runProcess(sampling, sample);
    }
    this.#requireUninterrupted();
    return { ...sample, obstacle: obstacle && scrub(obstacle).replaceAll(`${this.#stage.worktree}/`, "") };
  }

  /** Adds one process's trials to the sample, and says why another would be of no use. */
  async #runProcess(sampling: Sampling, sample: Sample): Promise<string | undefined> {
    this.#requireAllowance();
    const { cwd, env, scratch } = this.#stage;
    const [jobFile, output] = [join(scratch, "job.json"), join(scratch, "output")];
    remove(output);
    const expectation = this.expectation && encodeBaseline(this.expectation);
    const job: Job = {
      options: this.#remaining(),
      pattern: this.name,
      expectation,
      sampling,
      earlier: sample.results,
      output,
    };
    // JSON would make null of a limit of Infinity.
    const finite = (_: string, value: unknown): unknown =>
      value === Number.POSITIVE_INFINITY ? Number.MAX_VALUE : value;
    writeOutput(jobFile, JSON.stringify(job, finite));
    const ended = await runProcess([...this.#command, jobFile], { cwd, env, signal: this.#options.signal });
    const [folder] = listRuns(output, ["review"]).filter(isRunFolder);
    const run = folder === undefined ? undefined : readRun(folder);
    const [one] = run?.cases ?? [];
    if (!run || !one) return errorIn(ended.stderr) ?? `it ended with ${ended.signal ?? `exit code ${ended.exitCode}`}`;

    this.found = one;
    this.trials += one.trials.length;
    this.#costs.push(...one.trials.map(spentOn));
    sample.run = run;
    sample.trials.push(...one.trials);
    sample.results.push(...resultsOf(run));
    if (trialsNeeded(sampling, sample.results) === 0) return undefined;
    if (run.stopped?.cause === "limit") throw this.#limitReached(run.stopped.message);
    if (one.trials.length > 0 && !isHopeless(sample.results)) return undefined;
    const unscored = sample.trials[sample.results.indexOf(null)];
    const cause = unscored && whyUnscored(unscored);
    return one.problem ?? one.skipped ?? cause ?? run.problems[0] ?? "its process died before any trial ended";
  }

  #remaining(): CheckOptions {
    const { signal: _signal, files = [], root = DEFAULT_ROOT, budgetUsd, maxRuns, ...options } = this.#options;
    const { cwd, translate } = this.#stage;
    const given = files.map((file) => file.replace(/^.+?(?=::|$)/s, translate));
    // A shell expands `suites/*` to today's files, which an older commit may not all have.
    const isAbsent = (file: string, at: number): boolean =>
      existsSync(files[at] ?? "") && !existsSync(resolve(cwd, file));
    const present = given.filter((file, at) => !isAbsent(file, at));
    return {
      ...options,
      files: present.length > 0 ? present : given,
      root: translate(root),
      budgetUsd: budgetUsd && budgetUsd - this.#knownCost(),
      maxRuns: maxRuns && maxRuns - this.trials,
    };
  }

  #knownCost(): number {
    return this.#costs.reduce<number>((sum, cost) => sum + (cost ?? 0), 0);
  }

  #requireUninterrupted(): void {
    if (this.#options.signal?.aborted) throw new Stopped("interrupt", "Interrupted.");
  }

  #requireAllowance(): void {
    this.#requireUninterrupted();
    const { budgetUsd = Number.POSITIVE_INFINITY, maxRuns = Number.POSITIVE_INFINITY } = this.#options;
    if (this.trials >= maxRuns || this.#knownCost() >= budgetUsd) throw this.#limitReached("");
  }

  /** A process's own message names only what was left for it. */
  #limitReached(message: string): Stopped {
    const { budgetUsd, maxRuns = Number.POSITIVE_INFINITY } = this.#options;
    if (this.trials >= maxRuns)
      return new Stopped("limit", `Stopped early: --max-runs allows ${plural(maxRuns, "trial")}.`);
    if (budgetUsd === undefined || (message !== "" && this.costUsd === null)) return new Stopped("limit", message);
    const spent = `${formatUsd(this.#knownCost())} of the --budget of ${formatUsd(budgetUsd)} is spent`;
    return new Stopped("limit", `Stopped early: ${spent}, which leaves too little for another trial.`);
  }
}

/** Whatever the suite printed as it loaded comes before it. */
function errorIn(stderr: string): string | undefined {
  return /^error: (.+)/ms
    .exec(stderr)?.[1]
    ?.replace(/\ntip: .*/s, "")
    .trim();
}
