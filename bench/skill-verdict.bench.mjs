// How often `skills ab` reaches each verdict when the truth is known. Seeded, so every machine prints the same.
import { tsImport } from "tsx/esm/api";
import { target } from "./measure.mjs";

const { FIFTEEN_POINTS, LARGER, NO_EFFECT, simulate } = await tsImport(
  "../test/features/skills/ab/simulation.ts",
  import.meta.url,
);

let seed = 7000;
for (const size of [
  { tasks: 10, trials: 3, runs: 1000 },
  { tasks: 30, trials: 5, runs: 400 },
]) {
  console.log(`${size.tasks} tasks × ${size.trials} trials, ${size.runs} runs each`);
  const run = (world) => simulate(world, { ...size, seed: seed++ });
  for (const [name, world] of Object.entries(NO_EFFECT)) {
    const shares = run(world);
    target(`HELPS or HURTS with no effect, ${name}`, 100 * (shares.HELPS + shares.HURTS), 5, "%", list(shares));
  }
  for (const [name, world] of Object.entries(FIFTEEN_POINTS)) {
    const shares = run(world);
    target(`PLACEBO with a 15-point effect, ${name}`, 100 * shares.PLACEBO, 5, "%", list(shares));
  }
  for (const [name, world] of Object.entries(LARGER)) console.log(`        ${name}: ${list(run(world))}`);
}

function list(shares) {
  return Object.entries(shares)
    .map(([verdict, share]) => `${verdict} ${(100 * share).toFixed(1)}%`)
    .join(", ");
}
