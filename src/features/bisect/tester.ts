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
import { isMostlyUnscored, type Job, type Result, resultsOf, type Sampling, trialsNeeded } from "./plan.js";

/** A sample holds the trials at one commit. `results` and `trials` have the same order. */
export interface Sample {
  results: Result[];
  trials: Trial[];
  run?: Run;
  /** This is set if the commit could not be decided. */
  skipReason?: string;
}

/** A limit or Ctrl-C ended the search. */
export class SearchStopped extends HarnessError {
  readonly by: "interrupt" | "limit" | "fault";

  constructor(by: SearchStopped["by"], message: string) {
    super(message);
    this.by = by;
  }
}

/** Tries the case at one commit after another, each in a new process, and keeps the limits over all of them. */
export class Tester {
  /** This is the case that `--case` matched at the first commit. */
  found: CaseName | undefined;
  expectation: Baseline | undefined;
  trials = 0;
  readonly #checkout: Checkout;
  readonly #command: readonly string[];
  readonly #pattern: string;
  readonly #options: CheckOptions;
  readonly #costs: (number | null)[] = [];

  /** `command`, given a job file, calls `runJob`. */
  constructor(checkout: Checkout, command: readonly string[], pattern: string, options: CheckOptions) {
    this.#checkout = checkout;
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

  /** `earlier` holds the trials that have already run at this commit. */
  async test(commit: string, sampling: Sampling, earlier?: Sample): Promise<Sample> {
    const sample: Sample = earlier ?? { results: [], trials: [] };
    this.#requireWithinLimits();
    let skipReason = await this.#checkout.prepare(commit);
    // An endless loop ends the whole process, so one commit may need several processes.
    while (skipReason === undefined && trialsNeeded(sampling, sample.results) > 0) {
      skipReason = await this.#runProcess(sampling, sample);
    }
    this.#requireUninterrupted();
    return { ...sample, skipReason: skipReason && scrub(skipReason).replaceAll(`${this.#checkout.worktree}/`, "") };
  }

  /** Adds one process's trials to the sample. If another process would not help, it returns the reason. */
  async #runProcess(sampling: Sampling, sample: Sample): Promise<string | undefined> {
    this.#requireWithinLimits();
    const { cwd, env, scratch } = this.#checkout;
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
    // JSON would turn a limit of Infinity into null.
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
    if (one.trials.length > 0 && !isMostlyUnscored(sample.results)) return undefined;
    const unscored = sample.trials[sample.results.indexOf(null)];
    const cause = unscored && whyUnscored(unscored);
    return one.problem ?? one.skipped ?? cause ?? run.problems[0] ?? "its process died before any trial ended";
  }

  #remaining(): CheckOptions {
    const { signal: _signal, files = [], root = DEFAULT_ROOT, budgetUsd, maxRuns, ...options } = this.#options;
    const { cwd, translate } = this.#checkout;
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
    if (this.#options.signal?.aborted) throw new SearchStopped("interrupt", "Interrupted.");
  }

  #requireWithinLimits(): void {
    this.#requireUninterrupted();
    const { budgetUsd = Number.POSITIVE_INFINITY, maxRuns = Number.POSITIVE_INFINITY } = this.#options;
    if (this.trials >= maxRuns || this.#knownCost() >= budgetUsd) throw this.#limitReached("");
  }

  /** A child process knows only its share of the limit, so the message is written again with the totals. */
  #limitReached(message: string): SearchStopped {
    const { budgetUsd, maxRuns = Number.POSITIVE_INFINITY } = this.#options;
    if (this.trials >= maxRuns)
      return new SearchStopped("limit", `Stopped early: --max-runs allows ${plural(maxRuns, "trial")}.`);
    if (budgetUsd === undefined || (message !== "" && this.costUsd === null))
      return new SearchStopped("limit", message);
    const spent = `${formatUsd(this.#knownCost())} of the --budget of ${formatUsd(budgetUsd)} is spent`;
    return new SearchStopped("limit", `Stopped early: ${spent}, which leaves too little for another trial.`);
  }
}

/** Finds our error message in stderr, after whatever the suite printed as it loaded. */
function errorIn(stderr: string): string | undefined {
  return /^error: (.+)/ms
    .exec(stderr)?.[1]
    ?.replace(/\ntip: .*/s, "")
    .trim();
}
