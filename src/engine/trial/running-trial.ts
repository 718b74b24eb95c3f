import { NeedsLiveStart } from "../../capture/channel-options.js";
import type { ActiveTrial } from "../../capture/current-trial.js";
import { openChannel } from "../../capture/open-channel.js";
import { TrialRecorder } from "../../capture/recorder.js";
import { TrialValues } from "../../capture/volatile/trial-values.js";
import type { TrialContext } from "../../core/agent.js";
import { fullName, type Judgement } from "../../core/baseline.js";
import type { Masking } from "../../core/mask.js";
import type { Trial } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import type { Fault, ReplayMode, ReplayReport, TransportStep, TrialChannel } from "../../core/transport.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { maskTrace } from "../../redact/masks.js";
import { storeFolders } from "../../store/root.js";
import { dataFiles } from "../../suites/data-files.js";
import type { RunContext } from "../context.js";
import type { PlannedCase } from "../planned-case.js";
import { AgentRun } from "./agent-run.js";
import { channelSettings, networkOfHooks } from "./channel-settings.js";
import { converse } from "./conversation.js";
import { waitToEnd, waitToStart } from "./event-loop.js";
import { Findings } from "./findings.js";
import { runTrialHook } from "./hooks.js";
import { JudgeLedger } from "./judging.js";
import { TrialLog } from "./log.js";
import { Recheck } from "./recheck.js";
import { gradedResult, resultOf, type TrialParts } from "./trial-result.js";
import { traceSoFar } from "./trial-trace.js";

const SCRUBBED = "A credential was found in a trace, and is written as <secret>. Its value is not compared.";
const SERVER_IS_GONE =
  "the server that http() names no longer runs in the suite's process, so it can't be replayed. Start it there, or use service().";

export interface TrialOptions {
  /** It counts from 0, which is the default. */
  index?: number;
  /** The default is the context's. */
  mode?: ReplayMode;
  /** Under `replay-or-live`, no model call is replayed. */
  beginsLive?: boolean;
  /** The agent writes the present as another day. */
  isOnOtherDay?: boolean;
  onStart?(trial: RunningTrial): void;
  /** It is asked before each live model call, and may end the trial. */
  beforeModelCall?(trial: RunningTrial): Promise<void>;
}

/** Joins the parts of a trial, and takes it through its phases. */
export class RunningTrial implements ActiveTrial {
  readonly name: string;
  readonly recorder: TrialRecorder = new TrialRecorder();
  readonly planned: PlannedCase;
  readonly mode: ReplayMode;
  readonly signal: AbortSignal;
  isBetweenHooks = false;
  readonly #options: TrialOptions;
  readonly #parts: TrialParts;
  readonly #recheck: Recheck | undefined;
  #credentials: readonly string[] = [];
  #channel: TrialChannel | undefined;

