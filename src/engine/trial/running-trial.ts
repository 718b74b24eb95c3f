import { NeedsLiveStart } from "../../capture/channel-options.js";
import { type ActiveTrial, type Scope, trialContext } from "../../capture/current-trial.js";
import { openChannel } from "../../capture/open-channel.js";
import { priceCalls } from "../../capture/providers/prices.js";
import { TrialRecorder } from "../../capture/recorder.js";
import { wireCallsOf } from "../../capture/tree/shared-calls.js";
import { unwatchedUuid } from "../../capture/volatile/hooks.js";
import { TrialValues } from "../../capture/volatile/trial-values.js";
import type { AgentSession, TrialContext } from "../../core/agent.js";
import { fullName, type Judgement } from "../../core/baseline.js";
import type { Grade } from "../../core/grader.js";
import type { Masking } from "../../core/mask.js";
import { expectationOf, type Trial } from "../../core/run.js";
import { buildTrace, summedLatency, type Trace, type Turn } from "../../core/trace.js";
import type { Fault, ReplayMode, TransportStep, TrialChannel } from "../../core/transport.js";
import { describeError, HarnessError, isHarnessError, messageOf } from "../../platform/errors.js";
import { type JsonObject, toJsonValue } from "../../platform/json.js";
import { maskTrace } from "../../redact/masks.js";
import { Clock, timeoutError, withinLimit } from "../clock.js";
import type { RunContext } from "../context.js";
import type { PlannedCase } from "../planned-case.js";
import { borrowedReadNotes } from "./borrowed-reads.js";
import { channelSettings, networkOfHooks } from "./channel-settings.js";
import { converse } from "./conversation.js";
import { waitToEnd, waitToStart } from "./event-loop.js";
import type { Grading } from "./grade.js";
import { JudgeLedger, maskJudgement } from "./judging.js";
import { TrialLog } from "./log.js";
import { maskedArgumentNotes } from "./masked-arguments.js";
import { missedBySwap } from "./model-swap.js";
import { alignPrices } from "./prices.js";
import { gradeTrial } from "./trial-grades.js";

/** An adapter may take this long to end what it started. */
const CLEAN_UP_MS = 60_000;
const TRIAL_OVER = Object.assign(new Error("the trial is over"), { name: "AbortError" });
const SCRUBBED = "A credential was found in a trace, and is written as <secret>.";

export interface TrialOptions {
  /** It counts from 0, which is the default. */
  index?: number;
  /** The default is the context's. */
  mode?: ReplayMode;
  /** Under `replay-or-live`, no model call is replayed. */
  beginsLive?: boolean;
  onStart?(trial: RunningTrial): void;
  /** It is asked before each live model call, and may end the trial. */
  beforeModelCall?(trial: RunningTrial): Promise<void>;
}

/** Holds the state of a trial while it runs. */
export class RunningTrial implements ActiveTrial {
  readonly name: string;
  readonly recorder: TrialRecorder = new TrialRecorder();
  readonly planned: PlannedCase;
  readonly mode: ReplayMode;
  /** It is set by a fault that every other trial would meet too. */
  stopCause: string | undefined;
  readonly #index: number;
  readonly #beginsLive: boolean | undefined;
  readonly #context: RunContext;
  readonly #beforeModelCall: TrialOptions["beforeModelCall"];
  #credentials: readonly string[] = [];
  readonly #agentAbort = new AbortController();
  readonly signal: AbortSignal = this.#agentAbort.signal;
  #channel: TrialChannel | undefined;
  readonly #ledger: JudgeLedger;
  readonly #values: TrialValues;
  readonly #log = new TrialLog();
  readonly #scope: Scope;
  readonly #turns: Turn[] = [];
  readonly #notes: string[] = [];
  #opening: Promise<AgentSession> | undefined;
  #session: AgentSession | undefined;
  #clock: Clock | undefined;
  #wallMs = 0;
  #isAgentDone = false;
  #ending: { error: unknown; code?: Fault["code"] } | undefined;
  #wake = (): void => {};
  #fault: Fault | undefined;

