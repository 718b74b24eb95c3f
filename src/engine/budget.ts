import { priceCalls } from "../capture/providers/prices.js";
import { lacks } from "../core/baseline.js";
import type { TrialDefaults } from "../core/config.js";
import { spentOn, type Trial } from "../core/run.js";
import type { LlmCall } from "../core/trace.js";
import { HarnessError } from "../platform/errors.js";
import { formatUsd, plural } from "../platform/text.js";
import type { PlannedCase, TrialRequest } from "./planned-case.js";
import type { RunningTrial } from "./trial/running-trial.js";

type Limits = Pick<TrialDefaults, "budgetUsd" | "runBudgetUsd" | "maxRuns">;

const UNPRICED =
  "a budget can't be kept while a call's cost is unknown. Ask for usage in streams, or use registerPrices.";

/** Estimates the cost of a live trial from its baseline. */
export function expectedCost({ run: { baseline } }: PlannedCase): number | undefined {
  if (!baseline || lacks(baseline, "llm_calls")) return undefined;
  return baseline.noise?.spread.cost_usd?.mean ?? baseline.trace.total_cost_usd ?? undefined;
}

/** Keeps a run within its limits. It sets money aside before a trial starts, so that few are ever cut off halfway. */
export class Budget {
  readonly #limits: Limits;
  readonly #running = new Map<TrialRequest, { reserved: number; spent: number }>();
  #started = 0;
  #finished = 0;
  #spent = 0;
  #highestCost = 0;
  #isUnpriced = false;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get watchesCost(): boolean {
    return this.#limits.budgetUsd !== undefined || this.#limits.runBudgetUsd !== undefined;
  }

  /** Decides whether a trial starts now, waits until the running trials' costs are known, or is refused. */
  admit(planned: PlannedCase, isFree: boolean): "start" | "wait" | { refused: string } {
    const { maxRuns, budgetUsd } = this.#limits;
    if (maxRuns !== undefined && this.#started >= maxRuns)
      return { refused: `--max-runs allows ${plural(maxRuns, "trial")}.` };
    if (this.#isUnpriced) return { refused: UNPRICED };
    if (budgetUsd === undefined || isFree) return "start";
    const expected = this.#expected(planned);
    // An estimate from a few trials may be far too low, so no more trials run at once than have already finished.
    const isGuess = expectedCost(planned) === undefined && this.#limits.runBudgetUsd === undefined;
    if (isGuess && this.#running.size >= Math.max(1, this.#finished)) return "wait";
    const committed = [...this.#running.values()].reduce(
      (sum, one) => sum + Math.max(one.reserved, one.spent),
      this.#spent,
    );
    if (committed < budgetUsd && committed + (expected ?? 0) <= budgetUsd + 1e-9) return "start";
    if (this.#running.size > 0) return "wait";
    const next = expected ? `, and the next trial would cost about ${formatUsd(expected)}` : "";
    return { refused: `${formatUsd(this.#spent)} of the --budget of ${formatUsd(budgetUsd)} is spent${next}.` };
  }

  start(request: TrialRequest): void {
    this.#started++;
    this.#running.set(request, { reserved: this.#expected(request.planned) ?? 0, spent: 0 });
  }

  /** There is no trial if its suite's `beforeAll` failed. */
  finish(request: TrialRequest, trial?: Trial): void {
    this.#running.delete(request);
    if (!trial) return;
    const cost = spentOn(trial);
    this.#isUnpriced ||= this.watchesCost && cost === null && !trial.fault;
    this.#spent += cost ?? knownCost(trial.trace.llm_calls);
    this.#highestCost = Math.max(this.#highestCost, cost ?? 0);
    if (!trial.fault) this.#finished++;
  }

  #expected(planned: PlannedCase): number | undefined {
    const { runBudgetUsd = Number.POSITIVE_INFINITY } = this.#limits;
    const expected = expectedCost(planned) ?? (this.#finished > 0 ? this.#highestCost : this.#limits.runBudgetUsd);
    return expected === undefined ? undefined : Math.min(expected, runBudgetUsd);
  }

  /** Ends a trial that has run past a limit. */
  async enforce(request: TrialRequest, trial: RunningTrial): Promise<void> {
    const account = this.#running.get(request);
    if (!this.watchesCost || !account || (request.mode !== "live" && trial.channel.isReplaying())) return;
    // These are copies, since calls come and complete while the price list loads.
    const calls = trial.recorder.llmCalls.map((call) => ({ ...call }));
    await priceCalls(calls);
    account.spent = knownCost(calls) + (trial.judgeCostUsd ?? 0);
    this.#highestCost = Math.max(this.#highestCost, account.spent);
    const { budgetUsd, runBudgetUsd } = this.#limits;
    const inAll = [...this.#running.values()].reduce((sum, one) => sum + one.spent, this.#spent);
    const isUnpriced = calls.some(
      (call) => call.cost_usd === null && call.prompt_tokens !== null && call.completion_tokens !== null,
    );
    if (isUnpriced) {
      trial.crash(new HarnessError(UNPRICED, { stopsRun: true }));
    } else if (runBudgetUsd !== undefined && account.spent > runBudgetUsd) {
      const message = `stopped at ${formatUsd(account.spent)}, over the --run-budget of ${formatUsd(runBudgetUsd)}.`;
      trial.crash(new HarnessError(message), "over_run_budget");
    } else if (budgetUsd !== undefined && inAll > budgetUsd + 1e-9) {
      trial.crash(
        new HarnessError(`stopped with ${formatUsd(inAll)} spent, over the --budget of ${formatUsd(budgetUsd)}.`),
      );
    }
  }
}

function knownCost(calls: readonly LlmCall[]): number {
  return calls.reduce((sum, call) => sum + (call.cost_usd ?? 0), 0);
}