  constructor(planned: PlannedCase, context: RunContext, options: TrialOptions) {
    this.planned = planned;
    this.name = fullName(planned.run);
    this.mode = options.mode ?? context.replay;
    this.#options = options;
    const findings = new Findings();
    this.#parts = {
      ...{ planned, context, findings, index: options.index ?? 0, mode: this.mode, recorder: this.recorder },
      agent: new AgentRun(this, planned.timeoutMs, findings),
      values: new TrialValues(planned.suite.volatile, context.networks.answersOf(planned), this.recorder),
      ledger: new JudgeLedger(context, recordedJudgements(planned), this.mode === "replay"),
      log: new TrialLog(),
      scope: { name: this.name, log: (text) => this.log(text), network: networkOfHooks(planned, this) },
      masking: (trace) => this.#masking(trace),
    };
    if (this.mode !== "live" && planned.agent.withoutAgent) this.#recheck = new Recheck(this.#parts);
    this.signal = this.#parts.agent.signal;
    // A recording of version 1 lacks the requests of a judge function, so only its saved verdicts can serve a replay.
    const replayed = planned.run.replayed_baseline ?? planned.run.baseline;
    this.#parts.ledger.runsFunctions = this.mode !== "replay" || replayed?.format_version !== 1;
    this.#parts.ledger.mask = (text) => this.mask(text);
    const fail = (message: string): void => void (findings.fault ??= { message });
    context.sharedCalls.watch(this.recorder.log, { name: this.name, fail });
  }

  get channel(): TrialChannel {
    if (this.#channel) return this.#channel;
    const channel = openChannel({
      ...channelSettings(this.planned, this.mode, this.#parts.context),
      recorder: this.recorder,
      values: this.#parts.values,
      signal: this.signal,
      throttle: this.#throttle,
      beginsLive: this.#options.beginsLive,
      crashed: () => this.wasCutShort(),
      crash: (error) => void this.crash(error),
      masking: () => this.#maskingSoFar(),
    });
    this.#channel = this.#parts.context.wrapChannel?.(channel, (error) => void this.crash(error)) ?? channel;
    return this.#channel;
  }

  /** It is set by a fault that every other trial would meet too. */
  get stopCause(): string | undefined {
    return this.#parts.findings.stopCause;
  }

  get needsLiveStart(): boolean {
    return this.#parts.agent.ending?.error instanceof NeedsLiveStart;
  }

  /** The stored trial of a coding agent can't stand in for a new one. */
  get needsAgent(): boolean {
    return this.#recheck?.needsAgent === true;
  }

  /** Returns what the trial's judges and simulated user have cost so far. */
  get judgeCostUsd(): number | null {
    return this.#parts.ledger.costUsd;
  }

  log(text: string): void {
    this.#parts.log.add(text);
  }

  mask(text: string): string {
    return this.#maskingSoFar().text(text);
  }

  wasCutShort(): boolean {
    return this.#parts.agent.ending !== undefined;
  }

  crash(error: unknown, code?: Fault["code"]): boolean {
    return this.#parts.agent.crash(error, code);
  }

  async run(): Promise<Trial> {
    if (!this.planned.agent.server) return this.#runPhases();
    // The hooks may reset the server, or look at it, so they are part of the trial's turn.
    const release = await this.#parts.context.servers
      .reserve(this.planned, this.signal)
      .catch((error: unknown) => void this.crash(error));
    return this.#runPhases(release !== undefined).finally(release);
  }

  async #runPhases(runsHooks = true): Promise<Trial> {
    const { suite } = this.planned;
    const { context, agent, findings } = this.#parts;
    if (suite.beforeEach && runsHooks) await this.#hook("beforeEach");
    this.#credentials = context.credentials();
    await waitToStart();
    if (!findings.fault && !agent.ending) await (this.#recheck?.run(this.#adapterContext()) ?? this.#runAgent());
    agent.isDone = true;
    // The agent may have loaded further variables as it ran.
    this.#credentials = context.credentials();
    const replay = await this.#settle();
    this.isBetweenHooks = false;
    const { trial, masking } = await (this.#recheck?.result() ?? gradedResult(this.#parts, replay));
    await agent.close();
    if (suite.afterEach && runsHooks) await this.#hook("afterEach");
    this.isBetweenHooks = true;
    const { recording, fault = findings.fault, obstacles = [] } = this.#channel?.finish(masking) ?? {};
    if (recording && !fault && !context.signal.aborted) trial.recording = recording;
    const { notes } = findings;
    if (context.options.isRecord)
      notes.push(...obstacles.map((why) => `${this.name} can't be replayed offline: ${why}.`));
    if (masking.scrubbed()) notes.push(SCRUBBED);
    if (masking.scrubbed() && this.planned.isRecorded)
      context.networks.ofSuite(this.planned).gathered.variables.noteHidden(masking.secrets, suite.mask ?? []);
    if (fault) trial.fault = { ...fault, message: this.mask(fault.message) };
    if (notes.length > 0) trial.notes = notes.map(this.#maskingSoFar().text);
    return trial;
  }

  /** Returns the unfinished trial. It is used when synchronous code has timed out and the process must end. */
  abandon(): Trial {
    this.#parts.agent.abandon();
    return resultOf(this.#parts, this.#maskingSoFar(), []);
  }

  async #hook(name: "beforeEach" | "afterEach"): Promise<void> {
    const { index, scope, findings } = this.#parts;
    const fault = await runTrialHook(name, this.planned, index, scope);
    findings.fault ??= fault;
  }

  async #runAgent(): Promise<void> {
    const { planned, mode, context, agent, ledger, values } = this.#parts;
    // Its baseline was made with a server in this process. Any other would call its model for real.
    if (mode !== "live" && planned.isRecorded && !planned.agent.replayable)
      return void this.crash(new HarnessError(SERVER_IS_GONE));
    const [{ turns }, { log }] = [agent, this.recorder];
    const maskedTurns = () => this.#maskingSoFar().trace.turns ?? [];
    this.#parts.requestsOfNoCase = context.networks.watchOutsideCases(planned);
    const agentEnds = context.networks.agentStarts(log, planned);
    this.isBetweenHooks = true;
    await agent.run({
      open: () => planned.agent.open(this.#adapterContext()),
      converse: (session, clock) =>
        converse({ planned, mode, session, ledger, turns, trial: this, log, clock, maskedTurns }),
      onReturn: () => context.sharedCalls.check(log, planned.suite, turns, values.answers),
    });
    agentEnds();
    // This wait lets a rejection that the agent left unhandled reach us while it can still fail this trial.
    await waitToEnd();
  }

  /** The channel is opened only if the adapter asks for it. */
  #adapterContext(): TrialContext {
    const running = this;
    const { suiteDir, options, settings } = this.planned;
    return {
      ...{ recorder: this.recorder, signal: this.signal, trial: this.#parts.index, suiteDir, options, settings },
      note: (text) => void this.#parts.findings.notes.push(text),
      log: (text) => this.log(text),
      throttle: this.#throttle,
      untimed: (wait) => this.#parts.agent.clock?.pausedFor(wait) ?? wait,
      forRun: (name, create) => {
        const { shared } = this.#parts.context;
        if (!shared.has(name)) shared.set(name, create());
        return shared.get(name) as ReturnType<typeof create>;
      },
      get ownFiles() {
        const { root, suiteFiles } = running.#parts.context;
        return [...storeFolders(root), ...suiteFiles, ...dataFiles];
      },
      get channel() {
        return running.channel;
      },
    };
  }

  readonly #throttle: TransportStep = async (request, next) => {
    await this.#options.beforeModelCall?.(this);
    this.signal.throwIfAborted();
    const { context, agent } = this.#parts;
    return context.throttle.send(
      () => next(request),
      request.signal ?? this.signal,
      (wait) => agent.clock?.pausedFor(wait) ?? wait,
    );
  };

  /** Ends the agent's calls, and notes the faults that it met. */
  async #settle(): Promise<ReplayReport | undefined> {
    const { agent, findings, log } = this.#parts;
    const { error, code } = agent.ending ?? {};
    if (isHarnessError(error)) findings.addError(error, code);
    else if (error) log.addStack(error);
    await agent.finish();
    const isChannelUsed = this.#channel !== undefined || this.mode !== "live";
    const { fault, replay } = isChannelUsed ? await this.channel.settle() : {};
    if (fault?.stopsRun) findings.addError(new HarnessError(fault.message, { stopsRun: true }));
    findings.fault ??= fault;
    agent.release();
    return replay;
  }

  #masking(trace: Trace): Masking {
    const { run, suite } = this.planned;
    const stored = this.mode === "live" ? undefined : (run.replayed_baseline ?? run.baseline)?.trace;
    // Once the model is live, the steps are no longer those of the stored trace.
    const replayed = stored && this.#channel?.isReplaying() === false ? { input: stored.input } : stored;
    return maskTrace(trace, suite.mask ?? [], [...this.#credentials, ...this.recorder.secrets], replayed);
  }

  #maskingSoFar(): Masking {
    return this.#parts.masking(traceSoFar(this.planned, this.recorder, this.#parts.agent));
  }
}

function recordedJudgements({ run }: PlannedCase): Judgement[] {
  return [run.replayed_baseline, run.accepted?.baseline, run.baseline].flatMap((one) => one?.judgements ?? []);
}
