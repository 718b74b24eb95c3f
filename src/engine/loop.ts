import { setMaxListeners } from "node:events";
import type { Run, Trial } from "../core/run.js";
import type { Suite } from "../core/suite.js";
import { describeError } from "../platform/errors.js";
import { Budget } from "./budget.js";
import { withinLimit } from "./clock.js";
import type { RunContext } from "./context.js";
import { scrub } from "./environment.js";
import type { PlannedCase, TrialRequest } from "./planned-case.js";
import { maskedBlankTrace } from "./trial/blank-trace.js";
import { hookLimit } from "./trial/hooks.js";
import { runTrial } from "./trial/run-trial.js";
import type { RunningTrial } from "./trial/running-trial.js";

/** A schedule decides which trials run next. Plain runs, the gate, `--resume` and skill trials each have one. */
export interface Schedule {
  /** The run starts with these trials, in order. */
  first: readonly TrialRequest[];
  /** This is called whenever a case has no trial running or waiting. An empty list means that the case is done. */
  more(planned: PlannedCase): readonly TrialRequest[];
  /** A case that `waits` is not done. Once no trial is left to run, `end` is called, and `more` is asked again. */
  pause?: { waiting: readonly PlannedCase[]; waits(planned: PlannedCase): boolean; end(): void };
}

interface LoopEvents {
  /** The trial has already been added to its case. */
  trialEnded(planned: PlannedCase, trial: Trial): void;
  caseEnded(planned: PlannedCase): void | Promise<void>;
}

type Job = TrialRequest & { retries: number; running?: RunningTrial; hasEnded?: boolean };
export type Stop = NonNullable<Run["stopped"]>;

const DEFAULT_CONCURRENCY = 8;
/** A trial that was lost to a transient fault of the provider is retried this many times. */
const MAX_RETRIES = 2;
const COST_POLL_MS = 250;

/** Runs a schedule's trials. It looks after concurrency, suite hooks, retries, limits and stopping. */
export class TrialLoop {
  /** This says why the loop ended, or will end, before the schedule was done. */
  stopped: Stop | undefined;
  readonly #schedule: Schedule;
  readonly #context: RunContext;
  readonly #events: LoopEvents;
  readonly #interruption: AbortSignal;
  readonly #budget: Budget;
  /** It is aborted when the run gives up its unfinished trials. */
  readonly #abortTrials = new AbortController();
  /** The next job is last. */
  readonly #queue: Job[] = [];
  readonly #jobsLeft = new Map<PlannedCase, number>();
  readonly #suites = new Map<Suite, { casesLeft: number; first: PlannedCase; ready?: Promise<string | undefined> }>();
  readonly #active = new Set<Job>();
  /** These trials showed no call, and wait to learn from their suite's other trials whether one would have been seen. */
  readonly #waiting = new Map<Suite, { job: Job; trial: Trial }[]>();
  readonly #paused: PlannedCase[];
  #failure: { error: unknown } | undefined;
  #onIdle = (): void => {};

