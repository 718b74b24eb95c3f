// Says what size of loss a gate can detect, for `health`.
import type { Count } from "../core/baseline.js";
import { createGate, type Gate } from "./gate.js";
import { seededRandom } from "./random.js";
import { mean } from "./rates.js";

export interface Detectable {
  /** For each case, the chance that one check goes red if it stops passing, and if its rate is halved. */
  cases: { broken: number; halved: number }[];
  /** The least share of every case's rate whose loss the suite's test catches in 4 checks of 5. Null if none is. */
  suite_loss: number | null;
}

const POWER = 0.8;
const LOSS_STEPS = 20;
const SIMULATED_CHECKS = 200;

/** `known` holds the count that each case is held to. Each is taken as the true rate, with one trial up front. */
export function detectableLoss(known: readonly Count[], alpha: number, hasHistory: boolean): Detectable {
  const gate = createGate(known, alpha, hasHistory);
  const steps = Array.from({ length: LOSS_STEPS }, (_, step) => (step + 1) / LOSS_STEPS);
  return {
    cases: known.map((count) => ({ broken: caseCaught(gate, count, 0), halved: caseCaught(gate, count, 0.5) })),
    suite_loss: steps.find((loss) => suiteCaught(gate, known, 1 - loss) >= POWER) ?? null,
  };
}

/** The chance is exact: it follows every count of passes that the case's rule lets it reach. */
function caseCaught(gate: Gate, known: Count, kept: number): number {
  const rate = (kept * known.passed) / known.trials;
  let [caught, open] = [0, [1]];
  for (let trials = 1; trials <= gate.cap; trials++) {
    open = [...open, 0].map((chance, passed, earlier) => {
      const reached = chance * (1 - rate) + (earlier[passed - 1] ?? 0) * rate;
      if (reached === 0) return 0;
      const results = Array.from({ length: trials }, (_, at) => at < passed);
      const decision = gate.decide(known, results, 1);
      if (decision === "regression") caught += reached;
      return decision === "more" ? reached : 0;
    });
  }
  return caught;
}

function suiteCaught(gate: Gate, known: readonly Count[], kept: number): number {
  const random = seededRandom(1);
  const check = (): number => {
    const cases = known.map((recorded) => ({
      recorded,
      first: { passed: Number(random() * recorded.trials < kept * recorded.passed), trials: 1 },
    }));
    return Number(gate.testSuite(cases)?.regressed ?? false);
  };
  return mean(Array.from({ length: SIMULATED_CHECKS }, check));
}
