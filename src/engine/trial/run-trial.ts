import { randomUUID } from "node:crypto";
import { type ActiveTrial, type Scope, trialContext } from "../../capture/current-trial.js";
import { TrialRecorder } from "../../capture/recorder.js";
import type { AgentSession } from "../../core/agent.js";
import { type Baseline, fullName, type Judgement } from "../../core/baseline.js";
import type { Grade } from "../../core/grader.js";
import type { Masking } from "../../core/mask.js";
import type { Trial } from "../../core/run.js";
import { buildTrace, summedLatency, type Trace, type Turn } from "../../core/trace.js";
import type { Fault, ModelChannel, TransportStep } from "../../core/transport.js";
import { describeError, HarnessError, isHarnessError, messageOf } from "../../platform/errors.js";
import { type JsonObject, toJsonValue } from "../../platform/json.js";
import { maskTrace } from "../../redact/masks.js";
import { AdapterContext } from "../adapter-context.js";
import { Clock, timeoutError, withinLimit } from "../clock.js";
import type { TrialRequest, TrialServices } from "../plan.js";
import { converse } from "./conversation.js";
import { JudgeLedger, maskJudgement } from "./judging.js";
import { LazyAbort } from "./lazy-abort.js";
import { TrialLog } from "./log.js";
import { gradeTrial } from "./trial-grades.js";
import { turnToEnd, turnToStart } from "./turns.js";

/** How long an adapter may take to end what it started. */
const CLEAN_UP_MS = 60_000;
const TRIAL_OVER = Object.assign(new Error("the trial is over"), { name: "AbortError" });
const SCRUBBED = "A credential was found in a trace, and is written as <secret>.";

/**
 * One trial from start to end: hooks, the agent, masks and graders. `run` never throws. It awaits only what it must:
 * on Node 20, a promise's async hooks cost more than most of the steps here.
 */
export class RunningTrial implements ActiveTrial {
  readonly name: string;
  readonly recorder: TrialRecorder = new TrialRecorder();
  readonly request: TrialRequest;
  /** A fault that it met, and that every other trial would meet too. */
  stopCause: string | undefined;
  /** Asked before each live model call. It may end the trial. */
  beforeModelCall: (() => Promise<void>) | undefined;
  readonly #services: TrialServices;
  readonly #agentAbort = new LazyAbort();
  #channel: ModelChannel | undefined;
  readonly #runSignal: AbortSignal;
  readonly #ledger: JudgeLedger;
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

  /** `runSignal` is aborted when the whole run gives up its unfinished trials. */
  constructor(request: TrialRequest, services: TrialServices, runSignal: AbortSignal) {
    this.request = request;
    this.name = fullName(request.plan.run);
    this.#scope = { name: this.name, log: (text) => this.log(text) };
    this.#services = services;
    this.#runSignal = runSignal;
    this.#ledger = new JudgeLedger(services, recordedJudgements(request), request.mode === "replay", runSignal);
    this.#ledger.mask = (text) => this.mask(text);
  }

  get signal(): AbortSignal {
    return this.#agentAbort.signal;
  }

