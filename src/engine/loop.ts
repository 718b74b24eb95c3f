import { setMaxListeners } from "node:events";
import type { Run, Trial } from "../core/run.js";
import type { Suite } from "../core/suite.js";
import { describeError } from "../platform/errors.js";
import { Budget, type Limits } from "./budget.js";
import { withinLimit } from "./clock.js";
import type { PlannedCase, TrialRequest, TrialServices } from "./plan.js";
import { hookLimit, RunningTrial } from "./trial/run-trial.js";

/** Looks at the finished trials and says which run next. Plain runs, the gate, `--resume` and skill trials are all this. */
export interface Schedule {
  /** The trials to start with, in order. */
  first: readonly TrialRequest[];
  /** Asked whenever a case has no trial left running or waiting. None means that the case is done. */
  more(plan: PlannedCase): readonly TrialRequest[];
}

export interface LoopEvents {
  trialStarted(request: TrialRequest): void;
  /** The trial is already among its case's. */
  trialEnded(plan: PlannedCase, trial: Trial): void;
  caseEnded(plan: PlannedCase): void | Promise<void>;
  /** A suite's `afterAll` failed. */
  problem(message: string): void;
}

export interface LoopOptions extends Limits {
  schedule: Schedule;
  services: TrialServices;
  events: LoopEvents;
  concurrency: number;
}

type Job = TrialRequest & { retries: number };
export type Stop = NonNullable<Run["stopped"]>;

/** How often a trial lost to a passing fault of the provider runs again. */
const MAX_RETRIES = 2;
const COST_POLL_MS = 250;

/** The one trial loop: concurrency, suite hooks, retries, limits and stopping. */
export class TrialLoop {
  /** Why it ended, or will end, before the schedule was done. */
  stopped: Stop | undefined;
  readonly #options: LoopOptions;
  readonly #budget: Budget;
  readonly #giveUp = new AbortController();
  /** The next job is last. */
  readonly #queue: Job[] = [];
  readonly #jobsLeft = new Map<PlannedCase, number>();
  readonly #suites = new Map<Suite, { casesLeft: number; timeoutMs: number; ready?: Promise<string | undefined> }>();
  readonly #active = new Map<Job, RunningTrial>();
  #failure: { error: unknown } | undefined;
  #onIdle = (): void => {};

