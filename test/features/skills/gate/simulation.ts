// Drives the product's gate with simulated trials of a skill, for the tests and for bench/skill-check.bench.mjs.
import { hasRegressed, skillGate } from "../../../../src/features/skills/gate/decide.js";
import { seededRandom } from "../../../../src/stats/index.js";

/** Each draws a case's true rate. */
export const MOSTLY_STEADY = (random) => (random() < 0.8 ? 0.98 : 0.3 + 0.6 * random());
export const NOISY = (random) => 0.3 + 0.65 * random();

/** Each turns a case's rate before an edit into its rate after it. */
export const EDITS = {
  "no change": (rate) => rate,
  "one case never passes": (rate, at) => (at === 0 ? 0 : rate),
  "half the cases never pass": (rate, at) => (at % 2 === 0 ? 0 : rate),
  "every case loses 30% of its passes": (rate) => rate * 0.7,
};

/** Records a skill, edits it and checks it. With `firing`, a task's skill fires in 90% of its trials. */
export function simulateChecks({ cases, recorded, rateOf, edit, firing, runs, seed }) {
  const random = seededRandom(seed);
  const sample = (rate) => ({ passed: random() < rate, fired: firing ? random() < 0.9 : undefined });
  let [failed, trials] = [0, 0];
  for (let run = 0; run < runs; run++) {
    const rates = Array.from({ length: cases }, () => rateOf(random));
    const record = rates.map((rate, at) => {
      const some = Array.from({ length: recorded }, () => sample(rate));
      const times = (measure) => some.filter((one) => one[measure]).length;
      return {
        name: String(at),
        trials: recorded,
        passed: times("passed"),
        fired: firing ? times("fired") : undefined,
      };
    });
    const gate = skillGate(record, 0.05, 1);
    const samples = rates.map((rate, at) => [sample(edit(rate, at))]);
    for (const [at, own] of samples.entries()) {
      while (gate.decide(at, own).decision === "more" && !hasRegressed(gate, samples, 1))
        own.push(sample(edit(rates[at], at)));
    }
    if (hasRegressed(gate, samples, 1)) failed++;
    trials += samples.flat().length;
  }
  return { failed: failed / runs, trials: trials / runs };
}
