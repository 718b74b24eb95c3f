// Each SDK keeps a tool's code under another key, and passes the model's arguments to it in another way.
import { errorInResult, requestedToolCall } from "../core/tool-calls.js";
import { isObject, type Json, toJsonValue } from "../platform/json.js";
import { currentNetwork } from "./current-trial.js";
import { toAsyncGenerator } from "./replayed-tools.js";
import { generatorKind } from "./tool-outcome.js";

export type ToolFunction = (...args: unknown[]) => unknown;

/** This is the code that a tool runs, and the way to make a copy of the tool that runs other code. */
export interface ToolCode {
  run: ToolFunction;
  argumentsOf(args: unknown[]): Json;
  /** Finds the error in a result, if the SDK has already caught it. */
  errorIn?(result: Json): string | undefined;
  replaceWith(run: ToolFunction): unknown;
}

/** Returns undefined if the tool has no code that we know how to wrap. A function is called as a method of `holder`. */
export function codeOfTool(tool: unknown, holder: object): ToolCode | undefined {
  if (typeof tool === "function") return { run: tool.bind(holder), argumentsOf, replaceWith: (run) => run };
  if (!isObject(tool)) return undefined;
  const { _call: call, invoke, execute, type } = tool as Record<string, unknown>;
  // LangChain checks the arguments before `_call`, and makes its message from the result afterwards.
  if (typeof call === "function")
    return {
      run: call.bind(tool),
      argumentsOf: ([input]) => (isObject(input) ? toJsonValue(input) : { input: toJsonValue(input) }),
      replaceWith: (run) => copyWith(tool, "_call", { value: run, writable: true }),
    };
  // OpenAI Agents hides `execute`, and looks up a tool's parser by its `invoke`, which must stay the same in production.
  if (typeof invoke === "function" && type === "function")
    return {
      run: invoke.bind(tool),
      argumentsOf: ([, input]) => requestedToolCall(null, "", toJsonValue(input)).arguments,
      errorIn: errorInResult,
      replaceWith: (run) =>
        copyWith(tool, "invoke", {
          get: () => (currentNetwork() ? run : invoke),
          set(this: object, value: unknown) {
            Object.defineProperty(this, "invoke", { value, writable: true });
          },
        }),
    };
  if (typeof execute !== "function") return undefined;
  return {
    run: (...args) => streamAsGenerator(execute.apply(tool, args)),
    argumentsOf,
    replaceWith: (run) => copyWith(tool, "execute", { value: run, writable: true }),
  };
}

/** Tells whether this is an SDK's tool that the provider or the caller runs, which needs no wrapping. */
export function isToolWithoutCode(tool: unknown): boolean {
  return isObject(tool) && (typeof tool.type === "string" || "inputSchema" in tool);
}

/** OpenAI Agents runs these built-in tools itself, so `replay: true` can't keep them from acting. */
export function isRunBySdk(tool: unknown): boolean {
  return isObject(tool) && ["computer", "shell", "apply_patch"].includes(tool.type as string);
}

/** Frameworks pass their own context after the model's arguments, so a leading object holds all the arguments. */
function argumentsOf(args: unknown[]): Json {
  if (args.length === 0) return {};
  const first = toJsonValue(args[0]);
  return isObject(first) ? first : toJsonValue(args);
}

/** The AI SDK reads any async iterable as a tool's stream of results. */
function streamAsGenerator(result: unknown): unknown {
  const isStream = typeof (result as AsyncIterable<unknown> | undefined)?.[Symbol.asyncIterator] === "function";
  return isStream && !generatorKind(result) ? toAsyncGenerator(result as AsyncIterable<unknown>) : result;
}

function copyWith(tool: object, key: string, property: PropertyDescriptor): object {
  return Object.create(Object.getPrototypeOf(tool), {
    ...Object.getOwnPropertyDescriptors(tool),
    [key]: { ...property, enumerable: true, configurable: true },
  });
}