  constructor(options: LoopOptions) {
    this.#options = options;
    this.#budget = new Budget(options, options.services.priceCalls);
    setMaxListeners(0, this.#giveUp.signal);
    this.#enqueue(options.schedule.first);
    for (const plan of this.#jobsLeft.keys()) {
      const casesLeft = (this.#suites.get(plan.suite)?.casesLeft ?? 0) + 1;
      this.#suites.set(plan.suite, { casesLeft, timeoutMs: plan.timeoutMs });
    }
  }

  /** Rejects only if an event handler threw, and then after the running trials have ended. */
  async run(): Promise<void> {
    const poll = this.#budget.watchesCost
      ? setInterval(() => void this.#budget.watchAll(), COST_POLL_MS).unref()
      : undefined;
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve;
      this.#fill();
    });
    clearInterval(poll);
    for (const suite of this.#suites.keys()) await this.#closeSuite(suite);
    if (this.#failure) throw this.#failure.error;
    if (this.#queue.length === 0 && this.stopped?.cause === "bail") this.stopped = undefined;
  }

  /** Starts no more trials, and lets the running ones finish. */
  stop(stop: Stop): void {
    this.stopped ??= stop;
  }

  /** Also ends the running trials, which are dropped. */
  interrupt(stop: Stop): void {
    this.stopped = stop;
    const reason = Object.assign(new Error(stop.message), { name: "AbortError" });
    this.#giveUp.abort(reason);
    for (const trial of this.#active.values()) trial.crash(reason);
  }

  runningTrials(): RunningTrial[] {
    return [...this.#active.values()];
  }

  #enqueue(requests: readonly TrialRequest[], retries = 0): void {
    for (const { plan } of requests) this.#jobsLeft.set(plan, (this.#jobsLeft.get(plan) ?? 0) + 1);
    for (const { plan, index, mode } of requests.toReversed()) this.#queue.push({ plan, index, mode, retries });
  }

  #fill(): void {
    for (let job = this.#queue.at(-1); job && !this.stopped && this.#hasRoomFor(job); job = this.#queue.at(-1)) {
      const admission = this.#budget.admit(job.plan, job.mode === "replay");
      if (admission === "wait") break;
      if (admission === "start") void this.#start(this.#queue.pop() as Job);
      else this.stop({ cause: "limit", message: `Stopped early: ${admission.refused}` });
    }
    if (this.#active.size === 0) this.#onIdle();
  }

  /** A suite that limits concurrency has shared state, which another suite may share too, so it limits the whole run. */
  #hasRoomFor(job: Job): boolean {
    let most = Math.min(this.#options.concurrency, job.plan.suite.concurrency ?? Number.POSITIVE_INFINITY);
    for (const { plan } of this.#active.keys()) most = Math.min(most, plan.suite.concurrency ?? most);
    return this.#active.size < most;
  }

  async #start(job: Job): Promise<void> {
    const { plan } = job;
    const { services, events } = this.#options;
    const running = new RunningTrial(job, services, this.#giveUp.signal);
    this.#active.set(job, running);
    this.#budget.start(running);
    try {
      const setUpProblem = plan.suite.beforeAll && (await this.#openSuite(plan.suite));
      if (setUpProblem) {
        plan.run.problem = running.mask(setUpProblem);
        this.#budget.finish(running, running.abandon());
      } else {
        if (job.retries === 0) events.trialStarted(job);
        const trial = await running.run();
        this.#budget.finish(running, trial);
        if (this.#isSpoiled(running, trial)) return;
        this.#keep(job, running, trial);
      }
      if (this.#goesOn(plan)) return;
      const settling = events.caseEnded(plan);
      if (settling) await settling;
      const suite = this.#suites.get(plan.suite);
      if (suite && --suite.casesLeft === 0) await this.#closeSuite(plan.suite);
    } catch (error) {
      this.#failure ??= { error };
      this.stop({ cause: "fault", message: describeError(error) });
    } finally {
      this.#active.delete(job);
      this.#fill();
    }
  }

  /** An interrupt may be why it didn't pass. */
  #isSpoiled(running: RunningTrial, trial: Trial): boolean {
    if (!this.#giveUp.signal.aborted) return false;
    return running.wasCutShort() || trial.grades.some(({ status }) => status !== "pass");
  }

  /** Counts one of a case's jobs as done, and says whether it has others, or the schedule gives it more. */
  #goesOn(plan: PlannedCase): boolean {
    const left = (this.#jobsLeft.get(plan) ?? 1) - 1;
    this.#jobsLeft.set(plan, left);
    if (left > 0) return true;
    const more = plan.run.problem ? [] : this.#options.schedule.more(plan);
    if (more.length > 0) this.#enqueue(more);
    return more.length > 0;
  }

  #keep(job: Job, running: RunningTrial, trial: Trial): void {
    if (trial.fault?.transient && job.retries < MAX_RETRIES && !this.stopped) {
      this.#enqueue([job], job.retries + 1);
      return;
    }
    if (job.retries > 0 && !trial.fault) {
      trial.notes = [
        ...(trial.notes ?? []),
        `${running.name}: a trial was lost to a fault of the provider, and ran again.`,
      ];
    }
    const { trials } = job.plan.run;
    trials.splice(trials.findLastIndex((earlier) => earlier.index < trial.index) + 1, 0, trial);
    this.#options.events.trialEnded(job.plan, trial);
    if (running.stopCause) this.stop({ cause: "fault", message: `Stopped early: ${running.mask(running.stopCause)}` });
  }

  /** Resolves to what went wrong, if anything did. */
  #openSuite(suite: Suite): Promise<string | undefined> | undefined {
    const state = this.#suites.get(suite);
    if (state) state.ready ??= this.#runHook(suite, "beforeAll", state.timeoutMs);
    return state?.ready;
  }

  async #closeSuite(suite: Suite): Promise<void> {
    const state = this.#suites.get(suite);
    this.#suites.delete(suite);
    if (!state || !suite.afterAll || (suite.beforeAll && !state.ready)) return;
    const problem = await this.#runHook(suite, "afterAll", state.timeoutMs);
    if (problem) this.#options.events.problem(`suite '${suite.name}': ${problem}`);
  }

  async #runHook(suite: Suite, name: "beforeAll" | "afterAll", timeoutMs: number): Promise<string | undefined> {
    const signal = name === "beforeAll" ? this.#giveUp.signal : undefined;
    const limit = { name: `${name} of suite '${suite.name}'`, what: "the hook", ms: hookLimit(timeoutMs), signal };
    try {
      await withinLimit(limit, () => suite[name]?.());
      return undefined;
    } catch (error) {
      return `${name} threw ${describeError(error)}`;
    }
  }
}
