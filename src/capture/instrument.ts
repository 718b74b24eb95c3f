import type { TraceWriter } from "../core/recorder.js";
import { describeError, HarnessError } from "../platform/errors.js";
import { isObject, type Json, toJsonValue } from "../platform/json.js";
import { currentNetwork, currentTrial } from "./current-trial.js";
import { noteInstrumented } from "./instrumented-names.js";
import { refuseHugeResult } from "./result-size.js";
import { codeOfTool, isRunBySdk, isToolWithoutCode, type ToolCode, type ToolFunction } from "./sdk-tools.js";
import { type OutcomeWatcher, watchOutcome } from "./tool-outcome.js";

/** Returns the running trial's trace, from anywhere inside an agent. Outside a run it records nothing. */
export function currentTrace(): TraceWriter {
  return currentTrial()?.recorder ?? { recordLlmCall() {}, recordToolCall() {}, recordCalls() {}, metadata: {} };
}

export interface InstrumentOptions<Name> {
  /** Replay answers these tools from the recording. List those that have side effects or read a clock. */
  replay?: boolean | readonly Name[];
}

/** In a record a tool goes by its key, or by its own name if it is an SDK's object that has one. */
type NameIn<Tools> = Tools extends readonly unknown[]
  ? string
  : { [Key in keyof Tools]: Tools[Key] extends { invoke: unknown } ? string : Key }[keyof Tools] & string;

/**
 * Wraps tools so that their calls, timings and errors reach the trace. Outside a run they just run. It takes a record
 * or a list of functions, generator functions, and the tool objects of the AI SDK, OpenAI Agents and LangChain.
 */
export function instrumentTools<Tools extends { [Key in keyof Tools]: object } | readonly object[]>(
  tools: Tools,
  { replay = false }: InstrumentOptions<NameIn<Tools>> = {},
): Tools {
  const isList = Array.isArray(tools);
  if (!isList && (!isObject(tools) || ("invoke" in tools && "name" in tools) || "inputSchema" in tools))
    throw new HarnessError("instrumentTools takes a record or a list of tools, such as { refund } or [refund]");
  const listed: readonly string[] = typeof replay === "boolean" ? [] : replay;
  const entries = Object.entries<unknown>(tools).map(([key, tool]) => ({ key, tool, name: nameOf(tool, key, isList) }));
  const unknown = listed.find((wanted) => !entries.some(({ key, name }) => wanted === name || wanted === key));
  if (unknown !== undefined) {
    const names = entries.map(({ key, name }) => name ?? key).join(", ");
    throw new HarnessError(`instrumentTools: replay names '${unknown}', but the tools are ${names}`);
  }
  const wrapped = entries.map(({ key, tool, name }) => {
    const label = name === undefined ? `item ${key} of the list` : `'${name}'`;
    const isListed = listed.some((wanted) => wanted === name || wanted === key);
    const code = codeOfTool(tool, tools);
    if (code && name !== undefined) return [key, code.replaceWith(instrument(name, code, replay === true || isListed))];
    if (code)
      throw new HarnessError(`instrumentTools: ${label} has no name. Pass a record, whose keys name the tools.`);
    if (!isToolWithoutCode(tool))
      throw new HarnessError(
        `instrumentTools: ${label} must be a function, or a tool of the AI SDK, OpenAI Agents or LangChain`,
      );
    if (isListed || (replay === true && isRunBySdk(tool)))
      throw new HarnessError(
        `instrumentTools: ${label} has no code that replay could replace. Leave it out of replay.`,
      );
    return [key, tool];
  });
  return (isList ? wrapped.map(([, tool]) => tool) : Object.fromEntries(wrapped)) as Tools;
}

/** Returns the name by which the model asks for a tool. */
function nameOf(tool: unknown, key: string, isList: boolean): string | undefined {
  const { name, invoke } = (tool ?? {}) as { name?: unknown; invoke?: unknown };
  if (typeof name === "string" && name !== "" && (isList || invoke)) return name;
  return isList ? undefined : key;
}

function instrument(name: string, { run, argumentsOf, errorIn }: ToolCode, replay: boolean): ToolFunction {
  const onUnseenCall = noteInstrumented(name);
  currentTrial()?.recorder.reports.add("tool_calls");
  const wrapper: ToolFunction = (...args) => {
    const trial = currentTrial();
    if (!trial && currentNetwork()) onUnseenCall();
    if (!trial) return run(...args);
    trial.recorder.reports.add("tool_calls");
    const call = trial.recorder.startToolCall(name, argumentsOf(args));
    const started = performance.now();
    const stopClock = (): void => {
      call.latency_ms = Math.round(performance.now() - started);
    };
    const values: Json[] = [];
    const runTool = (): unknown => run(...args);
    const answer = replay ? () => trial.channel.replayTool(name, call.arguments, runTool) : runTool;
    const watcher: OutcomeWatcher = {
      succeed(result) {
        stopClock();
        refuseHugeResult(name, result);
        call.result = toJsonValue(result);
        call.error = errorIn?.(call.result) ?? null;
      },
      generates: () => (call.result = values),
      gives(value) {
        stopClock();
        refuseHugeResult(name, value);
        values.push(toJsonValue(value));
      },
      finished: stopClock,
      fail(error) {
        stopClock();
        call.error = describeError(error);
      },
    };
    return trial.recorder.runTool(call, () => watchOutcome(answer, watcher));
  };
  return Object.defineProperty(wrapper, "name", { value: name });
}
