export {
  commandPasses,
  diffAdded,
  diffRemoved,
  fileChanged,
  fileNotChanged,
  skillNotUsed,
  skillUsed,
} from "../graders/coding.js";
export { grader, warn } from "../graders/custom.js";
export { noWorseThanBaseline, outputScore, runScore, semantic } from "../graders/judged.js";
export {
  costIncreaseLt,
  costLtUsd,
  latencyIncreaseLt,
  latencyLtMs,
  stepsIncreaseLt,
  stepsLt,
  tokensIncreaseLt,
  tokensLt,
} from "../graders/metrics.js";
export { contains, containsAny, equals, notContains, outputLengthLt, regexMatch } from "../graders/output.js";
export { sameOutput, sameToolCalls, sameToolSequence } from "../graders/same.js";
export { matchesSchema } from "../graders/schema.js";
export { noLoops, noToolCalled, noToolErrors, onlyToolsCalled, toolCalled, toolSequence } from "../graders/tools.js";
export type { Judge, JudgeAnswer, JudgeQuestion } from "../models/judge.js";
export { anthropicJudge, openaiJudge } from "../models/model.js";
export { simulatedUser } from "../models/simulated-user.js";
export { casesFrom } from "../suites/cases-from.js";
