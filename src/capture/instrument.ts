import type { TraceWriter } from "../core/recorder.js";
import { describeError, HarnessError } from "../platform/errors.js";
import { isObject, type Json, toJsonValue } from "../platform/json.js";
import { currentTrial } from "./current-trial.js";

/** Returns the running trial's trace, from anywhere inside an agent. Outside a run it records nothing. */
export function currentTrace(): TraceWriter {
  return currentTrial()?.recorder ?? { recordLlmCall() {}, recordToolCall() {}, metadata: {} };
}

export interface InstrumentOptions<Name> {
  /** Replay answers these tools from the recording. List those that have side effects or read a clock. */
  replay?: boolean | readonly Name[];
}

type Tool = (...args: never[]) => unknown;

/** Wraps tool functions so that their calls, timings and errors reach the trace. Outside a run they just run. */
export function instrumentTools<Tools extends { [Name in keyof Tools]: Tool }>(
  tools: Tools,
  { replay = false }: InstrumentOptions<keyof Tools & string> = {},
): Tools {
  const replayed: readonly string[] = replay === true ? Object.keys(tools) : replay || [];
  const unknown = replayed.find((name) => !Object.hasOwn(tools, name));
  if (unknown !== undefined) {
    throw new HarnessError(
      `instrumentTools: replay names '${unknown}', but the tools are ${Object.keys(tools).join(", ")}`,
    );
  }
  const wrapped = Object.entries<Tool>(tools).map(([name, tool]) => {
    if (typeof tool !== "function") throw new HarnessError(`instrumentTools: '${name}' must be a function`);
    return [name, instrument(name, tool.bind(tools), replayed.includes(name))];
  });
  return Object.fromEntries(wrapped) as Tools;
}

function instrument(name: string, tool: Tool, replay: boolean): Tool {
  return (...args) => {
    const trial = currentTrial();
    if (!trial) return tool(...args);
    const call = trial.recorder.startToolCall(name, argumentsOf(args));
    const started = performance.now();
    const succeed = (result: unknown): unknown => {
      call.latency_ms = Math.round(performance.now() - started);
      call.result = toJsonValue(result);
      return result;
    };
    const fail = (error: unknown): never => {
      call.latency_ms = Math.round(performance.now() - started);
      call.error = describeError(error);
      throw error;
    };
    let result: unknown;
    try {
      result = replay ? trial.channel.replayTool(name, call.arguments, () => tool(...args)) : tool(...args);
    } catch (error) {
      fail(error);
    }
    const isPromise = typeof (result as PromiseLike<unknown> | undefined)?.then === "function";
    return isPromise ? Promise.resolve(result).then(succeed, fail) : succeed(result);
  };
}

/** Frameworks pass their own context after the model's arguments, so a leading object holds all the arguments. */
function argumentsOf(args: unknown[]): Json {
  if (args.length === 0) return {};
  const first = toJsonValue(args[0]);
  return isObject(first) ? first : toJsonValue(args);
}