  constructor(planned: PlannedCase, context: RunContext, options: TrialOptions) {
    this.planned = planned;
    this.name = fullName(planned.run);
    this.mode = options.mode ?? context.replay;
    this.#index = options.index ?? 0;
    this.#beginsLive = options.beginsLive;
    this.#context = context;
    this.#values = new TrialValues(planned.suite.volatile, context.networks.answersOf(planned));
    this.#beforeModelCall = options.beforeModelCall;
    const network = networkOfHooks(planned, () => this.channel);
    this.#scope = { name: this.name, log: (text) => this.log(text), network };
    this.#ledger = new JudgeLedger(context, recordedJudgements(planned), this.mode === "replay");
    this.#ledger.mask = (text) => this.mask(text);
    const fail = (message: string): void => void (this.#fault ??= { message });
    context.sharedCalls.watch(this.recorder.log, { name: this.name, fail });
  }

  get channel(): TrialChannel {
    this.#channel ??= openChannel({
      ...channelSettings(this.planned, this.mode, this.#context),
      recorder: this.recorder,
      values: this.#values,
      signal: this.signal,
      throttle: this.#throttle,
      beginsLive: this.#beginsLive,
      crashed: () => this.wasCutShort(),
      crash: (error) => void this.crash(error),
      masking: () => this.#masking(this.#trace()),
    });
    return this.#channel;
  }

  log(text: string): void {
    this.#log.add(text);
  }

  mask(text: string): string {
    return this.#masking(this.#trace()).text(text);
  }

  get needsLiveStart(): boolean {
    return this.#ending?.error instanceof NeedsLiveStart;
  }

  wasCutShort(): boolean {
    return this.#ending !== undefined;
  }

