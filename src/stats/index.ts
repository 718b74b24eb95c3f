export { classifyCommit } from "./bisect.js";
export { type Paired, resampleDifference } from "./bootstrap.js";
export { likeliestDecline } from "./decline.js";
export { type Detectable, detectableLoss } from "./detectable.js";
export { exactDropTest, exactRiseTest } from "./exact-tests.js";
export { createGate, defaultAlpha, type Gate } from "./gate.js";
export { seededRandom, shuffle } from "./random.js";
export { addCounts, countOf, type Interval, mean, passHatK, sum, wilsonInterval } from "./rates.js";
export { shareSpareTrials } from "./spare-trials.js";
