import { type ActiveTrial, trialContext } from "../../capture/current-trial.js";
import type { AgentSession } from "../../core/agent.js";
import type { Turn } from "../../core/trace.js";
import type { Fault } from "../../core/transport.js";
import { HarnessError, isHarnessError, messageOf } from "../../platform/errors.js";
import { Clock, timeoutError, withinLimit } from "../clock.js";
import type { Findings } from "./findings.js";

/** An adapter may take this long to end what it started. */
const CLEAN_UP_MS = 60_000;
const TRIAL_OVER = Object.assign(new Error("the trial is over"), { name: "AbortError" });

interface AgentSteps {
  open(): AgentSession | Promise<AgentSession>;
  converse(session: AgentSession, clock: Clock): Promise<void>;
  /** It is called as soon as the agent has returned, unless the trial was cut short. */
  onReturn(): void;
}

/** Looks after the life of one trial's agent: its session, its time limit, and how it ended. */
export class AgentRun {
  readonly #abort = new AbortController();
  readonly signal: AbortSignal = this.#abort.signal;
  readonly turns: Turn[] = [];
  session: AgentSession | undefined;
  clock: Clock | undefined;
  wallMs = 0;
  /** It is set if the agent threw, timed out or was stopped. */
  ending: { error: unknown; code?: Fault["code"] } | undefined;
  /** From then on, nothing can fail the agent. */
  isDone = false;
  readonly #trial: ActiveTrial;
  readonly #timeoutMs: number;
  readonly #findings: Findings;
  #opening: Promise<AgentSession> | undefined;
  #wake = (): void => {};

  constructor(trial: ActiveTrial, timeoutMs: number, findings: Findings) {
    this.#trial = trial;
    this.#timeoutMs = timeoutMs;
    this.#findings = findings;
  }

  /** Resolves when the agent has returned, or as soon as the trial is cut short. */
  async run(steps: AgentSteps): Promise<void> {
    const limitMs = this.#timeoutMs;
    const clock = new Clock(this.#trial.name, limitMs, (cause) =>
      this.crash(timeoutError(cause, "the agent", limitMs)),
    );
    this.clock = clock;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      void this.#drive(steps, clock);
    });
    this.wallMs ||= clock.elapsedMs;
    clock.stop();
    // A timer can't fire while the agent computes.
    if (this.wallMs > limitMs) this.crash(timeoutError("timeout", "the agent", limitMs));
  }

  crash(error: unknown, code?: Fault["code"]): boolean {
    if (this.isDone) return false;
    this.ending ??= { error, code };
    this.#signalEnd(error);
    this.#wake();
    return true;
  }

  /** Marks the agent as timed out, without running any of its code. */
  abandon(): void {
    this.ending ??= { error: timeoutError("timeout", "the agent", this.#timeoutMs) };
    this.wallMs = this.clock?.elapsedMs ?? 0;
  }

  /** Lets the adapter complete the trace. */
  async finish(): Promise<void> {
    if (this.session?.finish) await this.#cleanUp("finish", () => this.session?.finish?.());
    else if (!this.session && this.#opening) await this.#cleanUp("start", () => this.#blameOpening());
  }

  /** Where time ran out before the agent had started, as in a slow `setup`, the adapter's error is the true cause. */
  async #blameOpening(): Promise<void> {
    const hasTimedOut = (this.ending?.error as Error | undefined)?.name === "TimeoutError";
    await this.#opening?.catch((error) => {
      if (hasTimedOut && isHarnessError(error)) this.ending = { error };
    });
  }

  /** Tells what the agent left running to stop. A workspace stays usable until the session closes. */
  release(): void {
    if (!this.session?.workspace) this.#signalEnd(TRIAL_OVER);
  }

  /** A session that was still opening when the trial ended must be closed too. */
  async close(): Promise<void> {
    if (!(this.session ? this.session.close : this.#opening)) return;
    await this.#cleanUp("close", async () =>
      (this.session ?? (await this.#opening?.catch(() => undefined)))?.close?.(),
    );
  }

  async #drive({ open, converse, onReturn }: AgentSteps, clock: Clock): Promise<void> {
    try {
      const opened = trialContext.run(this.#trial, open);
      this.session = "send" in opened ? opened : await (this.#opening = opened);
      if (this.ending) return;
      const openedAt = clock.elapsedMs;
      await converse(this.session, clock);
      this.wallMs ||= clock.elapsedMs - openedAt;
      if (!this.ending) onReturn();
      this.#wake();
    } catch (error) {
      this.crash(error);
    }
  }

  /** The agent's own abort listeners belong to its trial, wherever the end came from. */
  #signalEnd(reason: unknown): void {
    trialContext.run(this.#trial, () => this.#abort.abort(reason));
  }

  async #cleanUp(what: string, work: () => unknown): Promise<void> {
    try {
      await withinLimit({ name: this.#trial.name, what: `the agent's ${what}`, ms: CLEAN_UP_MS }, work);
    } catch (error) {
      this.#findings.addError(isHarnessError(error) ? error : new HarnessError(messageOf(error)));
    }
  }
}