  crash(error: unknown, code?: Fault["code"]): boolean {
    if (this.#isAgentDone) return false;
    this.#ending ??= { error, code };
    // The agent's own abort listeners belong to its trial, wherever the end came from.
    trialContext.run(this, () => this.#agentAbort.abort(error));
    this.#wake();
    return true;
  }

  /** Returns what the trial's judges and simulated user have cost so far. */
  get judgeCostUsd(): number | null {
    return this.#ledger.costUsd;
  }

  async run(): Promise<Trial> {
    const { suite } = this.planned;
    if (suite.beforeEach) await this.#hook("beforeEach");
    this.#credentials = this.#context.credentials();
    await waitToStart();
    if (!this.#fault && !this.#ending) {
      const clock = this.#startClock();
      this.#context.networks.runningAgents.set(this, suite);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        void this.#runAgent(clock);
      });
      this.#stopClock(clock);
      this.#context.networks.runningAgents.delete(this);
      // This wait lets a rejection that the agent left unhandled reach us while it can still fail this trial.
      await waitToEnd();
    }
    this.#isAgentDone = true;
    const { trial, masking } = await this.#buildResult();
    // A session that was still opening when the trial ended must be closed too.
    if (this.#session ? this.#session.close : this.#opening) {
      await this.#cleanUp("close", async () =>
        (this.#session ?? (await this.#opening?.catch(() => undefined)))?.close?.(),
      );
    }
    if (suite.afterEach) await this.#hook("afterEach");
    const { recording, fault, obstacles = [] } = this.#channel?.finish(masking) ?? {};
    this.#fault = fault ?? this.#fault;
    if (recording && !this.#fault && !this.#context.signal.aborted) trial.recording = recording;
    if (this.#context.options.isRecord)
      this.#notes.push(...obstacles.map((why) => `${this.name} can't be replayed offline: ${why}.`));
    if (masking.scrubbed()) this.#notes.push(SCRUBBED);
    if (this.#fault) trial.fault = { ...this.#fault, message: this.mask(this.#fault.message) };
    if (this.#notes.length > 0) trial.notes = this.#notes.map((note) => this.mask(note));
    return trial;
  }

  /** Returns the unfinished trial. It is used when synchronous code has timed out and the process must end. */
  abandon(): Trial {
    this.#ending ??= { error: timeoutError("timeout", "the agent", this.planned.timeoutMs) };
    this.#wallMs = this.#clock?.elapsedMs ?? 0;
    return this.#result(this.#masking(this.#trace()), []);
  }

  async #hook(name: "beforeEach" | "afterEach"): Promise<void> {
    const { planned } = this;
    const context = { suiteName: planned.run.suite_name, caseName: planned.run.case_name, trial: this.#index };
    try {
      await withinLimit({ ...this.#scope, what: "the hook", ms: hookLimit(planned.timeoutMs) }, () =>
        planned.suite[name]?.(context),
      );
    } catch (error) {
      this.#fault ??= { message: `${name} threw ${describeError(error)}` };
    }
  }

  #startClock(): Clock {
    const { timeoutMs } = this.planned;
    this.#clock = new Clock(this.name, timeoutMs, (cause) => this.crash(timeoutError(cause, "the agent", timeoutMs)));
    return this.#clock;
  }

  #stopClock(clock: Clock): void {
    this.#wallMs ||= clock.elapsedMs;
    clock.stop();
    // A timer can't fire while the agent computes.
    if (this.#wallMs > clock.limitMs) this.crash(timeoutError("timeout", "the agent", clock.limitMs));
  }

  /** The channel is opened only if the adapter asks for it. */
  #adapterContext(): TrialContext {
    const running = this;
    const { suiteDir, options, settings } = this.planned;
    return {
      ...{ recorder: this.recorder, signal: this.signal, trial: this.#index, suiteDir, options, settings },
      note: (text) => void this.#notes.push(text),
      log: (text) => this.log(text),
      get channel() {
        return running.channel;
      },
    };
  }

  async #runAgent(clock: Clock): Promise<void> {
    try {
      const context = this.#adapterContext();
      const opened = trialContext.run(this, () => this.planned.agent.open(context));
      this.#session = "send" in opened ? opened : await (this.#opening = opened);
      if (this.wasCutShort()) return;
      const openedAt = clock.elapsedMs;
      await converse({
        planned: this.planned,
        mode: this.mode,
        session: this.#session,
        ledger: this.#ledger,
        turns: this.#turns,
        trial: this,
        log: this.recorder.log,
        clock,
        maskedTurns: () => this.#masking(this.#trace()).trace.turns ?? [],
      });
      this.#wallMs ||= clock.elapsedMs - openedAt;
      if (!this.wasCutShort())
        this.#context.sharedCalls.check(this.recorder.log, this.planned.suite, this.#turns, this.#values.answers);
      this.#wake();
    } catch (error) {
      this.crash(error);
    }
  }

  readonly #throttle: TransportStep = async (request, next) => {
    await this.#beforeModelCall?.(this);
    this.signal.throwIfAborted();
    const signal = request.signal ?? this.signal;
    return this.#context.throttle.send(
      () => next(request),
      signal,
      (wait) => this.#clock?.pausedFor(wait) ?? wait,
    );
  };

  async #cleanUp(what: string, work: () => unknown): Promise<void> {
    try {
      await withinLimit({ name: this.name, what: `the agent's ${what}`, ms: CLEAN_UP_MS }, work);
    } catch (error) {
      this.#recordFault(isHarnessError(error) ? error : new HarnessError(messageOf(error)));
    }
  }

