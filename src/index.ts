import { installFetchHook } from "./capture/fetch-hook.js";

// SDK clients keep the `fetch` that they find when they are made, which in a test file is before any run begins.
installFetchHook();

export * from "./api/agents.js";
export * from "./api/coding-agents.js";
export * from "./api/graders.js";
export * from "./api/prices.js";
export * from "./api/probe.js";
export type { AgentContext, AgentFunction, PastTurn } from "./core/agent.js";
export { type Config, defineConfig } from "./core/config.js";
export type { Assertion, CustomGrader, CustomGraderContext, CustomVerdict } from "./core/grader.js";
export { currentTrace, instrumentTools } from "./core/instrument.js";
export type { Json } from "./core/json.js";
export type { Mask } from "./core/masks.js";
export type { LlmCallInput, ToolCallInput, TraceWriter } from "./core/recorder.js";
export type { Outcome } from "./core/run.js";
export { type Case, type Suite, type SuiteDefinition, suite } from "./core/suite.js";
export type { LlmCall, Message, ToolCall, Trace } from "./core/trace.js";
export type { JsonReport } from "./reporters/json-types.js";
export { check, type RunResult, record } from "./workflows/api.js";
export type { CheckOptions, RecordOptions } from "./workflows/run/options.js";
