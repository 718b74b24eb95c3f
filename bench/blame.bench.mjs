// How often `blame` names the true cause, and what that costs. Seeded, so every machine prints the same.
import { tsImport } from "tsx/esm/api";
import { target } from "./measure.mjs";

const { simulate } = await tsImport("../test/features/blame/simulation.ts", import.meta.url);
const SEARCHES = 2000;
const STEEP = [0.9, 0.1];
const WORLDS = {
  "one bad part of 8, 0.9 → 0.1": { parts: 8, rates: STEEP, causes: [1] },
  "one bad part of 8, 1 → 0": { parts: 8, rates: [1, 0], causes: [1] },
  "one bad part of 8, 0.9 → 0.5": { parts: 8, rates: [0.9, 0.5], causes: [1] },
  "one bad part of 64, 0.9 → 0.1": { parts: 64, rates: STEEP, causes: [1] },
  "two of 8 only together, 0.9 → 0.1": { parts: 8, rates: STEEP, causes: [2] },
  "two of 8 each, 0.9 → 0.1": { parts: 8, rates: STEEP, causes: [1, 1] },
  "no edit is the cause, 0.9 → 0.1": { parts: 8, rates: STEEP, causes: [], isElsewhere: true },
  "no edit is the cause, 0.9 → 0.5": { parts: 8, rates: [0.9, 0.5], causes: [], isElsewhere: true },
  "nothing broke, 0.9": { parts: 8, rates: STEEP, causes: [] },
};

console.log(`${SEARCHES} searches each, from five recorded trials`);
for (const [at, [name, world]] of Object.entries(WORLDS).entries()) {
  const searches = simulate(world, SEARCHES, 1700 + at);
  const percent = (fits) => (100 * searches.filter(fits).length) / SEARCHES;
  const trials = searches.map((search) => search.trials).sort((a, b) => a - b);
  const right = percent(({ isRight }) => isRight).toFixed(1);
  const wrong = percent(({ isRight, outcome }) => !isRight && outcome === "found").toFixed(1);
  const cost = `median ${trials[SEARCHES / 2]} trials, 95% within ${trials[SEARCHES * 0.95]}`;
  if (at === 0)
    target(
      "not named within 60 trials",
      percent(({ isRight, trials }) => !isRight || trials > 60),
      5,
      "%",
    );
  console.log(`        ${name}: right ${right}%, wrong parts named ${wrong}%; ${cost}`);
}
