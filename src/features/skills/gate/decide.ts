// Puts the trials of a skill through the gate that `check` uses. docs/skill-trials.md gives the method.
import type { Count } from "../../../core/baseline.js";
import type { SuiteTest } from "../../../core/run.js";
import { countOf, createGate, type Decision } from "../../../stats/index.js";
import type { RecordedCase } from "./record.js";

const MEASURES = ["passed", "fired"] as const;
export type Measure = (typeof MEASURES)[number];

/** This is what one scored trial showed. */
export type Sample = { passed: boolean; fired?: boolean };

export interface CaseDecision {
  decision: Decision;
  /** These counts fell by more than chance explains. */
  worse: Measure[];
}

export interface SkillGate {
  decide(at: number, samples: readonly Sample[]): CaseDecision;
  /** Tests the planned trials of all cases together, for a loss that is too small to show in any one. */
  testAll(samples: readonly (readonly Sample[])[]): (SuiteTest & { measure: Measure })[];
}

/** `planned` trials of each case run up front. Passing and firing go together, so each has a share of `alpha`. */
export function skillGate(cases: readonly RecordedCase[], alpha: number, planned: number): SkillGate {
  const measures = MEASURES.filter((measure) => cases.every((one) => one[measure] !== undefined));
  const tracks = measures.map((measure) => {
    const recorded = cases.map((one): Count => ({ passed: one[measure] ?? 0, trials: one.trials }));
    const resultsOf = (samples: readonly Sample[]): boolean[] => samples.map((sample) => sample[measure] === true);
    return { measure, recorded, resultsOf, gate: createGate(recorded, alpha / measures.length) };
  });
  return {
    decide(at, samples) {
      const decisions = tracks.map(({ recorded, resultsOf, gate }): Decision => {
        // A count is decided where its rule first stops, so trials that ran for the other's sake can't bias it.
        for (let count = planned; count <= samples.length; count++) {
          const decision = gate.decide(recorded[at] as Count, resultsOf(samples.slice(0, count)), planned);
          if (decision !== "more") return decision;
        }
        return "more";
      });
      const worse = measures.filter((_, track) => decisions[track] === "regression");
      return { decision: worse.length > 0 ? "regression" : decisions.includes("more") ? "more" : "settled", worse };
    },
    testAll: (samples) =>
      tracks.flatMap(({ measure, recorded, resultsOf, gate }) => {
        const firstOf = (at: number): Count => countOf(resultsOf(samples[at]?.slice(0, planned) ?? []));
        const test = gate.testSuite(recorded.map((count, at) => ({ recorded: count, first: firstOf(at) })));
        return test ? { ...test, measure } : [];
      }),
  };
}

/** Once a check is known to fail, further trials would only cost money. */
export function hasRegressed(gate: SkillGate, samples: readonly (readonly Sample[])[], planned: number): boolean {
  if (samples.some((own, at) => gate.decide(at, own).decision === "regression")) return true;
  return samples.every(({ length }) => length >= planned) && gate.testAll(samples).some(({ regressed }) => regressed);
}