  constructor(schedule: Schedule, context: RunContext, events: LoopEvents) {
    this.#schedule = schedule;
    this.#context = { ...context, signal: this.#abortTrials.signal };
    this.#events = events;
    this.#interruption = context.signal;
    this.#budget = new Budget(context.options);
    setMaxListeners(0, this.#abortTrials.signal);
    this.#enqueue(schedule.first);
    this.#paused = [...(schedule.pause?.waiting ?? [])];
    for (const planned of [...this.#jobsLeft.keys(), ...this.#paused]) {
      const casesLeft = (this.#suites.get(planned.suite)?.casesLeft ?? 0) + 1;
      this.#suites.set(planned.suite, { casesLeft, first: planned });
    }
  }

  /** Rejects only if an event handler threw, and then after the running trials have ended. */
  async run(): Promise<void> {
    // The calls of some agents don't pass through us, so their cost is also polled.
    const enforce = (): void => {
      for (const job of this.#active) if (job.running) void this.#budget.enforce(job, job.running);
    };
    const poll = this.#budget.watchesCost ? setInterval(enforce, COST_POLL_MS).unref() : undefined;
    const interrupt = (): void => {
      this.stopped = { cause: "interrupt", message: "Interrupted. The trials that finished are saved." };
      this.#abortTrials.abort(Object.assign(new Error(this.stopped.message), { name: "AbortError" }));
    };
    this.#interruption.addEventListener("abort", interrupt);
    if (this.#interruption.aborted) interrupt();
    await this.#runUntilIdle();
    if (this.#paused.length > 0 && !this.stopped) {
      await this.#endPause().catch((error: unknown) => this.#fail(error));
      await this.#runUntilIdle();
    }
    clearInterval(poll);
    for (const suite of this.#suites.keys()) await this.#closeSuite(suite);
    // The second run of a case may have started its server again.
    await this.#context.servers.stop();
    this.#interruption.removeEventListener("abort", interrupt);
    if (this.#failure) throw this.#failure.error;
    if (this.#queue.length + this.#paused.length === 0 && this.stopped?.cause === "bail") this.stopped = undefined;
  }

  #runUntilIdle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      this.#fill();
    });
  }

  async #endPause(): Promise<void> {
    this.#schedule.pause?.end();
    // The last to be queued runs first.
    for (const planned of this.#paused.splice(0).sort((a, b) => b.run.position - a.run.position))
      if (!this.#queueMore(planned)) await this.#endCase(planned);
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.stop({ cause: "fault", message: describeError(error) });
  }

  /** Starts no more trials, and lets the running ones finish. */
  stop(stop: Stop): void {
    this.stopped ??= stop;
  }

  runningTrials(): RunningTrial[] {
    return [...this.#active].flatMap(({ running }) => running ?? []);
  }

  #enqueue(requests: readonly TrialRequest[], retries = 0): void {
    for (const { planned } of requests) this.#jobsLeft.set(planned, (this.#jobsLeft.get(planned) ?? 0) + 1);
    for (const { planned, index, mode } of requests.toReversed()) this.#queue.push({ planned, index, mode, retries });
  }

  #fill(): void {
    for (let job = this.#queue.at(-1); job && !this.stopped && this.#hasRoomFor(job); job = this.#queue.at(-1)) {
      const admission = this.#budget.admit(job.planned, job.mode === "replay");
      if (admission === "wait") break;
      if (admission === "start") void this.#start(this.#queue.pop() as Job);
      else this.stop({ cause: "limit", message: `Stopped early: ${admission.refused}` });
    }
    if (this.#active.size === 0) this.#onIdle();
  }

  /** A suite that limits concurrency has shared state, which other suites may use too, so it limits the whole run. */
  #hasRoomFor(job: Job): boolean {
    const { concurrency = DEFAULT_CONCURRENCY } = this.#context.options;
    let most = Math.min(concurrency, job.planned.suite.concurrency ?? Number.POSITIVE_INFINITY);
    for (const { planned } of this.#active) most = Math.min(most, planned.suite.concurrency ?? most);
    const { agent } = job.planned;
    // A trial that only waited for its agent's server would go on after the run has stopped.
    if (agent.server && [...this.#active].some(({ planned }) => planned.agent === agent)) return false;
    return this.#active.size < most;
  }

  async #start(job: Job): Promise<void> {
    const { planned } = job;
    const { sight } = this.#context;
    let hasNewProof = false;
    this.#active.add(job);
    this.#budget.start(job);
    try {
      const setUpProblem = (await this.#openSuite(planned.suite)) ?? this.#outageInSetUp(planned);
      if (setUpProblem) {
        planned.run.problem = maskedBlankTrace(planned, this.#context).text(setUpProblem);
        this.#budget.finish(job);
        await this.#endJob(job);
      } else {
        if (job.retries === 0) this.#context.observer?.trialStarted?.(planned.run, job.index);
        const trial = await runTrial(planned, this.#context, {
          ...job,
          onStart: (running) => (job.running = running),
          beforeModelCall: (running) => this.#budget.enforce(job, running),
        });
        this.#budget.finish(job, trial);
        if (this.#isInterrupted(job.running as RunningTrial, trial)) return;
        hasNewProof = sight.note(planned, trial);
        if (sight.settle(planned, trial.grades, false)) await this.#endJob(job, trial);
        else this.#waitingIn(planned.suite).push({ job, trial });
      }
      job.hasEnded = true;
      await this.#endWaiting(planned.suite, hasNewProof);
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#active.delete(job);
      this.#fill();
    }
  }

  async #endJob(job: Job, trial?: Trial): Promise<void> {
    const { planned } = job;
    if (trial) this.#keep(job, job.running as RunningTrial, trial);
    if (this.#hasMoreJobs(planned)) return;
    if (this.#schedule.pause?.waits(planned)) this.#paused.push(planned);
    else await this.#endCase(planned);
  }

  async #endCase(planned: PlannedCase): Promise<void> {
    await this.#events.caseEnded(planned);
    const suite = this.#suites.get(planned.suite);
    if (suite && --suite.casesLeft === 0) await this.#closeSuite(planned.suite);
  }

  #waitingIn(suite: Suite): { job: Job; trial: Trial }[] {
    if (!this.#waiting.has(suite)) this.#waiting.set(suite, []);
    return this.#waiting.get(suite) ?? [];
  }

  /** Ends the waiting trials whose doubts are settled, or all of them if the suite has no other trial to come. */
  async #endWaiting(suite: Suite, hasNewProof: boolean): Promise<void> {
    const waiting = this.#waitingIn(suite);
    if (waiting.length === 0) return;
    const isToCome = ({ planned, hasEnded }: Job): boolean => planned.suite === suite && !hasEnded;
    const isEnd = ![...this.#active].some(isToCome) && !this.#queue.findLast(isToCome);
    if (!isEnd && !hasNewProof) return;
    const due: typeof waiting = [];
    for (const one of waiting.splice(0))
      (this.#context.sight.settle(one.job.planned, one.trial.grades, isEnd) || isEnd ? due : waiting).push(one);
    for (const { job, trial } of due) await this.#endJob(job, trial);
  }

  /** A trial that did not pass during an interrupt is dropped, because the interrupt may be the cause. */
  #isInterrupted(running: RunningTrial, trial: Trial): boolean {
    if (!this.#abortTrials.signal.aborted) return false;
    return running.wasCutShort() || trial.grades.some(({ status }) => status !== "pass");
  }

  /** Counts one of a case's jobs as done, and says whether it has others, or the schedule gives it more. */
  #hasMoreJobs(planned: PlannedCase): boolean {
    const left = (this.#jobsLeft.get(planned) ?? 1) - 1;
    this.#jobsLeft.set(planned, left);
    return left > 0 || this.#queueMore(planned);
  }

  #queueMore(planned: PlannedCase): boolean {
    const more = planned.run.problem ? [] : this.#schedule.more(planned);
    if (more.length > 0) this.#enqueue(more);
    return more.length > 0;
  }

  #keep(job: Job, running: RunningTrial, trial: Trial): void {
    if (trial.fault?.transient && job.retries < MAX_RETRIES && !this.stopped) {
      this.#enqueue([job], job.retries + 1);
      return;
    }
    if (job.retries > 0 && !trial.fault)
      (trial.notes ??= []).push(`${running.name}: a trial was lost to a fault of the provider, and ran again.`);
    const { trials } = job.planned.run;
    trials.splice(trials.findLastIndex((earlier) => earlier.index < trial.index) + 1, 0, trial);
    this.#events.trialEnded(job.planned, trial);
    if (running.stopCause) this.stop({ cause: "fault", message: `Stopped early: ${running.mask(running.stopCause)}` });
  }

  /** Runs a suite's `beforeAll` once, and resolves to its error message if it failed. */
  #openSuite(suite: Suite): Promise<string | undefined> | undefined {
    const state = this.#suites.get(suite);
    if (state && suite.beforeAll) state.ready ??= this.#runHook(suite, "beforeAll", state.first);
    return state?.ready;
  }

  /** What a suite read from a service that was down would spoil the trials of all its cases. */
  #outageInSetUp(planned: PlannedCase): string | undefined {
    return planned.allowsOutage || planned.mayRepeatOutage ? undefined : this.#context.networks.outageOf(planned);
  }

  async #closeSuite(suite: Suite): Promise<void> {
    const state = this.#suites.get(suite);
    this.#suites.delete(suite);
    await this.#context.servers.stop(suite);
    if (!state || !suite.afterAll || (suite.beforeAll && !state.ready)) return;
    const problem = await this.#runHook(suite, "afterAll", state.first);
    if (problem) this.#context.problems.push(scrub(`suite '${suite.name}': ${problem}`));
  }

  async #runHook(suite: Suite, name: "beforeAll" | "afterAll", planned: PlannedCase): Promise<string | undefined> {
    const signal = name === "beforeAll" ? this.#abortTrials.signal : undefined;
    const limit = {
      name: `${name} of suite '${suite.name}'`,
      what: "the hook",
      ms: hookLimit(planned.timeoutMs),
      signal,
      network: this.#context.networks.ofSuite(planned).hooks,
      ...(name === "afterAll" && { isTeardown: true as const }),
    };
    try {
      await withinLimit(limit, () => suite[name]?.());
      return undefined;
    } catch (error) {
      return `${name} threw ${describeError(error)}`;
    }
  }
}
