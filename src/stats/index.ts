export { classifyCommit } from "./bisect.js";
export { createGate, type Gate } from "./gate.js";
export { type Random, seededRandom, shuffle } from "./random.js";
export { type Interval, mean, passHatK, wilsonInterval } from "./rates.js";