  get channel(): ModelChannel {
    this.#channel ??= this.#services.openChannel(this.request, {
      recorder: this.recorder,
      signal: this.signal,
      throttle: this.#throttle,
      crashed: () => this.wasCutShort(),
    });
    return this.#channel;
  }

  log(text: string): void {
    this.#log.add(text);
  }

  mask(text: string): string {
    return this.#masking(this.#trace()).text(text);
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

  /** What its judges and simulated user have cost so far. */
  get judgeCostUsd(): number | null {
    return this.#ledger.costUsd;
  }

  async run(): Promise<Trial> {
    const { suite } = this.request.plan;
    if (suite.beforeEach) await this.#hook("beforeEach");
    if (suite.beforeEach || suite.beforeAll) this.#services.rereadCredentials();
    await turnToStart();
    if (!this.#fault && !this.#ending) {
      const clock = this.#startClock();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        void this.#talk(clock);
      });
      this.#stopClock(clock);
      // Lets a rejection that the agent left unhandled reach us while it can still fail this trial.
      await turnToEnd();
    }
    this.#isAgentDone = true;
    const trial = await this.#conclude();
    // A session that was still opening when the trial ended must be closed too.
    if (this.#session ? this.#session.close : this.#opening) {
      await this.#cleanUp("close", async () =>
        (this.#session ?? (await this.#opening?.catch(() => undefined)))?.close?.(),
      );
    }
    if (suite.afterEach) await this.#hook("afterEach");
    if (this.#fault) trial.fault = { ...this.#fault, message: this.mask(this.#fault.message) };
    if (this.#notes.length > 0) trial.notes = this.#notes.map((note) => this.mask(note));
    return trial;
  }

  /** The trial as far as it came, for when synchronous code has overrun its time and the process must end. */
  abandon(): Trial {
    this.#ending ??= { error: timeoutError("timeout", "the agent", this.request.plan.timeoutMs) };
    this.#wallMs = this.#clock?.elapsedMs ?? 0;
    return this.#result(this.#masking(this.#trace()), []);
  }

  async #hook(name: "beforeEach" | "afterEach"): Promise<void> {
    const { plan, index } = this.request;
    const context = { suiteName: plan.run.suite_name, caseName: plan.run.case_name, trial: index };
    try {
      await withinLimit({ ...this.#scope, what: "the hook", ms: hookLimit(plan.timeoutMs) }, () =>
        plan.suite[name]?.(context),
      );
    } catch (error) {
      this.#fault ??= { message: `${name} threw ${describeError(error)}` };
    }
  }

  #startClock(): Clock {
    const { timeoutMs } = this.request.plan;
    this.#clock = new Clock(this.name, timeoutMs, (cause) => this.crash(timeoutError(cause, "the agent", timeoutMs)));
    return this.#clock;
  }

  #stopClock(clock: Clock): void {
    this.#wallMs ||= clock.elapsedMs;
    clock.stop();
    // A timer can't fire while the agent computes.
    if (this.#wallMs > clock.limitMs) this.crash(timeoutError("timeout", "the agent", clock.limitMs));
  }

  async #talk(clock: Clock): Promise<void> {
    try {
      const context = new AdapterContext(this, (text) => this.#notes.push(text));
      const opened = trialContext.run(this, () => this.request.plan.agent.open(context));
      this.#session = "send" in opened ? opened : await (this.#opening = opened);
      if (this.wasCutShort()) return;
      const openedAt = clock.elapsedMs;
      await converse({
        request: this.request,
        session: this.#session,
        ledger: this.#ledger,
        turns: this.#turns,
        trial: this,
        clock,
        maskedTurns: () => this.#masking(this.#trace()).trace.turns ?? [],
      });
      this.#wallMs ||= clock.elapsedMs - openedAt;
      this.#wake();
    } catch (error) {
      this.crash(error);
    }
  }

  readonly #throttle: TransportStep = async (request, next) => {
    await this.beforeModelCall?.();
    this.signal.throwIfAborted();
    const signal = request.signal ?? this.signal;
    return this.#services.throttle.send(
      () => next(request),
      signal,
      (wait) => this.#clock?.pausedFor(wait) ?? wait,
    );
  };

  async #cleanUp(what: string, work: () => unknown): Promise<void> {
    try {
      await withinLimit({ name: this.name, what: `the agent's ${what}`, ms: CLEAN_UP_MS }, work);
    } catch (error) {
      this.#blameMachinery(isHarnessError(error) ? error : new HarnessError(messageOf(error)));
    }
  }

  #blameMachinery(error: HarnessError, code?: Fault["code"]): void {
    this.#fault ??= { message: error.message, ...(code && { code }) };
    if (error.stopsRun) this.stopCause ??= error.message;
  }

  async #conclude(): Promise<Trial> {
    const error = this.#ending?.error;
    if (isHarnessError(error)) this.#blameMachinery(error, this.#ending?.code);
    else if (error) this.#log.addStack(error);
    if (this.#session?.finish) await this.#cleanUp("finish", () => this.#session?.finish?.());
    const isChannelUsed = this.#channel !== undefined || this.request.mode !== "live";
    const { fault, replay } = isChannelUsed ? await this.channel.settle() : {};
    this.#fault ??= fault;
    if (!this.#session?.workspace) trialContext.run(this, () => this.#agentAbort.abort(TRIAL_OVER));
    if (this.recorder.llmCalls.some((call) => call.cost_usd === null))
      await this.#services.priceCalls(this.recorder.llmCalls);

    const { plan } = this.request;
    const raw = this.#trace();
    if (raw.llm_calls.some((call) => call.cost_estimated)) await this.#services.alignPrices(plan.run, raw);
    const replayed = (replay?.replayed_calls ?? 0) > 0;
    // Replayed calls keep their recorded latency, so that a baseline made from this trial holds no false speed-up.
    if (replayed) raw.total_latency_ms = Math.max(raw.total_latency_ms, summedLatency(raw));
    const masking = this.#masking(raw);
    this.#ledger.mask = masking.text;
    const isBroken = this.#fault !== undefined || replay?.miss !== undefined || this.#runSignal.aborted;
    const grades = await gradeTrial(plan, {
      trace: raw,
      masking,
      isBroken,
      replayed,
      workspace: this.#session?.workspace,
      judging: this.#ledger,
      scope: this.#scope,
      signal: this.#runSignal,
      onFatal: (fatal) => (this.stopCause ??= fatal.message),
    });
    const trial = this.#result(masking, grades);
    if (masking.trace !== raw) trial.masked = true;
    if (replay) trial.replay = masking.json(replay) as typeof replay;
    if (plan.isRecorded && !isBroken) trial.recording = this.#channel?.recording(masking);
    if (masking.scrubbed()) this.#notes.push(SCRUBBED);
    return trial;
  }

  #result(masking: Masking, grades: Grade[]): Trial {
    return {
      index: this.request.index,
      trace: masking.trace,
      grades,
      logs: this.#log.masked(masking, this.request.plan.suite.mask ?? []),
      judgements: this.#ledger.kept.map((kept) => maskJudgement(kept, masking)),
      judge_cost_usd: this.#ledger.costUsd,
    };
  }

  #masking(trace: Trace): Masking {
    return maskTrace(trace, this.request.plan.suite.mask ?? [], [
      ...this.#services.credentials,
      ...this.recorder.secrets,
    ]);
  }

  #trace(): Trace {
    const { plan } = this.request;
    const { recorder } = this;
    return buildTrace({
      case_name: plan.run.case_name,
      suite_name: plan.run.suite_name,
      input: this.#turns[0]?.input ?? toJsonValue(plan.inputs[0]),
      output: this.#turns.at(-1)?.output,
      // Copies, since a runaway agent's calls may still be completing.
      llm_calls: this.#ending ? recorder.llmCalls.map((call) => ({ ...call })) : [...recorder.llmCalls],
      tool_calls: recorder.toolCalls(),
      total_latency_ms: recorder.timedByHand ? undefined : Math.round(this.#wallMs),
      error: this.#ending ? describeError(this.#ending.error).toWellFormed() : null,
      metadata: toJsonValue(recorder.metadata) as JsonObject,
      run_id: randomUUID().slice(-12),
      created_at: timestampNow(),
      turns: plan.isConversation ? this.#turns.map((turn) => ({ ...turn })) : undefined,
      simulated_user: plan.user?.signature,
      coding: recorder.coding,
    });
  }
}

/** A short `timeoutMs` is meant for the agent, not for the server that a hook starts. */
export function hookLimit(timeoutMs: number): number {
  return Math.max(timeoutMs, CLEAN_UP_MS);
}

let last = { second: 0, timestamp: "" };

/** As the Python tool writes it. */
function timestampNow(): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== last.second)
    last = { second, timestamp: `${new Date(second * 1000).toISOString().slice(0, 19)}+00:00` };
  return last.timestamp;
}

function recordedJudgements({ plan: { run } }: TrialRequest): Judgement[] {
  const of = (baseline: Baseline | undefined): Judgement[] => baseline?.judgements ?? [];
  return of(run.replayed_baseline).concat(of(run.accepted?.baseline), of(run.baseline));
}
