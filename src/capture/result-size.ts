import { HarnessError } from "../platform/errors.js";
import { MAX_DEPTH } from "../platform/json.js";
import { MAX_FILE_MIB } from "../platform/limits.js";
import { currentTrial } from "./current-trial.js";

/** A result is stored in its call and again in the next prompt, and both must fit in one file. */
const MAX_RESULT_MIB = MAX_FILE_MIB / 2;

/** Ends the trial if a tool's result could never be stored, before copying and masking it take seconds and gigabytes. */
export function refuseHugeResult(tool: string, result: unknown): void {
  if (roomAfter(result, MAX_RESULT_MIB * 2 ** 20, []) >= 0) return;
  const error = new HarnessError(
    `the result of the tool '${tool}' is over the limit of ${MAX_RESULT_MIB} MiB. Have it return a part, or a file's path.`,
  );
  currentTrial()?.crash(error);
  throw error;
}

/** Subtracts the least that a value takes as JSON. An instance of a class may be stored as far less, so it counts as nothing. */
function roomAfter(value: unknown, room: number, ancestors: object[]): number {
  if (typeof value === "string") return room - value.length - 3;
  if (typeof value !== "object" || value === null) return room - 2;
  const isList = Array.isArray(value);
  const isPlain = isList || (Object.getPrototypeOf(value) === Object.prototype && !("toJSON" in value));
  if (!isPlain || ancestors.length >= MAX_DEPTH || ancestors.includes(value)) return room;
  let left = room;
  ancestors.push(value);
  if (isList) for (let at = 0; at < value.length && left >= 0; at++) left = roomAfter(value[at], left, ancestors);
  else {
    // A getter is not run, since it may throw.
    for (const key in value)
      if (left >= 0) left = roomAfter(Object.getOwnPropertyDescriptor(value, key)?.value, left - key.length, ancestors);
  }
  ancestors.pop();
  return left;
}
