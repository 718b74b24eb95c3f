// How often `--check` of a skill fails when the truth is known. Seeded, so every machine prints the same.
import { tsImport } from "tsx/esm/api";
import { target } from "./measure.mjs";

const { EDITS, MOSTLY_STEADY, NOISY, simulateChecks } = await tsImport(
  "../test/features/skills/gate/simulation.ts",
  import.meta.url,
);

let seed = 9000;
for (const [label, size] of Object.entries({
  "20 prompts × 3": { cases: 20, recorded: 3, rateOf: MOSTLY_STEADY },
  "20 prompts × 10": { cases: 20, recorded: 10, rateOf: MOSTLY_STEADY },
  "10 tasks × 3": { cases: 10, recorded: 3, rateOf: NOISY, firing: true },
  "10 tasks × 10": { cases: 10, recorded: 10, rateOf: NOISY, firing: true },
})) {
  for (const [name, edit] of Object.entries(EDITS)) {
    const isUnchanged = name === "no change";
    const { failed, trials } = simulateChecks({ ...size, edit, runs: isUnchanged ? 400 : 100, seed: seed++ });
    const cost = `${trials.toFixed(0)} trials a check`;
    if (isUnchanged) target(`false alarms, ${label}`, 100 * failed, 5, "%", cost);
    else console.log(`        ${name}: fails ${(100 * failed).toFixed(0)}%, ${cost}`);
  }
}
