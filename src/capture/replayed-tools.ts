import { AsyncLocalStorage } from "node:async_hooks";
import { describeError, HarnessError } from "../platform/errors.js";
import { isObject, type Json, toJsonValue } from "../platform/json.js";
import { rounded } from "../platform/long-numbers.js";
import { currentTrial } from "./current-trial.js";
import { refuseHugeResult } from "./result-size.js";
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
  /** These paths held a BigInt. */
  bigints?: string[][];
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
    refuseHugeResult(tool.name, value);
    const json = toJsonValue(value);
    for (const [kind, found] of pathsToRevive(value, json, path)) (tool[kind] ??= []).push(found);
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
function pathsToRevive(value: unknown, copy: Json | undefined, path: string[]): ["dates" | "bigints", string[]][] {
  if (value instanceof Date) return [["dates", path]];
  if (typeof value === "bigint") return [["bigints", path]];
  if (typeof copy !== "object" || copy === null || typeof value !== "object" || value === null) return [];
  return Object.entries(copy).flatMap(([key, item]) =>
    pathsToRevive((value as Record<string, unknown>)[key], item, [...path, key]),
  );
}

/** Returns or throws what the tool did when it was recorded. */
export function replayToolResult(tool: RecordedTool): unknown {
  const act = (): unknown => {
    let result = structuredClone<unknown>(rounded(tool.result));
    for (const path of tool.dates ?? []) result = revive(result, path, toDate);
    for (const path of tool.bigints ?? []) result = revive(result, path, toBigInt);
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

const toDate = (stored: unknown): Date => new Date(typeof stored === "string" ? stored : Number.NaN);
/** A mask may have replaced the digits. */
const toBigInt = (stored: unknown): unknown =>
  typeof stored === "string" && /^-?\d+$/.test(stored) ? BigInt(stored) : stored;

function revive(value: unknown, [key, ...rest]: string[], make: (stored: unknown) => unknown): unknown {
  if (key === undefined) return make(value);
  const holder = value as Record<string, unknown>;
  if (typeof value === "object" && value !== null && Object.hasOwn(value, key))
    holder[key] = revive(holder[key], rest, make);
  return value;
}
