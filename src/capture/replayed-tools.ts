import { AsyncLocalStorage } from "node:async_hooks";
import { describeError, HarnessError } from "../platform/errors.js";
import { isObject, type Json, toJsonValue } from "../platform/json.js";
import { currentTrial } from "./current-trial.js";
import { type GeneratorKind, watchOutcome } from "./tool-outcome.js";

export type RecordedTool = {
  name: string;
  arguments: Json;
  /** The tool returned a promise. */
  async?: true;
  /** The tool returned a generator, and `result` is the list of its values. */
  generator?: GeneratorKind;
  /** The generator ran to its end. With `return`, the last value of the list is the one that it returned. */
  ending?: "done" | "return";
  /** This is absent if the tool returned `undefined`, or threw before it gave anything. */
  result?: Json;
  /** These paths in `result` held a Date, which the caller expects to get back as one. */
  dates?: string[][];
  /** The error has the form `Type: message`. */
  error?: string;
  /** Callers branch on these fields. An error's other fields often hold a whole request, with its credentials. */
  error_fields?: { code?: Json; status?: Json };
};

/** This holds the replayed tool on whose behalf the current code is running. */
export const runningTool: AsyncLocalStorage<RecordedTool> = new AsyncLocalStorage();

/** Runs a tool, and adds its call to `kept`, with the outcome once there is one. */
export function runAndKeep(tool: RecordedTool, run: () => unknown, kept: RecordedTool[]): unknown {
  kept.push(tool);
  const values: Json[] = [];
  const copy = (value: unknown, path: string[]): Json => {
    const json = toJsonValue(value);
    for (const found of pathsOfDates(value, json, path)) (tool.dates ??= []).push(found);
    return json;
  };
  return runningTool.run(tool, watchOutcome, run, {
    promised: () => (tool.async = true),
    succeed(result) {
      if (result !== undefined) tool.result = copy(result, []);
    },
    generates: (generator) => Object.assign(tool, { generator, result: values }),
    gives: (value) => values.push(copy(value, [String(values.length)])),
    finished: (hasReturnValue) => (tool.ending = hasReturnValue ? "return" : "done"),
    fail(error) {
      tool.error = describeError(error);
      const fields = Object.entries(isObject(error) ? error : {}).filter(
        ([key, value]) => (key === "code" || key === "status") && typeof value !== "object",
      );
      if (fields.length > 0) tool.error_fields = Object.fromEntries(fields);
    },
  });
}

/** We follow the keys of the JSON copy, since the value itself may be circular. */
function pathsOfDates(value: unknown, copy: Json | undefined, path: string[]): string[][] {
  if (value instanceof Date) return [path];
  if (typeof copy !== "object" || copy === null || typeof value !== "object" || value === null) return [];
  return Object.entries(copy).flatMap(([key, item]) =>
    pathsOfDates((value as Record<string, unknown>)[key], item, [...path, key]),
  );
}

/** Returns or throws what the tool did when it was recorded. */
export function replayToolResult(tool: RecordedTool): unknown {
  const act = (): unknown => {
    const result = (tool.dates ?? []).reduce(reviveDate, structuredClone<unknown>(tool.result));
    if (tool.generator) {
      // A mask may have replaced the whole list.
      const values = replayValues(tool, Array.isArray(result) ? result : [result]);
      return tool.generator === "sync" ? values : toAsyncGenerator(values);
    }
    if (tool.error !== undefined) throw errorOf(tool);
    return result;
  };
  return tool.async ? Promise.resolve().then(act) : act();
}

function errorOf({ error = "", error_fields: fields }: RecordedTool): Error {
  const [name = "Error", ...message] = error.split(": ");
  return Object.assign(new Error(message.join(": ")), { name }, fields);
}

function* replayValues(tool: RecordedTool, values: unknown[]): Generator {
  const returned = tool.ending === "return" ? values.pop() : undefined;
  yield* values;
  if (tool.error !== undefined) throw errorOf(tool);
  if (tool.ending) return returned;
  const error = new HarnessError(
    `the agent read more values from the tool '${tool.name}' than it did when recorded. Record the case again.`,
  );
  currentTrial()?.crash(error);
  throw error;
}

export async function* toAsyncGenerator(values: Iterable<unknown> | AsyncIterable<unknown>): AsyncGenerator {
  return yield* values as AsyncGenerator;
}

function reviveDate(value: unknown, [key, ...rest]: string[]): unknown {
  if (key === undefined) return new Date(typeof value === "string" ? value : Number.NaN);
  const holder = value as Record<string, unknown>;
  if (typeof value === "object" && value !== null && Object.hasOwn(value, key))
    holder[key] = reviveDate(holder[key], rest);
  return value;
}
