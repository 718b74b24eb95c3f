// All that a report needs to explain a difference. It is slow to load, so a run in which nothing changed never does.
export { diffCase, diffRequest } from "../compare/diff.js";
export { reviewVerdict } from "../compare/review/from-verdict.js";
export { blameSteps } from "./blame-step.js";
