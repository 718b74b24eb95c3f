import type { CaseName } from "../../core/baseline.js";
import type { Grade, Verdict } from "../../core/grader.js";
import { expectationOf, type Trial } from "../../core/run.js";
import { type Blindness, blindnessOf, type Need, type Proof, proofsIn } from "../../core/sight.js";
import type { Suite } from "../../core/suite.js";
import type { Trace } from "../../core/trace.js";
import { explainBlindness } from "../../graders/sight.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { diskBaselines, readBaseline } from "../../store/baselines.js";
import { caseFile } from "../../store/names.js";
import type { PlannedCase } from "../planned-case.js";

interface Known {
  /** The trials of this run gave these. */
  proofs: Set<Proof>;
  /** These cases have run, so what their baselines show is out of date. */
  ran: Set<string>;
  ofBaselines: Map<string, Proof[]>;
}

/** A grade that is an error for lack of sight. It becomes `seen` if the suite turns out to give one of each proof. */
type Doubt = { seen: Grade; proofs: Proof[]; hasGoneDark: boolean };

const WENT_DARK = "its baseline has calls, and none was seen now. A server or a fetch stub may hide them.";
const IF_TRULY_NONE =
  "If it truly makes none now, record it along with a case that does, with --reason on a branch, or say so with trace.recordCalls({}).";

/** Tells a case that calls nothing from one whose calls we can't see, by what the other cases of its suite show. */
export class SuiteSight {
  readonly #root: string;
  readonly #isRecord: boolean;
  readonly #suites = new Map<Suite, Known>();
  readonly #doubts = new WeakMap<Grade, Doubt>();

  constructor(root: string, isRecord: boolean) {
    this.#isRecord = isRecord;
    this.#root = root;
  }

  /** Turns the grades that rest on calls which may be unseen into errors. `verdicts` are in the same order. */
  review(planned: PlannedCase, masked: Trace, verdicts: readonly Verdict[], grades: Grade[]): Grade[] {
    const hasFailure = grades.some(({ status, warning }) => status === "fail" && !warning);
    return grades.map((grade, at) => {
      const blind = (verdicts[at]?.restsOn ?? []).flatMap((need): [Blindness, Need][] => {
        const blindness = blindnessOf(masked, need);
        return blindness ? [[blindness, need]] : [];
      });
      if (!blind[0]) return grade;
      const { score: _score, ...rest } = grade;
      const error: Grade = { ...rest, status: "error", reason: explainBlindness(...blind[0], masked) };
      const proofs = blind.flatMap(([{ curedBy }]) => curedBy ?? []);
      if (proofs.length < blind.length) return error;
      const hasGoneDark = blind.some(([{ traffic }, need]) => traffic.length === 0 && usedToShow(planned, need));
      if (hasGoneDark) error.reason = `${WENT_DARK} ${IF_TRULY_NONE}`;
      // Other cases may still be in sight where a change has hidden this one, so a check never takes their word.
      if (hasGoneDark && !this.#isRecord)
        return grade.status === "fail" ? grade : hasFailure ? { ...error, status: "not_measured" } : error;
      this.#doubts.set(error, { seen: grade, proofs, hasGoneDark });
      return error;
    });
  }

  /** Learns from a trial that has ended. Returns true if that may settle a doubt about another. */
  note({ suite, run }: PlannedCase, { trace }: Trial): boolean {
    const { proofs, ran } = this.#known(suite);
    const before = proofs.size;
    ran.add(run.case_name);
    for (const proof of proofsIn(trace)) proofs.add(proof);
    return proofs.size > before;
  }

  /**
   * Restores the grades that the suite's other cases vouch for, and says whether no doubt is left. Baselines count only
   * at the end, for the cases that did not run, so that the order in which trials end decides nothing.
   */
  settle(planned: PlannedCase, grades: Grade[], isEnd: boolean): boolean {
    const known = this.#known(planned.suite);
    for (const [at, grade] of grades.entries()) {
      const doubt = this.#doubts.get(grade);
      const isProved = (proof: Proof): boolean =>
        known.proofs.has(proof) || (isEnd && !doubt?.hasGoneDark && this.#isInBaseline(planned, proof));
      if (doubt?.proofs.every(isProved)) grades[at] = doubt.seen;
    }
    return !grades.some((grade) => this.#doubts.has(grade));
  }

  #isInBaseline({ suite, run }: PlannedCase, proof: Proof): boolean {
    const { ran, ofBaselines } = this.#known(suite);
    return suite.cases.some(({ name }) => {
      if (ran.has(name)) return false;
      if (!ofBaselines.has(name))
        ofBaselines.set(name, this.#proofsOf({ suite_name: run.suite_name, case_name: name }));
      return ofBaselines.get(name)?.includes(proof);
    });
  }

  #proofsOf(name: CaseName): Proof[] {
    const baseline = ignoreHarnessError(() => readBaseline(diskBaselines(this.#root), caseFile(name)));
    return baseline ? proofsIn(baseline.trace) : [];
  }

  #known(suite: Suite): Known {
    const known = this.#suites.get(suite) ?? { proofs: new Set(), ran: new Set(), ofBaselines: new Map() };
    this.#suites.set(suite, known);
    return known;
  }
}

/** Whether every recorded trial of the case had the calls that this one lacks. */
function usedToShow({ run }: PlannedCase, { of }: Need): boolean {
  const { trace, noise } = expectationOf(run) ?? {};
  const count = (trace?.llm_calls.length ?? 0) + (of === "models" ? 0 : (trace?.tool_calls.length ?? 0));
  return count > 0 && noise?.spread[of === "models" ? "tokens" : "steps"]?.min !== 0;
}