  #recordFault(error: HarnessError, code?: Fault["code"]): void {
    this.#fault ??= { message: error.message, ...(code && { code }) };
    if (error.stopsRun) this.stopCause ??= error.message;
  }

  async #buildResult(): Promise<{ trial: Trial; masking: Masking }> {
    const error = this.#ending?.error;
    if (isHarnessError(error)) this.#recordFault(error, this.#ending?.code);
    else if (error) this.#log.addStack(error);
    if (this.#session?.finish) await this.#cleanUp("finish", () => this.#session?.finish?.());
    const isChannelUsed = this.#channel !== undefined || this.mode !== "live";
    const { fault, replay } = isChannelUsed ? await this.channel.settle() : {};
    if (fault?.stopsRun) this.#recordFault(new HarnessError(fault.message, { stopsRun: true }));
    this.#fault ??= fault;
    if (!this.#session?.workspace) trialContext.run(this, () => this.#agentAbort.abort(TRIAL_OVER));
    if (this.recorder.llmCalls.some((call) => call.cost_usd === null)) await priceCalls(this.recorder.llmCalls);

    const { planned } = this;
    const raw = this.#trace();
    if (!this.wasCutShort()) this.#watchForLateCalls();
    if (raw.llm_calls.some((call) => call.cost_estimated)) await alignPrices(planned, raw);
    const replayed = (replay?.replayed_calls ?? 0) > 0;
    // Replayed calls keep their recorded latency, so that a baseline made from this trial holds no false speed-up.
    if (replayed) raw.total_latency_ms = Math.max(raw.total_latency_ms, summedLatency(raw));
    const masking = this.#masking(raw);
    const expected = expectationOf(planned.run);
    this.#values.describe(masking, expected?.trace);
    if (expected) this.#notes.push(...maskedArgumentNotes(masking.trace, planned.suite.mask ?? []));
    if (!this.wasCutShort()) this.#noteWhatWasMissed(masking.trace);
    this.#ledger.mask = masking.text;
    const isBroken = this.#fault !== undefined || replay?.miss !== undefined || this.#context.signal.aborted;
    const grading: Grading = {
      trace: raw,
      masking,
      replayed,
      workspace: this.#session?.workspace,
      judging: this.#ledger,
      log: this.#scope.log,
      network: this.#scope.network,
      signal: this.#context.signal,
      onFatal: (fatal) => (this.stopCause ??= fatal.message),
    };
    const trial = this.#result(masking, await gradeTrial(planned, grading, isBroken));
    if (masking.trace !== raw) trial.masked = true;
    if (replay) trial.replay = masking.json(replay) as typeof replay;
    return { trial, masking };
  }

  #noteWhatWasMissed(trace: Trace): void {
    const { model } = this.planned.settings;
    const { fault, note } = model ? missedBySwap(model, trace, wireCallsOf(this.recorder.log).length > 0) : {};
    if (fault) this.#fault ??= { message: fault };
    if (note) this.#notes.push(note);
    if (this.mode === "replay") this.#notes.push(...borrowedReadNotes(this.planned.run, trace));
  }

  /** No grader can see a call that comes after the trace was taken, so it fails the run. */
  #watchForLateCalls(): void {
    const { problems, finishedTrials } = this.#context;
    finishedTrials.add(this.recorder.log);
    this.recorder.onLateCall = (what) => {
      const problem = `${this.name}: ${what} after the agent had returned. Await all the work that the agent starts.`;
      if (!problems.includes(problem)) problems.push(problem);
    };
  }

  #result(masking: Masking, grades: Grade[]): Trial {
    return {
      index: this.#index,
      trace: masking.trace,
      grades,
      logs: this.#log.masked(masking, this.planned.suite.mask ?? []),
      judgements: this.#ledger.kept.map((kept) => maskJudgement(kept, masking)),
      judge_cost_usd: this.#ledger.costUsd,
    };
  }

  #masking(trace: Trace): Masking {
    return maskTrace(trace, this.planned.suite.mask ?? [], [...this.#credentials, ...this.recorder.secrets]);
  }

  #trace(): Trace {
    const { planned, recorder } = this;
    const { llm_calls, tool_calls, http_calls, spans } = recorder.steps();
    return buildTrace({
      case_name: planned.run.case_name,
      suite_name: planned.run.suite_name,
      input: this.#turns[0]?.input ?? toJsonValue(planned.inputs[0]),
      output: this.#turns.at(-1)?.output,
      llm_calls,
      tool_calls,
      spans,
      // What another kind of agent sends is not seen, so its requests stay unknown.
      http_calls: planned.agent.replayable ? http_calls : undefined,
      total_latency_ms: recorder.timedByHand ? undefined : Math.round(this.#wallMs),
      error: this.#ending ? describeError(this.#ending.error).toWellFormed() : null,
      metadata: toJsonValue(recorder.metadata) as JsonObject,
      run_id: unwatchedUuid().slice(-12),
      created_at: `${new Date().toISOString().slice(0, 19)}+00:00`,
      turns: planned.isConversation ? this.#turns.map((turn) => ({ ...turn })) : undefined,
      simulated_user: planned.user?.signature,
      coding: recorder.coding,
    });
  }
}

/** A short `timeoutMs` is meant for the agent, not for the server that a hook starts. */
export function hookLimit(timeoutMs: number): number {
  return Math.max(timeoutMs, CLEAN_UP_MS);
}

function recordedJudgements({ run }: PlannedCase): Judgement[] {
  return [run.replayed_baseline, run.accepted?.baseline, run.baseline].flatMap((one) => one?.judgements ?? []);
}
