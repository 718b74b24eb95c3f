// The whole public API. Whatever is named here is a promise to users. Of AgentAdapter, Grader, Model, SandboxChoice and
// SimulatedUser that is the name alone: our functions make them, and their members may change.
import { installHooks } from "./capture/clients/install.js";

// SDK clients keep the `fetch` that they find when they are made, which in a test file is before any run begins.
installHooks();

export { claudeCode } from "./agents/coding/claude-code/index.js";
export { codex } from "./agents/coding/codex/index.js";
export { gemini } from "./agents/coding/gemini/index.js";
export { opencode } from "./agents/coding/opencode/index.js";
export type { CodingAgentOptions } from "./agents/coding/options.js";
export { pi } from "./agents/coding/pi/index.js";
export { command } from "./agents/command.js";
export type { CommandOptions } from "./agents/command-session.js";
export { http } from "./agents/http.js";
export type { HttpOptions } from "./agents/http-session.js";
export { bubblewrap, docker, local } from "./agents/sandbox/factories.js";
export type { SandboxChoice } from "./agents/sandbox/sandbox.js";
export type { ServiceOptions } from "./agents/service/options.js";
export { service } from "./agents/service.js";
export { currentTrace, instrumentTools } from "./capture/instrument.js";
export { type ModelPrice, registerPrices } from "./capture/providers/prices.js";
export { span } from "./capture/tree/span.js";
export type { AgentAdapter, AgentContext, AgentFunction, PastTurn, Workspace } from "./core/agent.js";
export { type Config, defineConfig } from "./core/config.js";
export type { Assertion, CustomGrader, CustomGraderContext, CustomVerdict, Grader } from "./core/grader.js";
export type { Mask } from "./core/mask.js";
export type { NetworkOptions, RequestPattern } from "./core/network.js";
export type { LlmCallInput, ToolCallInput, TraceWriter } from "./core/recorder.js";
export type { Outcome } from "./core/run.js";
export {
  type Case,
  type HookContext,
  type SimulatedUser,
  type Suite,
  type SuiteDefinition,
  suite,
  type Variant,
} from "./core/suite.js";
export type {
  CodingRecord,
  FileChange,
  HttpCall,
  LlmCall,
  Message,
  Span,
  ToolCall,
  Trace,
  Turn,
} from "./core/trace.js";
export type { CheckOptions, RecordOptions } from "./engine/options.js";
export { check } from "./features/check/api.js";
export { type ProbeAnswer, probe } from "./features/probe/api.js";
export type { ProbeOptions } from "./features/probe/options.js";
export type { ProbeResult } from "./features/probe/result.js";
export { record } from "./features/record/api.js";
export {
  commandPasses,
  diffAdded,
  diffRemoved,
  fileChanged,
  fileNotChanged,
  skillNotUsed,
  skillUsed,
} from "./graders/coding.js";
export { grader, warn } from "./graders/custom.js";
export { noWorseThanBaseline, outputScore, runScore, semantic } from "./graders/judged.js";
export type { Judge, JudgeAnswer, JudgeQuestion } from "./graders/judges/judge.js";
export { anthropicJudge, type Model, openaiJudge } from "./graders/judges/model.js";
export {
  costIncreaseLt,
  costLtUsd,
  latencyIncreaseLt,
  latencyLtMs,
  stepsIncreaseLt,
  stepsLt,
  tokensIncreaseLt,
  tokensLt,
} from "./graders/metrics.js";
export { contains, containsAny, equals, notContains, outputLengthLt, regexMatch } from "./graders/output.js";
export { httpCalled, noHttpCalled, sameRequests } from "./graders/requests.js";
export { sameOutput, sameToolCalls, sameToolSequence } from "./graders/same.js";
export { matchesSchema } from "./graders/schema.js";
export { noLoops, noToolCalled, noToolErrors, onlyToolsCalled, toolCalled, toolSequence } from "./graders/tools.js";
export type { Json } from "./platform/json.js";
export type { JsonCase, JsonReport } from "./report/json-types.js";
export type { RunResult } from "./report/result.js";
export { casesFrom } from "./suites/cases-from.js";
export { simulatedUser } from "./suites/simulated-user.js";
