import { AsyncLocalStorage } from "node:async_hooks";
import { describeError } from "../platform/errors.js";
import { isObject, type Json, toJsonValue } from "../platform/json.js";

export type RecordedTool = {
  name: string;
  arguments: Json;
  /** The tool returned a promise. */
  async?: true;
  /** This is absent if the tool returned `undefined` or threw. */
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
  const succeed = (result: unknown): unknown => {
    if (result !== undefined) tool.result = toJsonValue(result);
    const dates = pathsOfDates(result, tool.result, []);
    if (dates.length > 0) tool.dates = dates;
    return result;
  };
  const fail = (error: unknown): never => {
    tool.error = describeError(error);
    const fields = Object.entries(isObject(error) ? error : {}).filter(
      ([key, value]) => (key === "code" || key === "status") && typeof value !== "object",
    );
    if (fields.length > 0) tool.error_fields = Object.fromEntries(fields);
    throw error;
  };
  let result: unknown;
  try {
    result = runningTool.run(tool, run);
  } catch (error) {
    fail(error);
  }
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return succeed(result);
  tool.async = true;
  return Promise.resolve(result).then(succeed, fail);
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
    if (tool.error === undefined) return (tool.dates ?? []).reduce(reviveDate, structuredClone<unknown>(tool.result));
    const [name = "Error", ...message] = tool.error.split(": ");
    throw Object.assign(new Error(message.join(": ")), { name }, tool.error_fields);
  };
  return tool.async ? Promise.resolve().then(act) : act();
}

function reviveDate(value: unknown, [key, ...rest]: string[]): unknown {
  if (key === undefined) return new Date(typeof value === "string" ? value : Number.NaN);
  const holder = value as Record<string, unknown>;
  if (typeof value === "object" && value !== null && Object.hasOwn(value, key))
    holder[key] = reviveDate(holder[key], rest);
  return value;
}
