import type { Judgement } from "../../core/baseline.js";
import type { Judging } from "../../core/grader.js";
import type { Masking } from "../../core/mask.js";
import { sumKnown } from "../../core/trace.js";
import type { RunContext } from "../context.js";

/** Tracks the verdicts and the cost of one trial's judges and simulated user. */
export class JudgeLedger implements Judging {
  readonly kept: Judgement[] = [];
  costUsd: number | null = 0;
  readonly offline: boolean;
  runsFunctions = false;
  readonly recorded: readonly Judgement[];
  readonly asked: Judging["asked"];
  readonly fetch: Judging["fetch"];
  mask: (text: string) => string = (text) => text;

  constructor({ asked, throttle, signal }: RunContext, recorded: readonly Judgement[], offline: boolean) {
    this.offline = offline;
    this.recorded = recorded;
    this.asked = asked;
    this.fetch = throttle.fetcher(signal);
  }

  keep(judgement: Judgement): void {
    if (!this.kept.some(({ key, judge }) => key === judgement.key && judge === judgement.judge))
      this.kept.push(judgement);
  }

  spend(costUsd: number | null): void {
    this.costUsd = sumKnown([this.costUsd, costUsd]);
  }
}

export function maskJudgement(judgement: Judgement, masking: Masking): Judgement {
  return { ...judgement, rubric: masking.text(judgement.rubric), reason: masking.text(judgement.reason) };
}
